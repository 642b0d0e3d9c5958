package diagnose

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// Limits is how full an account is.
type Limits struct {
	SchemaVersion int           `json:"schemaVersion"`
	Providers     ProviderUsage `json:"providers"`
	// TrustPolicies are those that trust an OIDC provider, fullest first.
	TrustPolicies []TrustUsage `json:"trustPolicies"`
	StatementSize int          `json:"statementSize"`
	Findings      []Finding    `json:"findings"`
	Unchecked     []Unchecked  `json:"unchecked"`
	Summary       Summary      `json:"-"`
}

// Limits measures the providers of the cluster's account and every trust policy
// that names a provider.
func (f *Facts) Limits() *Limits {
	b := f.newBuilder()
	limits := &Limits{SchemaVersion: SchemaVersion, Providers: f.ProviderUsage(f.Cluster.Account), StatementSize: f.StatementSize()}
	if finding, found := f.providerQuotaFinding(f.Cluster.Account); found {
		b.add(finding)
	}
	for i := range f.Roles {
		role := &f.Roles[i]
		if !f.mayTrustTokens(role) {
			continue
		}
		usage := f.trustUsage(role, limits.StatementSize)
		limits.TrustPolicies = append(limits.TrustPolicies, usage)
		if finding, found := trustSizeFinding(role, usage); found {
			b.add(finding)
		}
	}
	slices.SortFunc(limits.TrustPolicies, func(x, y TrustUsage) int {
		return cmp.Or(cmp.Compare(y.Used*x.Quota.Quota, x.Used*y.Quota.Quota), cmp.Compare(x.RoleARN, y.RoleARN))
	})
	b.noteCoverage(facts.KindQuotas)
	unknown := b.noteUnlisted(facts.KindRoles, facts.KindProviders)
	report := b.finish()
	limits.Findings, limits.Unchecked, limits.Summary = report.Findings, report.Unchecked, report.Summary
	limits.Summary.Unknown = unknown
	return limits
}
