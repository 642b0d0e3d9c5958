package aws

import (
	"cmp"
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"github.com/irsactl/irsactl/internal/facts"
)

// PrefetchProviders starts to list the providers.
func (c *Client) PrefetchProviders() { go func() { _, _ = c.providerList() }() }

// PrefetchSummary starts to read the trust policy quota and the number of roles.
func (c *Client) PrefetchSummary() { go func() { _, _ = c.summary() }() }

func (c *Client) listProviders() ([]string, *Failure) {
	out, failed := call(c.ctx, c.iamCalls, "ListOpenIDConnectProviders", c.iam.ListOpenIDConnectProviders, &iam.ListOpenIDConnectProvidersInput{})
	if failed != nil {
		return nil, failed
	}
	var urls []string
	for _, entry := range out.OpenIDConnectProviderList {
		_, url, ok := facts.ParseProviderARN(sdk.ToString(entry.Arn))
		if !ok {
			return urls, &Failure{why: "iam:ListOpenIDConnectProviders sent an entry with no ARN"}
		}
		urls = append(urls, url)
	}
	return urls, nil
}

// ProviderDepth is how much is read of the providers that were not asked for by issuer.
type ProviderDepth int

// Each depth reads all that the one before it does.
const (
	// ListIfMissing lists them only if a look-up did not find an issuer's.
	ListIfMissing ProviderDepth = iota
	ListAll
	DescribeAll
)

// Providers describes the providers of the given issuers, and reads the others to a depth.
func (c *Client) Providers(account facts.Account, issuers []string, depth ProviderDepth) *facts.Snapshot {
	var wanted []string
	for _, issuer := range issuers {
		wanted = append(wanted, facts.IssuerKey(issuer))
	}
	if depth == DescribeAll {
		listed, _ := c.providerList()
		wanted = append(wanted, listed...)
	}
	wanted = slices.Compact(slices.Sorted(slices.Values(wanted)))
	found := &facts.Snapshot{}
	for _, answer := range each(wanted, func(url string) *facts.Snapshot { return c.getProvider(account, url) }) {
		found.Add(answer)
	}
	if depth == ListIfMissing && len(found.Providers) == len(wanted) && len(wanted) > 0 {
		return found
	}
	listed, failed := c.providerList()
	lookUps := facts.IndexCoverage(found.Coverage)
	for _, url := range listed {
		record, gone := lookUps.Covers(facts.Scope{Kind: facts.KindProviders, Account: account, Name: url})
		if !gone && !slices.ContainsFunc(found.Providers, func(p facts.Provider) bool { return p.URL == url }) {
			found.Providers = append(found.Providers, facts.Provider{Account: account, URL: url, Gap: record.Gap, Origin: facts.Origin{Call: "iam:ListOpenIDConnectProviders"}})
		}
	}
	found.Coverage = append(found.Coverage, failed.Gap(facts.Coverage{Kind: facts.KindProviders, Account: account, Origin: facts.Origin{Call: "iam:ListOpenIDConnectProviders"}}))
	return found
}

func (c *Client) getProvider(account facts.Account, url string) *facts.Snapshot {
	return c.providers.get(url, func() *facts.Snapshot {
		origin := facts.Origin{Call: "iam:GetOpenIDConnectProvider"}
		out, failed := call(c.ctx, c.iamCalls, "GetOpenIDConnectProvider", c.iam.GetOpenIDConnectProvider,
			&iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: sdk.String(account.ProviderARN(url))})
		record := facts.Coverage{Kind: facts.KindProviders, Account: account, Name: url, Origin: origin}
		switch {
		case failed.NotFound():
			return &facts.Snapshot{Coverage: []facts.Coverage{record}}
		case failed == nil && out.Url == nil:
			failed = &Failure{why: "iam:GetOpenIDConnectProvider sent no provider"}
		}
		if failed != nil {
			return &facts.Snapshot{Coverage: []facts.Coverage{failed.Gap(record)}}
		}
		return &facts.Snapshot{Providers: []facts.Provider{{
			Account: account, URL: url, Described: true, ClientIDs: out.ClientIDList, Thumbprints: out.ThumbprintList, Origin: origin,
		}}}
	})
}

func (c *Client) accountSummary() (map[string]int32, *Failure) {
	out, failed := call(c.ctx, c.iamCalls, "GetAccountSummary", c.iam.GetAccountSummary, &iam.GetAccountSummaryInput{})
	if failed != nil {
		return nil, failed
	}
	c.listing.mu.Lock()
	defer c.listing.mu.Unlock()
	c.listing.total = int(out.SummaryMap["Roles"])
	return out.SummaryMap, nil
}

// quotaRegions are where Service Quotas keeps a partition's global quotas.
var quotaRegions = map[string]string{"aws": "us-east-1", "aws-us-gov": "us-gov-west-1", "aws-cn": "cn-north-1"}

func (c *Client) readProviderQuota() (int, *Failure) {
	client := servicequotas.NewFromConfig(c.configIn(cmp.Or(quotaRegions[facts.PartitionOf(c.config.Region)], c.config.Region)))
	out, failed := call(c.ctx, c.newService("servicequotas", otherPace), "GetServiceQuota", client.GetServiceQuota,
		&servicequotas.GetServiceQuotaInput{ServiceCode: sdk.String("iam"), QuotaCode: sdk.String(ProviderQuotaCode)})
	switch {
	// A quota that was never raised may have no applied value.
	case failed.NotFound():
		return 0, nil
	case failed != nil || out.Quota == nil:
		return 0, failed
	}
	return int(sdk.ToFloat64(out.Quota.Value)), nil
}

// TrustQuota reads the quota of a trust policy's size.
func (c *Client) TrustQuota(account facts.Account) *facts.Snapshot {
	return c.withTrustQuota(facts.Quotas{Account: account}, nil)
}

// Quotas reads the quotas of a trust policy's size and of providers.
func (c *Client) Quotas(account facts.Account) *facts.Snapshot {
	c.PrefetchSummary()
	providers, failed := c.providerQuota()
	return c.withTrustQuota(facts.Quotas{Account: account, Providers: providers}, failed)
}

func (c *Client) withTrustQuota(quotas facts.Quotas, earlier *Failure) *facts.Snapshot {
	summary, summaryFailed := c.summary()
	quotas.Origin = facts.Origin{Call: "iam:GetAccountSummary"}
	quotas.TrustSize = int(summary["AssumeRolePolicySizeQuota"])
	found := &facts.Snapshot{Quotas: []facts.Quotas{quotas}}
	for _, failed := range []*Failure{earlier, summaryFailed} {
		if failed != nil {
			// Quotas change no verdict, so not even a time-out here fails the run.
			record := facts.Coverage{Kind: facts.KindQuotas, Account: quotas.Account, Name: failed.Action, Gap: failed.why}
			found.Coverage = append(found.Coverage, record)
		}
	}
	return found
}

// Simulate asks the policy simulator whether a role's own policies allow
// actions on a resource, given the condition keys that are known.
func (c *Client) Simulate(roleARN string, actions []string, resource string, keys map[string]string) ([]facts.Permission, *Failure) {
	in := &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &roleARN, ActionNames: actions, ResourceArns: []string{resource}}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys[key] != "" {
			in.ContextEntries = append(in.ContextEntries,
				iamtypes.ContextEntry{ContextKeyName: &key, ContextKeyType: iamtypes.ContextKeyTypeEnumString, ContextKeyValues: []string{keys[key]}})
		}
	}
	var answers []facts.Permission
	failed := pages(func(marker *string) (*string, *Failure) {
		in.Marker = marker
		out, failed := call(c.ctx, c.iamCalls, "SimulatePrincipalPolicy", c.iam.SimulatePrincipalPolicy, in)
		if failed != nil {
			return nil, failed
		}
		for _, result := range out.EvaluationResults {
			answer := facts.Permission{
				RoleARN: roleARN, Action: sdk.ToString(result.EvalActionName), Resource: resource, Decision: string(result.EvalDecision),
				Allowed: result.EvalDecision == iamtypes.PolicyEvaluationDecisionTypeAllowed, MissingContext: result.MissingContextValues,
				Origin: facts.Origin{Call: "iam:SimulatePrincipalPolicy"},
			}
			if !answer.Allowed {
				organization, boundary := result.OrganizationsDecisionDetail, result.PermissionsBoundaryDecisionDetail
				answer.DeniedByOrganization = organization != nil && !organization.AllowedByOrganizations
				answer.DeniedByBoundary = boundary != nil && !boundary.AllowedByPermissionsBoundary
			}
			for _, specific := range result.ResourceSpecificResults {
				answer.MissingContext = append(answer.MissingContext, specific.MissingContextValues...)
			}
			if answer.Decision != "" {
				answers = append(answers, answer)
			}
		}
		return out.Marker, nil
	})
	return answers, failed
}

// SessionKeys returns the condition keys that are known of a call from the
// cluster. The association is nil for a session that has no Pod Identity tags.
func SessionKeys(cluster facts.Cluster, association *facts.Association) map[string]string {
	keys := map[string]string{"aws:RequestedRegion": cluster.Region}
	if association != nil && !association.TagsDisabled {
		keys["aws:PrincipalTag/eks-cluster-arn"] = cluster.ARN
		keys["aws:PrincipalTag/eks-cluster-name"] = cluster.Name
		keys["aws:PrincipalTag/kubernetes-namespace"] = association.Namespace
		keys["aws:PrincipalTag/kubernetes-service-account"] = association.Name
	}
	return keys
}
