package quota

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// Report is how full an account is.
type Report struct {
	SchemaVersion int           `json:"schemaVersion"`
	Providers     ProviderUsage `json:"providers"`
	// TrustPolicies are those that trust an OIDC provider, fullest first.
	TrustPolicies []TrustUsage        `json:"trustPolicies"`
	StatementSize int                 `json:"statementSize"`
	Findings      []finding.Finding   `json:"findings"`
	Unchecked     []finding.Unchecked `json:"unchecked"`
	Summary       finding.Summary     `json:"-"`
}

// Measure measures the providers of the cluster's account and every trust policy
// that names a provider.
func Measure(ix *index.Index) *Report {
	b := assemble.New(ix)
	limits := &Report{SchemaVersion: finding.SchemaVersion, Providers: Providers(ix, ix.Cluster.Account), StatementSize: StatementSize(ix)}
	if fault, found := ProviderQuotaFinding(ix, ix.Cluster.Account); found {
		b.Add(fault)
	}
	for i := range ix.Roles {
		role := &ix.Roles[i]
		if !ix.MayTrustTokens(role) {
			continue
		}
		usage := MeasureTrust(ix, role, limits.StatementSize)
		limits.TrustPolicies = append(limits.TrustPolicies, usage)
		if fault, found := TrustSizeFinding(role, usage); found {
			b.Add(fault)
		}
	}
	slices.SortFunc(limits.TrustPolicies, func(x, y TrustUsage) int {
		return cmp.Or(cmp.Compare(y.Used*x.Quota.Quota, x.Used*y.Quota.Quota), cmp.Compare(x.RoleARN, y.RoleARN))
	})
	b.NoteCoverage(facts.KindQuotas)
	unknown := b.NoteUnlisted(facts.KindRoles, facts.KindProviders)
	report := b.Finish()
	limits.Findings, limits.Unchecked, limits.Summary = report.Findings, report.Unchecked, report.Summary
	limits.Summary.Unknown = unknown
	return limits
}
