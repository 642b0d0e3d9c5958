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

// Measure measures the providers of the cluster's account and every trust policy
// that names a provider.
func Measure(ix *Index) *Limits {
	b := newBuilder(ix)
	limits := &Limits{SchemaVersion: SchemaVersion, Providers: CountProviders(ix, ix.Cluster.Account), StatementSize: StatementSize(ix)}
	if fault, found := providerQuotaFinding(ix, ix.Cluster.Account); found {
		b.Add(fault)
	}
	for i := range ix.Roles {
		role := &ix.Roles[i]
		if !ix.mayTrustTokens(role) {
			continue
		}
		usage := measureTrust(ix, role, limits.StatementSize)
		limits.TrustPolicies = append(limits.TrustPolicies, usage)
		if fault, found := trustSizeFinding(role, usage); found {
			b.Add(fault)
		}
	}
	slices.SortFunc(limits.TrustPolicies, func(x, y TrustUsage) int {
		return cmp.Or(cmp.Compare(y.Used*x.Quota.Quota, x.Used*y.Quota.Quota), cmp.Compare(x.RoleARN, y.RoleARN))
	})
	b.noteCoverage(facts.KindQuotas)
	unknown := b.noteUnlisted(facts.KindRoles, facts.KindProviders)
	report := b.Finish()
	limits.Findings, limits.Unchecked, limits.Summary = report.Findings, report.Unchecked, report.Summary
	limits.Summary.Unknown = unknown
	return limits
}
