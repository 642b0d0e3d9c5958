package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/go-json-experiment/json"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/facts"
)

// awsReaderFor recognises the AWS CLI's output by its top-level members.
func (c *contents) awsReaderFor(doc document) (func(document) error, bool) {
	wrapped := func(name, field string) bool { return doc.folded(name).members().folded(field).present() }
	listed := func(name, field string) bool {
		items := doc.folded(name).items()
		return doc.folded(name).is('[') && (len(items) == 0 || items[0].members().folded(field).present())
	}
	switch {
	case wrapped("Role", "Arn"):
		return func(doc document) error { return c.role(doc.folded("Role")) }, true
	case doc.folded("AssumeRolePolicyDocument").present() && doc.folded("Arn").present():
		return func(doc document) error { return c.role(doc.whole()) }, true
	case listed("Roles", "Arn"), doc.folded("RoleDetailList").is('['):
		return c.roles, true
	case doc.folded("OpenIDConnectProviderList").is('['):
		return c.providers, true
	case doc.folded("Url").present() && doc.folded("ClientIDList").raw != nil:
		return c.provider, true
	case doc.folded("SummaryMap").present(), wrapped("Quota", "QuotaCode"):
		return c.quotas, true
	case wrapped("cluster", "arn"), wrapped("association", "serviceAccount"), wrapped("addon", "addonName"), wrapped("fargateProfile", "fargateProfileName"):
		return c.eksObject, true
	case doc.folded("addonName").present() && doc.folded("addonVersion").present() && !doc.folded("clusterName").present():
		return c.addonVersion, true
	case listed("associations", "serviceAccount"):
		return c.associations, true
	case doc.folded("UserId").present() && doc.folded("Arn").present():
		return func(doc document) error {
			c.callers = append(c.callers, facts.AccountOf(doc.folded("Arn").text()))
			return nil
		}, true
	case doc.object["issuer"].present() && doc.object["jwks_uri"].present():
		return func(doc document) error {
			c.perCluster = append(c.perCluster, clusterFacts{cluster: facts.Cluster{Issuer: doc.object["issuer"].text(), Origin: doc.start.origin()}, layer: observed})
			return nil
		}, true
	}
	return nil, false
}

func truncated(doc document) bool {
	return doc.folded("IsTruncated").is('t') || doc.folded("NextToken").text() != "" || doc.folded("Marker").text() != ""
}

const truncatedListing = "the listing in the input is truncated"

func listing(doc document, kind facts.Kind, account facts.Account, command string) facts.Coverage {
	record := facts.Coverage{Kind: kind, Account: account, Origin: doc.start.origin(), Assumed: "the output of " + command + " is whole and unfiltered"}
	if truncated(doc) {
		record.Gap, record.Assumed = truncatedListing, ""
	}
	return record
}

func (c *contents) role(v value) error {
	members := v.members()
	role := facts.Role{ARN: members.folded("Arn").text(), ID: members.folded("RoleId").text(), Origin: v.origin()}
	if !facts.IsRoleARN(role.ARN) {
		return v.fault("the role has no valid Arn")
	}
	if policy := members.folded("AssumeRolePolicyDocument"); policy.present() {
		var err error
		if role.Trust, err = policyText(policy); err != nil {
			return err
		}
		role.Origin = policy.origin()
	}
	tags := map[string]string{}
	for _, tag := range members.folded("Tags").items() {
		tags[tag.get("Key").text()] = tag.get("Value").text()
	}
	role.ManagedBy = facts.ManagedBy(tags)
	c.layers[observed].Roles = append(c.layers[observed].Roles, role)
	return nil
}

func (c *contents) roles(doc document) error {
	items := append(doc.folded("Roles").items(), doc.folded("RoleDetailList").items()...)
	var accounts []facts.Account
	for _, item := range items {
		if err := c.role(item); err != nil {
			return err
		}
		roles := c.layers[observed].Roles
		accounts = append(accounts, facts.AccountOf(roles[len(roles)-1].ARN))
	}
	// get-account-authorization-details has an empty list when it was not asked for roles.
	if len(items) == 0 && doc.folded("Roles").present() {
		accounts = []facts.Account{""}
	}
	for _, account := range slices.Compact(accounts) {
		c.layers[observed].Coverage = append(c.layers[observed].Coverage, listing(doc, facts.KindRoles, account, "list-roles"))
	}
	return nil
}

func (c *contents) providers(doc document) error {
	into := &c.layers[observed]
	var accounts []facts.Account
	for _, item := range doc.folded("OpenIDConnectProviderList").items() {
		account, url, ok := facts.ParseProviderARN(item.members().folded("Arn").text())
		if !ok {
			return item.fault("the provider has no valid Arn")
		}
		into.Providers, accounts = append(into.Providers, facts.Provider{Account: account, URL: url, Origin: item.origin()}), append(accounts, account)
	}
	if len(accounts) == 0 {
		accounts = []facts.Account{""}
	}
	for _, account := range slices.Compact(accounts) {
		into.Coverage = append(into.Coverage, listing(doc, facts.KindProviders, account, "list-open-id-connect-providers"))
	}
	return nil
}

func (c *contents) provider(doc document) error {
	provider := facts.Provider{URL: facts.IssuerKey(doc.folded("Url").text()), Described: true, Origin: doc.folded("ClientIDList").origin()}
	err := cmp.Or(decode(doc.folded("ClientIDList"), "ClientIDList", &provider.ClientIDs), decode(doc.folded("ThumbprintList"), "ThumbprintList", &provider.Thumbprints))
	c.layers[observed].Providers = append(c.layers[observed].Providers, provider)
	return err
}

func (c *contents) quotas(doc document) error {
	quotas := facts.Quotas{Origin: doc.start.origin()}
	var quota struct {
		QuotaCode, QuotaArn string
		Value               float64
	}
	summary := doc.folded("SummaryMap").members()
	err := cmp.Or(decode(summary["AssumeRolePolicySizeQuota"], "AssumeRolePolicySizeQuota", &quotas.TrustSize),
		decode(summary["Roles"], "Roles", &quotas.Roles), decode(doc.folded("Quota"), "Quota", &quota))
	switch quotas.Account = facts.AccountOf(quota.QuotaArn); quota.QuotaCode {
	case aws.ProviderQuotaCode:
		quotas.Providers = int(quota.Value)
	case aws.TrustSizeQuotaCode:
		quotas.TrustSize = int(quota.Value)
	}
	c.layers[observed].Quotas = append(c.layers[observed].Quotas, quotas)
	return err
}

// decodeSDK reads the CLI's output into the SDK's own type, so that live and
// file input share one conversion. Times, which have several formats, are not read.
func decodeSDK[T any](v value, field string, target *T) error {
	return decode(v, field, target, json.MatchCaseInsensitiveNames(true), json.WithUnmarshalers(json.UnmarshalFunc(ignoreTime)))
}

func (c *contents) eksObject(doc document) error {
	var described struct {
		Cluster        *ekstypes.Cluster
		Association    *ekstypes.PodIdentityAssociation
		Addon          *ekstypes.Addon
		FargateProfile *ekstypes.FargateProfile
	}
	if err := decodeSDK(doc.whole(), "", &described); err != nil {
		return err
	}
	found, origin := clusterFacts{layer: observed}, doc.start.origin()
	switch {
	case described.Cluster != nil:
		found.cluster = aws.Cluster(described.Cluster, origin)
	case described.Association != nil:
		found.cluster = clusterOf(described.Association.AssociationArn, described.Association.ClusterName)
		found.Associations = []facts.Association{aws.Association(described.Association, origin)}
	case described.Addon != nil:
		found.cluster = clusterOf(described.Addon.AddonArn, described.Addon.ClusterName)
		found.Addons = []facts.Addon{aws.Addon(described.Addon, origin)}
	case described.FargateProfile != nil:
		found.cluster = clusterOf(described.FargateProfile.FargateProfileArn, described.FargateProfile.ClusterName)
		found.FargateProfiles = []facts.FargateProfile{aws.FargateProfile(described.FargateProfile, origin)}
	}
	c.perCluster = append(c.perCluster, found)
	return nil
}

func (c *contents) addonVersion(doc document) error {
	var accounts []ekstypes.AddonPodIdentityConfiguration
	err := decodeSDK(doc.folded("podIdentityConfiguration"), "podIdentityConfiguration", &accounts)
	version := aws.AddonVersion(doc.folded("addonName").text(), doc.folded("addonVersion").text(), accounts)
	c.layers[observed].AddonVersions = append(c.layers[observed].AddonVersions, version)
	return err
}

func clusterOf(arn, name *string) facts.Cluster {
	cluster, _ := facts.ClusterFromARN(*cmp.Or(arn, new("")))
	return cluster.Or(facts.Cluster{Name: strings.TrimSpace(*cmp.Or(name, new("")))})
}

func (c *contents) associations(doc document) error {
	found := clusterFacts{layer: observed}
	found.Coverage = []facts.Coverage{listing(doc, facts.KindAssociations, "", "list-pod-identity-associations")}
	for _, item := range doc.folded("associations").items() {
		var association ekstypes.PodIdentityAssociation
		if err := decodeSDK(item, "associations", &association); err != nil {
			return err
		}
		found.cluster = clusterOf(association.AssociationArn, association.ClusterName)
		found.Associations = append(found.Associations, aws.Association(&association, item.origin()))
	}
	c.perCluster = append(c.perCluster, found)
	return nil
}

func ignoreTime([]byte, *time.Time) error { return nil }

// doubtShortListings takes back a role listing's claim to be whole where the
// account's summary counts more roles, as after `list-roles --path-prefix`.
func doubtShortListings(layer *facts.Snapshot) {
	for _, quotas := range layer.Quotas {
		listed := 0
		for i := range layer.Roles {
			if facts.AccountOf(layer.Roles[i].ARN) == quotas.Account {
				listed++
			}
		}
		for i := range layer.Coverage {
			if record := &layer.Coverage[i]; record.Kind == facts.KindRoles && record.Account == quotas.Account && listed < quotas.Roles {
				record.Assumed = ""
				record.Gap = fmt.Sprintf("the input lists %d of the account's %d roles, so the listing is filtered or out of date", listed, quotas.Roles)
			}
		}
	}
}
