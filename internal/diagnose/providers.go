package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// ProviderReport is the answer of `provider`.
type ProviderReport struct {
	*Report
	Issuer    string        `json:"issuer"`
	Providers []ProviderRow `json:"providers"`
	// RegionsSearched are those whose clusters were listed, under --all.
	RegionsSearched []string `json:"regionsSearched,omitempty"`
}

// ProviderRow is one IAM provider.
type ProviderRow struct {
	ARN         string   `json:"arn"`
	URL         string   `json:"url"`
	ClientIDs   []string `json:"clientIds"`
	Thumbprints []string `json:"thumbprints"`
	// ThumbprintMatters is false for an issuer that EKS hosts: IAM tries its own
	// trusted CAs first.
	ThumbprintMatters bool     `json:"thumbprintMatters"`
	Cluster           string   `json:"cluster,omitempty"`
	Roles             []string `json:"roles,omitempty"`
	// CleanupCandidate is whether no cluster of its region has this issuer. The
	// cluster may still be in another account.
	CleanupCandidate bool `json:"cleanupCandidate,omitzero"`
}

func rowOf(provider *facts.Provider) ProviderRow {
	_, _, hosted := facts.ParseEKSIssuer(provider.URL)
	return ProviderRow{
		ARN: provider.ARN(), URL: provider.URL, ThumbprintMatters: !hosted,
		ClientIDs: slices.Sorted(slices.Values(provider.ClientIDs)), Thumbprints: slices.Sorted(slices.Values(provider.Thumbprints)),
	}
}

// ClusterProvider judges the provider for the cluster's issuer in its own account.
func (f *Facts) ClusterProvider(audience string) *ProviderReport {
	b, w := f.newBuilder(), f.newWalk(&subject{}, run{})
	provider := f.Provider(f.Cluster.Account, f.Cluster.Issuer)
	if audience == "" {
		audience = cmp.Or(f.webhookAudience, facts.STSAudience)
		if f.Cluster.OutsideEKS() && provider != nil && slices.Contains(provider.ClientIDs, kopsAudience) {
			audience = kopsAudience
		}
	}
	w.provider(f.Cluster.Account, audience)
	for _, finding := range w.findings {
		if finding.Check == ProviderMissing && len(finding.Cures) > 0 && f.Cluster.ARN != "" {
			finding.Commands = []string{f.eksctlProvider(), finding.Commands[0]}
			finding.Help = "register the issuer, with either command; Pod Identity needs no provider"
		}
		b.add(finding)
	}
	for _, unchecked := range w.unchecked {
		b.leaveUnchecked(unchecked.What, unchecked.Why)
	}
	b.noteCoverage(facts.KindCluster)
	report := &ProviderReport{Report: b.finish(), Issuer: f.Cluster.Issuer}
	report.Summary.Unknown = len(w.unchecked)
	if provider != nil {
		row := rowOf(provider)
		row.Cluster = f.Cluster.Name
		report.Providers = []ProviderRow{row}
	}
	return report
}

// AllProviders lists the account's providers, each with its cluster and roles.
func (f *Facts) AllProviders() *ProviderReport {
	b := f.newBuilder()
	trusting := map[string][]string{}
	for i := range f.Roles {
		if parsed, err := f.Policy(&f.Roles[i]); err == nil {
			for _, arn := range parsed.Providers() {
				trusting[arn] = append(trusting[arn], f.Roles[i].ARN)
			}
		}
	}
	// One cluster's issuer has two spellings, which share its id.
	clusters := map[string]string{}
	for _, cluster := range append(slices.Clone(f.OtherClusters), f.Cluster) {
		_, id, _ := facts.ParseEKSIssuer(cluster.Issuer)
		clusters[cmp.Or(id, facts.IssuerKey(cluster.Issuer))] = cmp.Or(cluster.Name, cluster.Context, "(this cluster)")
	}
	report := &ProviderReport{Issuer: f.Cluster.Issuer}
	for _, url := range slices.Sorted(maps.Keys(f.providers[f.Cluster.Account])) {
		row := rowOf(f.providers[f.Cluster.Account][url])
		region, id, hosted := facts.ParseEKSIssuer(url)
		_, searched := f.coverage.Covers(facts.Scope{Kind: facts.KindClusters, Name: region})
		row.Cluster, row.Roles = clusters[cmp.Or(id, url)], sortedSet(trusting[row.ARN])
		row.CleanupCandidate = hosted && searched && row.Cluster == ""
		report.Providers = append(report.Providers, row)
	}
	for _, record := range f.Coverage {
		if record.Kind == facts.KindClusters && record.Gap == "" {
			report.RegionsSearched = append(report.RegionsSearched, record.Name)
		}
	}
	report.RegionsSearched = sortedSet(report.RegionsSearched)
	if finding, found := f.providerQuotaFinding(f.Cluster.Account); found {
		finding.Commands = nil
		b.add(finding)
	}
	b.noteCoverage(facts.KindClusters)
	unknown := b.noteUnlisted(facts.KindProviders, facts.KindRoles)
	b.leaveUnchecked("clusters in other accounts", "a provider with no cluster here may serve one there, so ask before you delete it")
	report.Report = b.finish()
	report.Summary.Unknown = unknown
	return report
}
