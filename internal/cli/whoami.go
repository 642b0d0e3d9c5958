package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/report"
	"github.com/irsactl/irsactl/internal/whoami"
)

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 5 * time.Second
	longestWait  = 365 * 24 * time.Hour
)

type whoamiOptions struct {
	role          string
	wait, timeout time.Duration
}

func (a *app) whoami() *cobra.Command {
	var o whoamiOptions
	cmd := a.command(&cobra.Command{
		Use:   "whoami",
		Short: "Inside a pod, say which credentials it gets, or why none",
		Long: `Say which source an SDK's default chain picks and which it passes over, decode
the token, try DNS, TCP and TLS, get the credentials, and print the caller. It
needs no kubeconfig and no rights, and prints no token or credential.

It contacts what the SDK for Go would: DNS, STS at its regional or overridden
endpoint, any proxy, and the source that is picked, such as the Pod Identity
agent. It asks instance metadata only if no other source is there, and
AWS_EC2_METADATA_DISABLED is not true. A profile that is picked is followed, to
its credential process, its SSO portal or its credential source.

It tests this process's environment with irsactl's own SDK, which may be newer
than the application's.`,
		Example: `  irsactl whoami
  irsactl whoami --role payments-api --wait 2m`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			// The run's limit has to cover the wait and a last attempt.
			a.timeout = 0
			if o.timeout > 0 {
				a.timeout = min(max(o.wait, 0), longestWait) + min(o.timeout, longestWait) + time.Second
			}
			return nil
		},
	}, textAndJSON, func([]string) error {
		switch {
		case o.wait < 0 || o.timeout < 0:
			return errors.New("--wait and --timeout cannot be negative")
		case o.role != "" && !whoami.IsRole(o.role):
			return fmt.Errorf("--role %q is neither a role's name nor its ARN", o.role)
		}
		return show(a, a.awaitCaller(o), (*report.Printer).Whoami)
	})
	flags := cmd.Flags()
	flags.StringVar(&o.role, "role", "", "require this `ROLE`, as a name or an ARN")
	flags.DurationVar(&o.wait, "wait", 0, "try again for up to this `TIME`, until it would exit 0")
	flags.DurationVar(&o.timeout, "timeout", 30*time.Second, "end each attempt after this `TIME`; 0 waits for ever")
	a.addGateFlags(cmd)
	return cmd
}

// awaitCaller returns the first attempt that passes the gate, or the last.
func (a *app) awaitCaller(o whoamiOptions) *finding.Whoami {
	end := time.Now().Add(min(o.wait, longestWait))
	for attempt, pause := 1, firstRetry; ; attempt, pause = attempt+1, min(2*pause, slowestRetry) {
		result := a.askCaller(o)
		result.Attempts = attempt
		summary := result.Summary()
		a.judge(&result.Findings, &summary)
		if a.exit == finding.ExitOK || !time.Now().Before(end) {
			return result
		}
		a.progress.set(fmt.Sprintf("waiting for the role, after %s", finding.Count(attempt, "attempt")))
		select {
		case <-time.After(min(pause, time.Until(end))):
		case <-a.ctx.Done():
			return result
		}
	}
}

func (a *app) askCaller(o whoamiOptions) *finding.Whoami {
	ctx := a.ctx
	if o.timeout > 0 {
		limited, cancel := context.WithTimeout(ctx, o.timeout)
		defer cancel()
		ctx = limited
	}
	return whoami.Ask(ctx, whoami.Question{Role: o.role, Now: a.Now(), TokenFiles: whoami.UsualTokenFiles})
}
