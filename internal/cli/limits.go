package cli

import (
	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/quota"
	"github.com/irsactl/irsactl/internal/report"
)

func (a *app) limits() *cobra.Command {
	cmd := a.command(&cobra.Command{
		Use:   "limits",
		Short: "Show providers and trust policy sizes against their quotas",
		Long: `Show how much of IRSA's two quotas the account uses: 100 OIDC providers, and
2,048 characters in each trust policy, unless they were raised.`,
		Example: "  irsactl limits\n  irsactl limits -f list-roles.json",
		Args:    cobra.NoArgs,
	}, textAndJSON, func([]string) error {
		r, err := a.read(a.sources, live.Request{Needs: live.Cluster.With(facts.KindProviders, facts.KindRoles, facts.KindQuotas)})
		if err == nil {
			err = requireAccountFacts(r)
		}
		if err != nil {
			return err
		}
		result := quota.Measure(a.index(r))
		a.judge(&result.Findings, &result.Summary)
		finding.Locate(result.Findings, r.locate)
		return show(a, result, (*report.Printer).Limits)
	})
	a.addSourceFlags(cmd)
	a.addGateFlags(cmd)
	return cmd
}
