package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/tfeval"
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
		t.settle(r, "namespace", "service_account", "role_arn", "target_role_arn", "disable_session_tags")
		into.Associations = append(into.Associations, facts.Association{
			Key: facts.Key{Namespace: r.text("namespace"), Name: r.text("service_account")}, ID: r.values.Get("association_id").Text(),
			RoleARN: r.text("role_arn"), TargetRoleARN: r.text("target_role_arn"), ExternalID: r.values.Get("external_id").Text(),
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
			t.accounts[t.providerKey(r.instance)] = account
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

func (t *plan) providerKey(r *tfeval.Instance) string {
	if config := t.configOf(r); config != nil {
		return config.ProviderConfigKey
	}
	return ""
}

// account returns where a resource lives, and what was assumed to say so. It is empty if that may be any of several.
func (t *plan) account(r *resource) (facts.Account, string) {
	if account := cmp.Or(facts.AccountOf(r.values.Get("arn").Text()), t.accounts[t.providerKey(r.instance)]); account != "" {
		return account, ""
	}
	return t.assumedAccount(r.instance), t.defaultAccount.Assumption(r.values.File)
}

func (t *plan) assumedAccount(r *tfeval.Instance) facts.Account {
	if t.defaultAccount.Account != "" || t.defaultAccount.SeveralNamed {
		return t.defaultAccount.Account
	}
	return facts.NewAccount(facts.PartitionOf(t.region(r)), facts.PendingAccountID)
}

// region returns that of a resource's provider, if the plan's JSON shows it.
func (t *plan) region(r *tfeval.Instance) string {
	if t.config == nil || t.config.ProviderConfigs[t.providerKey(r)] == nil {
		return ""
	}
	provider := t.config.ProviderConfigs[t.providerKey(r)]
	if refs := references(provider.Expressions["region"]); t.source == nil && len(refs) == 1 && provider.ModuleAddress == "" {
		return t.planned.Variables[strings.TrimPrefix(refs[0], "var.")].Get("value").Text()
	}
	return constant(provider.Expressions["region"])
}

func (t *plan) home(r *tfeval.Instance) tfeval.Home {
	key := t.providerKey(r)
	return tfeval.Home{Provider: key, Account: orUnknown(cmp.Or(t.accounts[key], t.assumedAccount(r))), Region: t.region(r)}
}

func (t *plan) roleARN(r *resource) string { return t.iamARN(r, "role") }

// iamARN builds the ARN that a role or a policy has or will have.
func (t *plan) iamARN(r *resource, kind string) string {
	if arn := r.values.Get("arn").Text(); arn != "" {
		return arn
	}
	t.settle(r, "name", "path")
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

// nameOf returns a resource's settled name. A policy's that is masked or unknown is still its own.
func nameOf(r *resource) string {
	name := r.text("name")
	if name == facts.AfterApply || name == secret.Mask && r.kind != tfRole {
		return tfeval.OwnName(name, r.instance)
	}
	return name
}

func (t *plan) role(r *resource) facts.Role {
	role := facts.Role{ARN: t.roleARN(r), ID: r.values.Get("unique_id").Text()}
	_, role.Assumed = t.account(r)
	role.Trust, role.Origin = t.policyText(r, "assume_role_policy")
	policy := r.values.Get("assume_role_policy")
	if facts.HasPending(role.Trust) {
		role.UnmaskedSize = facts.TrustSize(r.settled["assume_role_policy"].RealText)
	}
	switch role.Trust {
	case "":
		role.Gap = r.whyUnknown("assume_role_policy")
		role.Federated = slices.ContainsFunc(append(t.expression(r.instance, "assume_role_policy"), policy.Text()), func(text string) bool {
			return strings.Contains(text, "oidc") || strings.Contains(text, "openid") || strings.Contains(text, tfCluster) || strings.Contains(text, "Federated")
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
	t.settle(r, "url", "client_id_list")
	provider := facts.Provider{
		URL: facts.IssuerKey(r.text("url")), Described: true, Origin: r.origin("client_id_list"),
		ClientIDs: r.block("client_id_list").texts(), Planned: r.changes() && !r.before.Present(),
	}
	provider.Account, provider.Assumed = t.account(r)
	for _, thumbprint := range r.values.Get("thumbprint_list").Items() {
		provider.Thumbprints = append(provider.Thumbprints, thumbprint.Text())
	}
	return provider
}
