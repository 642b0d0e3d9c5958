package terraform

import (
	"cmp"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/tfeval"
	"github.com/irsactl/irsactl/internal/facts"
)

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

func orUnknown(account facts.Account) facts.Account {
	return cmp.Or(account, facts.NewAccount("aws", facts.AfterApply))
}
