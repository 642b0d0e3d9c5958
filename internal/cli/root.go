// Package cli has one file for each command: flags in, report out. Clients are
// made only when a command needs them.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/report"
)

// ExitInterrupted is the shell's convention for Ctrl-C.
const ExitInterrupted = 130

var errTimeout = errors.New("the run did not finish within --timeout, so nothing was judged")

// app is one run of the program.
type app struct {
	Environment
	sources
	gating
	witnesses
	output string

	// ctx ends at Ctrl-C or after --timeout, and interrupted only at the first.
	ctx, interrupted context.Context
	cancel           context.CancelFunc
	progress         *progress
	watchdog         watchdog
	// grace is the time.Duration that the command gets to tidy up after Ctrl-C.
	grace atomic.Int64
	exit  int
}

// client-go would log, on stderr, failures that the report already names.
var silenceClientGo = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Run runs the program with a full argument list, and returns its exit code.
func Run(ctx context.Context, env Environment, args []string) int {
	silenceClientGo()
	a := &app{Environment: env, interrupted: ctx, cancel: func() {}, progress: env.startProgress()}
	a.watchdog.expired = make(chan struct{})
	defer a.watchdog.stop()
	root := a.root()
	switch name := strings.TrimSuffix(filepath.Base(args[0]), ".exe"); name {
	case "kubectl-irsactl":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl irsactl"}
	case "kubectl_complete-irsactl":
		args = slices.Insert(slices.Clone(args), 1, cobra.ShellCompRequestCmd)
	}
	root.SetArgs(args[1:])
	finished := make(chan error, 1)
	go func() { finished <- a.execute(ctx, root) }()
	var err error
	select {
	case err = <-finished:
	case <-a.watchdog.expired:
		a.progress.stop()
		a.complain(hint.With(errTimeout, "allow more time, or give --timeout 0"))
		return finding.ExitUnknown
	case <-ctx.Done():
		// Reading a file or a pipe is abandoned, and a query is given time to be stopped.
		select {
		case <-finished:
		case <-time.After(time.Duration(a.grace.Load())):
		}
	}
	a.progress.stop()
	switch {
	case ctx.Err() != nil:
		a.complain(errors.New("interrupted"))
		return ExitInterrupted
	case err != nil:
		a.complain(err)
		return finding.ExitFailed
	}
	return a.exit
}

func (a *app) execute(ctx context.Context, root *cobra.Command) error {
	command, err := root.ExecuteContextC(ctx)
	a.cancel()
	if err != nil && a.ctx == nil && len(hint.Of(err)) == 0 {
		return hint.With(err, "see `"+command.CommandPath()+" --help`")
	}
	return err
}

// complain prints an error and its hints.
func (a *app) complain(err error) {
	message, suggestions, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n\nDid you mean this?\n")
	a.say(message)
	if suggestions != "" {
		a.say("hint: a command with a similar name exists: " + strings.Join(strings.Fields(suggestions), ", "))
	}
	for _, text := range hint.Of(err) {
		a.say("hint: " + text)
	}
}

// Commands returns the command tree, for the generated reference.
func Commands() *cobra.Command { return (&app{}).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "irsactl",
		Short: "Tell why a Kubernetes pod cannot get its AWS role, or wrongly can",
		Long: `irsactl follows a pod's chain to its AWS role, under IRSA or EKS Pod Identity,
and names the link that is broken. It never changes a cluster or an account.

Exit codes: 0 nothing to report, 1 findings, 2 could not run, 3 unknown.`,
		Example: `  irsactl doctor --demo
  irsactl doctor deploy/api -n payments
  kubectl logs deploy/api -n payments | irsactl explain`,
		Version:       Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("irsactl {{.Version}}\n")
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetUsageTemplate(groupedUsage(root.UsageTemplate()))
	addGroup(root, "Find out why a pod cannot get its role, and mend it:", a.doctor(), a.explain(), a.fix(), a.probe(), a.whoami())
	addGroup(root, "Review who can get a role:", a.access(), a.audit())
	addGroup(root, "Look at one part:", a.decode(), a.limits(), a.provider(), a.staleTokens(), a.trust())
	addGroup(root, "Move a cluster, or save its facts:", a.migrate(), a.snapshot())
	root.AddCommand(a.version())
	return root
}

// command completes a command with its -o flag and what every run starts with.
func (a *app) command(cmd *cobra.Command, formats []string, run func(args []string) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	var output string
	cmd.Flags().StringVarP(&output, "output", "o", formats[0], "`FORMAT` of the result: "+strings.Join(formats, ", "))
	completeFlag(cmd, "output", func(string) []string { return formats })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.output = strings.ToLower(output); !slices.Contains(formats, a.output) {
			return fmt.Errorf("%s has no format %q; it has %s", cmd.Name(), a.output, strings.Join(formats, ", "))
		}
		limit := a.timeout
		if limit == 0 {
			limit = 100 * 365 * 24 * time.Hour
		}
		a.ctx, a.cancel = context.WithTimeout(cmd.Context(), limit)
		a.watchdog.start(limit, cmd.Flags().Changed("timeout"))
		if err := cmp.Or(a.check(), a.load(cmd)); err != nil {
			return err
		}
		return run(args)
	}
	return cmd
}

var textAndJSON = []string{"text", "json"}

// write prints the result, unless Ctrl-C has made it one of half a reading.
func (a *app) write(result func(io.Writer) error) error {
	if !a.watchdog.stop() {
		return errTimeout
	}
	a.progress.stop()
	if err := a.interrupted.Err(); err != nil {
		return err
	}
	return result(a.Out)
}

func (a *app) writeString(text string) error {
	return a.write(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (a *app) writeText(draw func(*report.Printer)) error {
	p := &report.Printer{Width: cmp.Or(a.Columns, a.Width), Color: a.Width > 0 && os.Getenv("NO_COLOR") == "" && !isDumb()}
	draw(p)
	p.Config(a.obeyed)
	return a.writeString(p.String())
}

// show prints a result as JSON or as text.
func show[T any](a *app, result T, draw func(*report.Printer, T)) error {
	if a.output == "json" {
		return writeJSON(a, result)
	}
	return a.writeText(func(p *report.Printer) { draw(p, result) })
}

// writeJSON prints a result, with the settings file that the run obeyed.
func writeJSON[T any](a *app, result T) error {
	return a.write(func(w io.Writer) error {
		return report.JSON(w, struct {
			Result T      `json:",embed"` //nolint:staticcheck // It is an option of this JSON library.
			Config string `json:"config,omitempty"`
		}{result, a.obeyed})
	})
}
