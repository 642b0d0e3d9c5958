// Package quota measures providers and trust policies against IAM's quotas.
package quota

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// IAM's default quotas, and the highest that it grants.
const (
	defaultTrustSize = 2048
	maxTrustSize     = 8192
	defaultProviders = 100
	maxProviders     = 700
)

// Quota is a limit, and how well it is known.
type Quota struct {
	Quota int `json:"quota"`
	// Assumed is whether this is IAM's default, because the real one was not read.
	Assumed bool `json:"assumed"`
	// Raised is whether the account already holds more than an assumed default
	// allows, so that the real quota is higher and unknown.
	Raised bool `json:"raised"`
}

// Exceeded reports whether an amount is known not to fit.
func (q Quota) exceeded(used, highest int) bool { return used > highest || used > q.Quota && !q.Raised }

// Fits reports whether a trust policy of this size can be saved, as far as is known.
func (q Quota) Fits(size int) bool { return !q.exceeded(size, maxTrustSize) }

func (q Quota) notes() []string {
	if q.Assumed {
		return []string{"this assumes the default quota, since the account's own was not read"}
	}
	return nil
}

func readQuota(ix *index.Index, account facts.Account, pick func(facts.Quotas) int) int {
	quota := 0
	for _, quotas := range ix.Quotas {
		if quotas.Account == account {
			quota = max(quota, pick(quotas))
		}
	}
	return quota
}

// TrustSize returns the most characters that a trust policy of the account may have.
func TrustSize(ix *index.Index, account facts.Account) Quota {
	if read := readQuota(ix, account, func(q facts.Quotas) int { return q.TrustSize }); read > 0 {
		return Quota{Quota: read}
	}
	return Quota{Quota: defaultTrustSize, Assumed: true, Raised: ix.LargestTrust(account) > defaultTrustSize}
}

// ProviderUsage is an account's providers against their quota.
type ProviderUsage struct {
	Account string `json:"account"`
	Used    int    `json:"used"`
	Quota
	// Listed is false when the providers could not all be listed, so that Used is a floor.
	Listed  bool `json:"listed"`
	planned int
}

// Providers counts an account's providers.
func Providers(ix *index.Index, account facts.Account) ProviderUsage {
	usage := ProviderUsage{Account: account.ID(), Used: len(ix.ProvidersOf(account))}
	_, usage.Listed = ix.Covers(facts.Scope{Kind: facts.KindProviders, Account: account})
	for _, provider := range ix.ProvidersOf(account) {
		if provider.Planned {
			usage.planned++
		}
	}
	if usage.Quota.Quota = readQuota(ix, account, func(q facts.Quotas) int { return q.Providers }); usage.Quota.Quota == 0 {
		usage.Quota = Quota{Quota: defaultProviders, Assumed: true, Raised: usage.Used-usage.planned > defaultProviders}
	}
	return usage
}

// HasRoom reports whether one more provider fits, as far as is known.
func (u ProviderUsage) HasRoom() bool { return !u.exceeded(u.Used+1, maxProviders) }

// ProviderQuotaFinding reports whether an account is near its quota of providers, or past it.
func ProviderQuotaFinding(ix *index.Index, account facts.Account) (finding.Finding, bool) {
	usage := Providers(ix, account)
	fault := finding.Finding{
		Check:    finding.ProviderQuota,
		Severity: finding.Warning,
		Message:  fmt.Sprintf("account %s has %d of its %d OIDC providers", account.ID(), usage.Used, usage.Quota.Quota),
		Notes:    usage.notes(),
		Help:     "delete the providers of clusters that are gone, raise quota L-858F3967, or use Pod Identity, which needs none",
		Commands: []string{ix.Commands.Irsactl("provider", "--all")},
	}
	for _, url := range slices.Sorted(maps.Keys(ix.ProvidersOf(account))) {
		if provider := ix.ProvidersOf(account)[url]; provider.Planned || fault.Origin == (facts.Origin{}) {
			fault.Origin = provider.Origin
		}
	}
	if usage.planned > 0 && usage.exceeded(usage.Used, maxProviders) {
		fault.Severity = finding.Error
		fault.Message = fmt.Sprintf("the change would give account %s %d OIDC providers, and its quota is %d", account.ID(), usage.Used, usage.Quota.Quota)
		return fault, true
	}
	return fault, !usage.Raised && usage.Used*5 >= usage.Quota.Quota*4
}

// TrustUsage is a trust policy against its quota.
type TrustUsage struct {
	RoleARN string `json:"roleArn"`
	Used    int    `json:"used"`
	Quota
	// MoreFit is how many more IRSA statements fit.
	MoreFit int `json:"moreFit"`
	// MergeSaves is what merging statements that differ only in their subject would save.
	MergeSaves int `json:"mergeSaves"`
}

// sampleIssuer has the length of an EKS issuer, for when the cluster's is not known.
const sampleIssuer = "oidc.eks.us-west-2.amazonaws.com/id/00000000000000000000000000000000"

// StatementSize is the size of a typical IRSA statement for this cluster.
func StatementSize(ix *index.Index) int {
	token := policy.WebIdentity{Account: "aws:111122223333", Issuer: cmp.Or(ix.Cluster.Issuer, sampleIssuer), Audience: facts.STSAudience}
	return token.For(facts.Key{Namespace: "kube-system", Name: "service-account"}).Narrowest().Size()
}

// MeasureTrust sets a trust policy against its quota.
func MeasureTrust(ix *index.Index, role *facts.Role, statementSize int) TrustUsage {
	usage := TrustUsage{RoleARN: role.ARN, Used: role.Size(), Quota: TrustSize(ix, facts.AccountOf(role.ARN))}
	usage.MoreFit = max(0, (usage.Quota.Quota-usage.Used)/statementSize)
	if parsed, err := ix.Policy(role); err == nil && len(parsed.Statements) > 1 {
		if merged, err := parsed.Merged(); err == nil {
			usage.MergeSaves = facts.TrustSize(parsed.JSON()) - facts.TrustSize(merged.JSON())
		}
	}
	return usage
}

// TrustSizeFinding reports whether a trust policy is full, or too large to save.
func TrustSizeFinding(role *facts.Role, usage TrustUsage) (finding.Finding, bool) {
	fault := finding.Finding{
		Check:    finding.TrustSize,
		Severity: finding.Warning,
		Message:  fmt.Sprintf("the trust policy of %s has %d of %d characters, so one more statement would not fit", chain.RoleLabel(role), usage.Used, usage.Quota.Quota),
		RoleARN:  role.ARN,
		Origin:   role.Origin,
		Notes:    usage.notes(),
		Help:     "list several subjects in one statement, raise quota L-C07B4B0D, or use Pod Identity",
	}
	if usage.MergeSaves > 0 {
		fault.Notes = append(fault.Notes, fmt.Sprintf("merging its statements would save %d characters", usage.MergeSaves))
	}
	if role.Planned && !usage.Fits(usage.Used) {
		fault.Severity = finding.Error
		fault.Message = fmt.Sprintf("the planned trust policy of %s has %d characters, and the quota is %d", chain.RoleLabel(role), usage.Used, usage.Quota.Quota)
		return fault, true
	}
	return fault, !usage.Raised && usage.MoreFit == 0
}
