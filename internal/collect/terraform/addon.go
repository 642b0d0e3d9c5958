package terraform

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/facts"
)

func (t *plan) addon(r *resource, into *facts.Snapshot) {
	addon := facts.Addon{
		Name: r.text("addon_name"), Version: r.values.Get("addon_version").Text(), RoleARN: t.roleAt(r, "service_account_role_arn"),
		Namespace: r.values.Get("namespace_config", "namespace").Text(), Planned: r.changes(), Origin: r.origin(),
	}
	into.Addons = append(into.Addons, addon)
	namespace := cmp.Or(addon.Namespace, facts.KnownAddons[addon.Name].Namespace, facts.AfterApply)
	blocks := r.values.Get("pod_identity_association").Items()
	for _, block := range blocks {
		association := facts.Association{
			Key:     facts.Key{Namespace: namespace, Name: cmp.Or(block.Get("service_account").Text(), facts.AfterApply)},
			RoleARN: cmp.Or(block.Get("role_arn").Text(), facts.AfterApply), Origin: r.origin("pod_identity_association"),
			OwnerARN: r.values.Get("arn").Text(),
		}
		if len(blocks) == 1 {
			association.RoleARN = t.roleAt(r, "pod_identity_association", "role_arn")
		}
		into.Associations = append(into.Associations, association)
	}
	// EKS writes the add-on's role onto its ServiceAccounts, unless there is an association.
	annotations := map[string]string{}
	if len(blocks) == 0 && addon.RoleARN != "" {
		annotations[facts.RoleAnnotation] = addon.RoleARN
	}
	accounts := addon.ServiceAccounts()
	switch {
	case addon.RoleARN+r.before.Get("service_account_role_arn").Text() == "":
	case len(accounts) == 0 && len(blocks) == 0 && r.changes():
		into.Unread = append(into.Unread, facts.Unread{
			What: tfAddon, Why: "it has a role, and the names of its service accounts are not known", NamesIdentity: true, Origin: r.origin(),
		})
	default:
		for _, account := range accounts {
			into.ServiceAccounts = append(into.ServiceAccounts, facts.ServiceAccount{
				Key: account, Annotations: annotations, Origin: r.origin("service_account_role_arn"),
			})
		}
	}
}
