package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/repair"
	"github.com/irsactl/irsactl/internal/report"
)

func (a *app) fix() *cobra.Command {
	var grants []string
	cmd := a.command(&cobra.Command{
		Use:   "fix [TARGET...]",
		Short: "Print a script that cures what doctor finds",
		Long: `Print one shell script of aws and kubectl commands, for you to review and run.
Each edit only adds, and is judged again before it is printed. An edit that
admits a service account or a cluster that a policy does not name is commented
out, unless --grant asks for it.

It exits as doctor would once the script has run.

` + targetsHelp,
		Example:           "  irsactl fix > fix.sh\n  irsactl fix deploy/api -n payments --grant payments/api > fix.sh",
		ValidArgsFunction: a.completeTargets,
	}, textAndJSON, func(args []string) error {
		fixer := repair.Fixer{Gate: a.gate, Now: a.Now()}
		for _, grant := range grants {
			key, err := parseKey("--grant", grant, a.namespace)
			if err != nil {
				return err
			}
			fixer.Grants = append(fixer.Grants, key.String())
		}
		r, err := a.chainsOf(args, live.Request{})
		if err != nil {
			return err
		}
		fixer.Scope = r.scope
		plan, err := fixer.Fix(r.Snapshot)
		if err != nil {
			return err
		}
		return a.showPlan(r, "fix", plan)
	})
	cmd.Flags().StringSliceVar(&grants, "grant", nil, "let the script admit this service account, as `NAMESPACE/NAME`; repeatable")
	a.addNamespaceFlags(cmd)
	a.addSourceFlags(cmd)
	a.addGateFlags(cmd)
	return cmd
}

// showPlan prints a plan, after finding out who owns the roles that it edits.
func (a *app) showPlan(r *reading, command string, plan *repair.Plan) error {
	edited := map[facts.Account][]string{}
	for _, change := range plan.Changes {
		if account := facts.AccountOf(change.RoleARN); change.TrustPolicy != nil && change.Source == "" && r.Session != nil {
			edited[account] = append(edited[account], facts.RoleName(change.RoleARN))
		}
	}
	for account, names := range edited {
		reader, failed := r.Account(account)
		if failed != nil {
			continue
		}
		a.progress.set("reading the roles' tags")
		owners := reader.Owners(names)
		for i := range plan.Changes {
			if change := &plan.Changes[i]; facts.AccountOf(change.RoleARN) == account && change.Source == "" {
				change.Source = owners[facts.RoleName(change.RoleARN)]
			}
		}
	}
	a.exit = plan.Exit
	if a.output == "json" {
		return a.write(func(w io.Writer) error { return report.JSON(w, plan) })
	}
	return a.writeString(report.Script(plan, command, a.sourceFlags()))
}
