package cli

import (
	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/audit"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/report"
)

func (a *app) audit() *cobra.Command {
	var allContexts, all bool
	cmd := a.command(&cobra.Command{
		Use:   "audit",
		Short: "Review who wrongly can get a role",
		Long: `Review a cluster or a fleet: the paths from service accounts to roles that are
admin or can make themselves so, trust that is too broad or names what does not
exist, roles and providers that are not in use, and static keys.

It also reports what doctor does, and it gates and prints in the same way.`,
		Example: `  irsactl audit --demo
  irsactl audit --all-contexts --fail-on warning
  irsactl audit --account 444455556666=prod -o sarif > audit.sarif`,
		Args: cobra.NoArgs,
	}, examinationFormats, func([]string) error {
		return a.examine(nil, examination{
			name:        "audit",
			needs:       live.Chains.With(facts.KindRoles, facts.KindPolicies, facts.KindProviders, facts.KindClusters),
			allContexts: allContexts, judge: audit.Review,
			draw: func(p *report.Printer, r *finding.Report) {
				p.All = all
				p.Audit(r)
			},
		})
	})
	a.addNamespaceFlags(cmd)
	addAllFlag(cmd, &all)
	addFleetFlag(cmd, &allContexts)
	a.addSourceFlags(cmd)
	a.addGateFlags(cmd)
	return cmd
}
