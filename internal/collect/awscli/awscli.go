// Package awscli reads what the AWS CLI prints of IAM, EKS, STS and Service
// Quotas, and an issuer's discovery document.
package awscli

import (
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// Keys are the sets of keys, in lower case, that mark a file as meant for this format.
var Keys = [][]string{
	{"statement", "effect"}, {"assumerolepolicydocument"}, {"rolename", "path"}, {"roledetaillist"}, {"userdetaillist"},
	{"policyversionlist"},
	{"openidconnectproviderlist"}, {"clientidlist"}, {"summarymap"}, {"quotacode"},
	{"cluster", "arn"}, {"clustername", "serviceaccount"}, {"addonname"}, {"fargateprofilename"},
}

// Recognises knows the CLI's output by its top-level members.
func Recognises(doc document.Object) bool { return readerFor(doc) != nil }

// Read reads a document that Recognises knows.
func Read(doc document.Object) (merge.Source, error) { return readerFor(doc)(doc) }

func readerFor(doc document.Object) func(document.Object) (merge.Source, error) {
	wraps := func(name, field string) bool { return doc.GetIgnoringCase(name).Members().Has(field) }
	isList := func(name string) bool { return doc.GetIgnoringCase(name).Is('[') }
	lists := func(name, field string) bool {
		items := doc.GetIgnoringCase(name).Items()
		return isList(name) && (len(items) == 0 || items[0].Members().Has(field))
	}
	switch {
	case doc.Has("Statement"):
		return func(doc document.Object) (merge.Source, error) { return ReadPolicy(doc.Whole()) }
	case wraps("Role", "Arn"):
		return func(doc document.Object) (merge.Source, error) { return readRole(doc.GetIgnoringCase("Role")) }
	case doc.Has("AssumeRolePolicyDocument", "Arn"):
		return func(doc document.Object) (merge.Source, error) { return readRole(doc.Whole()) }
	case isList("RoleDetailList"), lists("Policies", "PolicyVersionList") && len(doc.GetIgnoringCase("Policies").Items()) > 0:
		return readDetails
	case lists("Roles", "Arn"):
		return readRoles
	case doc.Has("RoleName", "PolicyName", "PolicyDocument"):
		return readRolePolicy
	case isList("OpenIDConnectProviderList"):
		return readProviders
	case doc.Has("Url") && doc.GetIgnoringCase("ClientIDList").Raw != nil:
		return readProvider
	case doc.Has("SummaryMap"), wraps("Quota", "QuotaCode"):
		return readQuotas
	case wraps("cluster", "arn"), wraps("association", "serviceAccount"), wraps("addon", "addonName"),
		wraps("fargateProfile", "fargateProfileName"):
		return readEKSObject
	case doc.Has("addonName", "addonVersion") && !doc.Has("clusterName"):
		return readAddonVersion
	case lists("associations", "serviceAccount"):
		return readAssociations
	case doc.Has("UserId", "Arn"):
		return readCaller
	case doc.Members["issuer"].Present() && doc.Members["jwks_uri"].Present():
		return readDiscovery
	}
	return nil
}

func readCaller(doc document.Object) (merge.Source, error) {
	caller := merge.AccountMention{Account: facts.AccountOf(doc.GetIgnoringCase("Arn").Text()), Evidence: merge.DescribedByAWS}
	return merge.Source{Accounts: []merge.AccountMention{caller}}, nil
}

func readDiscovery(doc document.Object) (merge.Source, error) {
	cluster := facts.Cluster{Issuer: doc.Members["issuer"].Text(), Origin: doc.Start.Origin()}
	return merge.Source{Clusters: []merge.ClusterMention{{Cluster: cluster, Layer: merge.Observed}}}, nil
}

func observed(objects *facts.Snapshot) merge.Source { return merge.SourceOf(merge.Observed, objects) }

func truncated(doc document.Object) bool {
	return doc.GetIgnoringCase("IsTruncated").Is('t') || doc.GetIgnoringCase("NextToken").Text() != "" || doc.GetIgnoringCase("Marker").Text() != ""
}

func listing(doc document.Object, kind facts.Kind, account facts.Account, command string) facts.Coverage {
	record := facts.Coverage{Kind: kind, Account: account, Origin: doc.Start.Origin()}
	if truncated(doc) {
		record.Gap = "the listing in the input is truncated"
	} else {
		record.Assumed = "the output of " + command + " is whole and unfiltered"
	}
	return record
}
