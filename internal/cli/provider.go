package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/report"
)

func (a *app) provider() *cobra.Command {
	var all bool
	var audience string
	cmd := a.command(&cobra.Command{
		Use:   "provider",
		Short: "Say whether the cluster's issuer is registered in IAM",
		Long: `Show the cluster's issuer beside its IAM OIDC provider, and print the commands
that create one if it is missing.

With --all, list the account's providers with their clusters and the roles that
trust them, and name the candidates for clean-up.`,
		Example: "  irsactl provider\n  irsactl provider --all",
		Args:    cobra.NoArgs,
	}, textAndJSON, func([]string) error {
		needs := live.Cluster.With(facts.KindProviders)
		if all {
			needs = needs.With(facts.KindClientIDs, facts.KindRoles, facts.KindClusters)
		}
		r, err := a.read(a.sources, live.Request{Needs: needs})
		if err != nil {
			return err
		}
		ix := a.index(r)
		if all {
			if err := requireAccountFacts(r); err != nil {
				return err
			}
			result := diagnose.AllProviders(ix)
			a.judge(&result.Findings, &result.Summary)
			finding.Locate(result.Findings, r.locate)
			return show(a, result, (*report.Printer).Providers)
		}
		if record, _ := ix.Covers(facts.Scope{Kind: facts.KindIssuer}); r.Cluster.Issuer == "" && r.Kube == nil {
			return errors.New(record.Gap)
		}
		result := diagnose.ClusterProvider(ix, audience)
		a.judge(&result.Findings, &result.Summary)
		finding.Locate(result.Findings, r.locate)
		return show(a, result, (*report.Printer).Provider)
	})
	cmd.Flags().BoolVar(&all, "all", false, "list every provider of the account")
	cmd.Flags().StringVar(&audience, "audience", "", "the `AUDIENCE` that it must accept (default: "+facts.STSAudience+")")
	a.addSourceFlags(cmd)
	a.addGateFlags(cmd)
	return cmd
}

// requireAccountFacts refuses files that say nothing of IAM.
func requireAccountFacts(r *reading) error {
	if r.Session != nil || len(r.Roles)+len(r.Providers)+len(r.Coverage) > 0 {
		return nil
	}
	return hint.With(errors.New("nothing to examine: the input has no role or provider"), "add the output of `aws iam list-roles` and `list-open-id-connect-providers`")
}
