package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/files"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

func (a *app) snapshot() *cobra.Command {
	cmd := a.command(&cobra.Command{
		Use:   "snapshot [FILE]",
		Short: "Save the facts, for a ticket or for CI without credentials",
		Long: `Write the facts that a diagnosis rests on to FILE or to standard output. -f
reads them back and gives the same report. A snapshot holds names, ARNs, images
and trust policies; it holds no token, no Secret data and no secret variable.

It exits 3 if part of the cluster could not be read, and saves the rest.`,
		Example: "  irsactl snapshot -n payments facts.json\n  irsactl doctor -f facts.json",
		Args:    cobra.MaximumNArgs(1),
	}, []string{"json"}, func(args []string) error {
		if len(args) == 1 && args[0] != facts.Stdin {
			if _, err := facts.ParseTarget(args[0]); err == nil && !files.HasDataExtension(args[0]) {
				return hint.With(fmt.Errorf("snapshot takes a file to write, and %s looks like a target", args[0]), "limit a snapshot with -n")
			}
		}
		r, err := a.chainsOf(nil, live.Request{AllRoles: true, Placement: true, Providers: true, Quotas: true})
		if err != nil {
			return err
		}
		if r.TakenAt.IsZero() {
			r.TakenAt = a.Now().UTC().Truncate(time.Second)
		}
		r.Namespace = r.scope.Namespace
		if r.Incomplete() {
			a.exit = diagnose.ExitUnknown
			defer a.complain(hint.With(errPartial, "`irsactl doctor -f` on the snapshot says which"))
		}
		var text bytes.Buffer
		if err := cmp.Or(files.WriteSnapshot(&text, r.Snapshot), a.interrupted.Err()); err != nil {
			return err
		}
		if len(args) == 0 || args[0] == facts.Stdin {
			return a.writeString(text.String())
		}
		return atomic.WriteFile(args[0], &text)
	})
	a.addNamespaceFlags(cmd)
	a.addSourceFlags(cmd)
	return cmd
}

var errPartial = errors.New("part of the cluster could not be read, and the snapshot says so")
