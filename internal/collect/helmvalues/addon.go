package helmvalues

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// ReadAddon reads an EKS add-on's configuration, which is the values of its chart. It reports whether they give a role.
func ReadAddon(addon *facts.Addon, namespace string, values Layer, into *facts.Snapshot) bool {
	var found facts.Snapshot
	Read(Release{Name: addon.Name, Namespace: namespace, Chart: addon.Name, Origin: addon.Origin, Layers: []Layer{values}}, &found)
	found.ServiceAccounts = slices.DeleteFunc(found.ServiceAccounts, func(a facts.ServiceAccount) bool { return len(a.Annotations)+len(a.Strays) == 0 })
	if known := addon.ServiceAccounts(); len(known) == 1 && len(found.ServiceAccounts) == 1 && facts.IsUnnamed(found.ServiceAccounts[0].Name) {
		found.ServiceAccounts[0].Key = known[0]
	}
	into.Add(&found)
	return len(found.ServiceAccounts) > 0
}
