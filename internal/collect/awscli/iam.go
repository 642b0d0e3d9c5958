package awscli

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

func readRole(v document.Value) (merge.Source, error) {
	role, err := roleOf(v)
	source := observed(&facts.Snapshot{Roles: []facts.Role{role}})
	switch members, found := v.Members(), &source.Facts[0]; {
	case listsPolicies(members):
		found.Objects.RolePolicies = []facts.RolePolicies{rolePolicies(members, v.Origin())}
	// An item of list-roles looks the same, and leaves out this, the boundary and the tags.
	case members.Has("RoleLastUsed"):
		found.PolicyEdits = []merge.PolicyEdit{{Step: merge.Describe, RolePolicies: describedRole(members, v.Origin())}}
	}
	return source, err
}

func roleOf(v document.Value) (facts.Role, error) {
	members := v.Members()
	role := facts.Role{ARN: members.GetIgnoringCase("Arn").Text(), ID: members.GetIgnoringCase("RoleId").Text(), Origin: v.Origin()}
	if !facts.IsRoleARN(role.ARN) {
		return role, v.Fault("the role has no valid Arn")
	}
	if policy := members.GetIgnoringCase("AssumeRolePolicyDocument"); policy.Present() {
		var err error
		if role.Trust, err = document.PolicyText(policy); err != nil {
			return role, err
		}
		role.Origin = policy.Origin()
	}
	role.ManagedBy = facts.ManagedBy(tagsOf(members))
	return role, nil
}

func readRoles(doc document.Object) (merge.Source, error) {
	var found facts.Snapshot
	items := append(doc.GetIgnoringCase("Roles").Items(), doc.GetIgnoringCase("RoleDetailList").Items()...)
	var accounts []facts.Account
	for _, item := range items {
		role, err := roleOf(item)
		if err != nil {
			return merge.Source{}, err
		}
		found.Roles = append(found.Roles, role)
		accounts = append(accounts, facts.AccountOf(role.ARN))
	}
	// get-account-authorization-details has an empty list when it was not asked for roles.
	if len(items) == 0 && doc.GetIgnoringCase("Roles").Present() {
		accounts = []facts.Account{""}
	}
	for _, account := range slices.Compact(accounts) {
		found.Coverage = append(found.Coverage, listing(doc, facts.KindRoles, account, "list-roles"))
	}
	return observed(&found), nil
}

func readProviders(doc document.Object) (merge.Source, error) {
	var found facts.Snapshot
	var accounts []facts.Account
	for _, item := range doc.GetIgnoringCase("OpenIDConnectProviderList").Items() {
		account, url, ok := facts.ParseProviderARN(item.Members().GetIgnoringCase("Arn").Text())
		if !ok {
			return merge.Source{}, item.Fault("the provider has no valid Arn")
		}
		found.Providers = append(found.Providers, facts.Provider{Account: account, URL: url, Origin: item.Origin()})
		accounts = append(accounts, account)
	}
	if len(accounts) == 0 {
		accounts = []facts.Account{""}
	}
	for _, account := range slices.Compact(accounts) {
		found.Coverage = append(found.Coverage, listing(doc, facts.KindProviders, account, "list-open-id-connect-providers"))
	}
	return observed(&found), nil
}

func readProvider(doc document.Object) (merge.Source, error) {
	provider := facts.Provider{
		URL: facts.IssuerKey(doc.GetIgnoringCase("Url").Text()), Described: true,
		Origin: doc.GetIgnoringCase("ClientIDList").Origin(),
	}
	err := cmp.Or(document.Decode(doc.GetIgnoringCase("ClientIDList"), "ClientIDList", &provider.ClientIDs),
		document.Decode(doc.GetIgnoringCase("ThumbprintList"), "ThumbprintList", &provider.Thumbprints))
	return observed(&facts.Snapshot{Providers: []facts.Provider{provider}}), err
}

func readQuotas(doc document.Object) (merge.Source, error) {
	quotas := facts.Quotas{Origin: doc.Start.Origin()}
	var quota struct {
		QuotaCode, QuotaArn string
		Value               float64
	}
	summary := doc.GetIgnoringCase("SummaryMap").Members()
	err := cmp.Or(document.Decode(summary["AssumeRolePolicySizeQuota"], "AssumeRolePolicySizeQuota", &quotas.TrustSize),
		document.Decode(summary["Roles"], "Roles", &quotas.Roles), document.Decode(doc.GetIgnoringCase("Quota"), "Quota", &quota))
	quotas.Account = facts.AccountOf(quota.QuotaArn)
	switch quota.QuotaCode {
	case aws.ProviderQuotaCode:
		quotas.Providers = int(quota.Value)
	case aws.TrustSizeQuotaCode:
		quotas.TrustSize = int(quota.Value)
	}
	return observed(&facts.Snapshot{Quotas: []facts.Quotas{quotas}}), err
}
