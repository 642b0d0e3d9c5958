package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

func (t *plan) convert(r *resource, into *facts.Snapshot) {
	switch r.kind {
	case tfRole:
		into.Roles = append(into.Roles, t.role(r))
	case tfPolicy:
		into.ManagedPolicies = append(into.ManagedPolicies, t.managedPolicy(r))
	case tfProvider:
		into.Providers = append(into.Providers, t.provider(r))
	case tfAssociation:
		into.Associations = append(into.Associations, facts.Association{
			Key: facts.Key{Namespace: r.text("namespace"), Name: r.text("service_account")}, ID: r.values.Get("association_id").Text(),
			RoleARN: t.roleAt(r, "role_arn"), TargetRoleARN: t.roleAt(r, "target_role_arn"), ExternalID: r.values.Get("external_id").Text(),
			TagsDisabled: r.values.Get("disable_session_tags").Is('t'), SessionPolicy: t.sessionPolicy(r), Origin: r.origin(),
		})
	case tfAddon:
		t.addon(r, into)
	case tfFargateProfile:
		t.fargateProfile(r, into)
	default:
		// A data source reads what may since have changed.
		if isCarrier(r.kind) && !r.data {
			t.carrier(r, into)
		}
	}
}

// findAccounts learns each provider configuration's account from what it has
// already created or read.
func (t *plan) findAccounts() {
	t.accounts = map[string]facts.Account{}
	for _, r := range t.resources {
		if account := cmp.Or(facts.AccountOf(r.values.Get("arn").Text()), facts.AccountOf(r.before.Get("arn").Text())); account != "" {
			t.accounts[t.providerKey(r)] = account
		}
	}
	if t.config == nil {
		return
	}
	for key, provider := range t.config.ProviderConfigs {
		if t.accounts[key] != "" || provider == nil {
			continue
		}
		for _, block := range nestedBlocks(provider.Expressions["assume_role"]) {
			t.accounts[key] = facts.AccountOf(constant(block["role_arn"]))
		}
		if id := constant(provider.Expressions["allowed_account_ids"]); facts.IsAccountID(id) {
			t.accounts[key] = facts.NewAccount(facts.PartitionOf(constant(provider.Expressions["region"])), id)
		}
	}
}

func (t *plan) providerKey(r *resource) string {
	if config := t.resourceConfig(r); config != nil {
		return config.ProviderConfigKey
	}
	return ""
}

// account returns where a resource lives, and what was assumed to say so.
func (t *plan) account(r *resource) (facts.Account, string) {
	if account := cmp.Or(facts.AccountOf(r.values.Get("arn").Text()), t.accounts[t.providerKey(r)]); account != "" {
		return account, ""
	}
	return t.defaultAccount.Account, t.defaultAccount.Assumption(r.values.File)
}

func (t *plan) roleARN(r *resource) string { return t.iamARN(r, "role") }

// iamARN builds the ARN that a role or a policy has or will have.
func (t *plan) iamARN(r *resource, kind string) string {
	if arn := r.values.Get("arn").Text(); arn != "" {
		return arn
	}
	path := cmp.Or(r.text("path"), "/")
	if path == facts.AfterApply {
		path = "/" + path + "/"
	}
	account, _ := t.account(r)
	return orUnknown(account).IAMARN(kind + path + nameOf(r))
}

func orUnknown(account facts.Account) facts.Account {
	return cmp.Or(account, facts.NewAccount("aws", facts.AfterApply))
}

// nameOf returns a resource's name. One that is generated, or a policy's that is masked, gets a stand-in that is its own.
func nameOf(r *resource) string {
	name := r.text("name")
	if name == facts.AfterApply || name == secret.Mask && r.kind != tfRole {
		return r.values.Get("name_prefix").Text() + name + strings.ReplaceAll(r.address, "/", ".")
	}
	return name
}

// roleAt returns the role ARN in an attribute, following its reference if it is unknown.
func (t *plan) roleAt(r *resource, path ...string) string {
	if !r.isUnknown(path...) {
		return r.values.Get(path...).Text()
	}
	if role := t.referenced(r, tfRole, t.expression(r, path...)); role != nil {
		return t.roleARN(role)
	}
	return facts.AfterApply
}

func (t *plan) role(r *resource) facts.Role {
	role := facts.Role{ARN: t.roleARN(r), ID: r.values.Get("unique_id").Text(), Origin: r.origin("assume_role_policy")}
	_, role.Assumed = t.account(r)
	policy := r.values.Get("assume_role_policy")
	if policy.Present() {
		// A string in a plan is never percent-encoded, which is the only error.
		role.Trust, _ = document.UnwrapPolicy(policy)
	} else if source := t.referenced(r, tfPolicyDocument, t.expression(r, "assume_role_policy")); source != nil {
		role.Trust = t.policyDocument(source, 0)
		role.Origin = source.origin("statement")
	}
	switch role.Trust {
	case "":
		role.Gap = "it is not known until apply"
		role.Federated = slices.ContainsFunc(t.expression(r, "assume_role_policy"), func(reference string) bool {
			return strings.Contains(reference, "oidc") || strings.Contains(reference, "openid") || strings.Contains(reference, tfCluster)
		})
	case secret.Mask:
		role.Trust = ""
		role.Gap = "Terraform marks it sensitive"
		role.Federated = true
	}
	prior := r.before.Get("assume_role_policy").Text()
	trustMayDiffer := prior != policy.Text() || role.Trust == "" || prior == ""
	role.Planned = r.changes() && trustMayDiffer
	role.PriorTrustSize = facts.TrustSize(prior)
	return role
}

func (t *plan) provider(r *resource) facts.Provider {
	provider := facts.Provider{
		URL: facts.IssuerKey(r.text("url")), Described: true, Origin: r.origin("client_id_list"),
		ClientIDs: texts(r.values.Get("client_id_list"), r.unknown.Get("client_id_list")), Planned: r.changes() && !r.before.Present(),
	}
	provider.Account, provider.Assumed = t.account(r)
	if provider.URL == facts.AfterApply {
		provider.URL += r.address
	}
	for _, thumbprint := range r.values.Get("thumbprint_list").Items() {
		provider.Thumbprints = append(provider.Thumbprints, thumbprint.Text())
	}
	return provider
}

// texts returns a list of strings, with AfterApply for each that is unknown.
func texts(list, unknown document.Value) []string {
	if unknown.Is('t') {
		return []string{facts.AfterApply}
	}
	var all []string
	for _, item := range list.Items() {
		if item.Present() {
			all = append(all, item.Text())
		} else {
			all = append(all, facts.AfterApply)
		}
	}
	return all
}
