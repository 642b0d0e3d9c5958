package terraform

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/collect/addons"
	"github.com/irsactl/irsactl/internal/collect/helmvalues"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

const addonAssociations = "pod_identity_association"

func (t *plan) addon(r *resource, into *facts.Snapshot) {
	t.settle(r, "addon_name", "service_account_role_arn", addonAssociations, "configuration_values")
	addon := facts.Addon{
		Name: r.text("addon_name"), Version: r.values.Get("addon_version").Text(), RoleARN: r.text("service_account_role_arn"),
		Namespace: r.values.Get("namespace_config", "namespace").Text(), Planned: r.changes(), Origin: r.origin(),
	}
	into.Addons = append(into.Addons, addon)
	namespace := cmp.Or(addon.NamespaceOrDefault(), facts.AfterApply)
	associations := t.associationsOfAddon(r, namespace)
	into.Associations = append(into.Associations, associations...)
	if r.changes() {
		addons.AddMisnamed(&addon, associations, into)
	}
	if addon.RoleARN == "" && t.readConfiguration(r, &addon, namespace, into) {
		return
	}
	// EKS writes the add-on's role onto its ServiceAccounts, unless there is an association.
	annotations := map[string]string{}
	if len(associations) == 0 && addon.RoleARN != "" {
		annotations[facts.RoleAnnotation] = addon.RoleARN
	}
	accounts := addon.ServiceAccounts()
	switch {
	case addon.RoleARN+r.before.Get("service_account_role_arn").Text() == "":
	case len(accounts) == 0 && len(associations) == 0 && r.changes():
		into.Unread = append(into.Unread, facts.Unread{
			What: tfAddon, Why: addons.AccountsUnknown, NamesIdentity: true, Origin: r.origin(),
		})
	default:
		for _, account := range accounts {
			into.ServiceAccounts = append(into.ServiceAccounts, facts.ServiceAccount{
				Key: account, Annotations: annotations, Origin: r.origin("service_account_role_arn"),
			})
		}
	}
}

func (t *plan) associationsOfAddon(r *resource, namespace string) []facts.Association {
	list := r.block(addonAssociations)
	blocks := list.items()
	if list.isUnknown() {
		blocks = []block{{}}
	}
	var associations []facts.Association
	for _, b := range blocks {
		association := facts.Association{
			Key:     facts.Key{Namespace: namespace, Name: cmp.Or(b.text("service_account"), facts.AfterApply+r.address)},
			RoleARN: cmp.Or(b.text("role_arn"), facts.AfterApply), Origin: r.origin(addonAssociations), OwnerARN: r.values.Get("arn").Text(),
		}
		if len(blocks) == 1 {
			association.RoleARN = r.text(addonAssociations, "role_arn")
		}
		associations = append(associations, association)
	}
	return associations
}

// readConfiguration reads configuration_values, which are the values of the add-on's chart. It reports whether they give a role.
func (t *plan) readConfiguration(r *resource, addon *facts.Addon, namespace string, into *facts.Snapshot) bool {
	const attribute = "configuration_values"
	// The provider leaves it unknown when it is not set.
	if text := r.text(attribute); text == "" || text == facts.AfterApply {
		return false
	}
	layer := helmvalues.Text(t.secretText(r, attribute), r.origin(attribute), r.text(attribute) == secret.Mask)
	return helmvalues.ReadAddon(addon, namespace, layer, into)
}
