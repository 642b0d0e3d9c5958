package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/report"
)

func (a *app) access() *cobra.Command {
	cmd := a.command(&cobra.Command{
		Use:   "access [TARGET...]",
		Short: "Show who can assume what",
		Long: `Show which roles each service account can assume, annotated with them or not,
and what each role would admit that does not exist yet. A role as the target
asks who can assume it; any other target, what it can assume.

Every further hop is followed, and a role that is admin or can make itself so
is marked. With --action, only the grants that may do it are shown.

` + targetsHelp,
		Example: `  irsactl access role/payments-api
  irsactl access sa/api -n payments
  irsactl access --action s3:GetObject --resource arn:aws:s3:::ledger/2026.csv
  irsactl access -o csv > access.csv`,
		ValidArgsFunction: a.completeTargets,
	}, []string{"text", "json", "csv", "mermaid"}, func(args []string) error {
		r, err := a.chainsOf(args, live.Request{Needs: live.Grants.With(facts.KindRoles, facts.KindPolicies)})
		if err != nil {
			return err
		}
		result, err := access.List(a.index(r), r.scope)
		if err != nil {
			return err
		}
		a.exit = finding.Gate{AllowUnknown: a.allowUnknown}.Exit(nil, result.Summary)
		switch a.output {
		case "csv":
			return a.write(func(w io.Writer) error { return report.AccessCSV(w, result) })
		case "mermaid":
			return a.writeString(report.AccessMermaid(result))
		}
		return show(a, result, (*report.Printer).Access)
	})
	a.addNamespaceFlags(cmd)
	a.addSelectorFlag(cmd)
	a.addActionFlags(cmd)
	a.addSourceFlags(cmd)
	cmd.Flags().BoolVar(&a.allowUnknown, "allow-unknown", false, "do not exit 3 for an unknown verdict")
	return cmd
}
