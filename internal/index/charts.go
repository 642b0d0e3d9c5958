package index

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

func (ix *Index) indexUnnamed() {
	ix.unnamed = map[string][]*facts.ServiceAccount{}
	for i := range ix.ServiceAccounts {
		if account := &ix.ServiceAccounts[i]; facts.IsUnnamed(account.Name) {
			ix.unnamed[account.Namespace] = append(ix.unnamed[account.Namespace], account)
		}
	}
}

// ChartMayCreate reports whether a release in the namespace, whose values give no name, could make the ServiceAccount.
func (ix *Index) ChartMayCreate(key facts.Key) bool {
	return slices.ContainsFunc(ix.unnamed[key.Namespace], func(a *facts.ServiceAccount) bool { return a.Chart.MayName(key.Name) })
}

// MayAssociateUnnamed reports whether an association has a name that the chart could give its ServiceAccount.
func (ix *Index) MayAssociateUnnamed(account *facts.ServiceAccount) bool {
	return slices.ContainsFunc(ix.Associations, func(a facts.Association) bool {
		return a.Namespace == account.Namespace && account.Chart.MayName(a.Name)
	})
}

// NamesakeRelease returns the one unbound ServiceAccount that a release of the key's name makes in another namespace.
func (ix *Index) NamesakeRelease(key facts.Key) facts.Key {
	var found []facts.Key
	for _, accounts := range ix.unnamed {
		if !ix.affordsComparing(len(accounts)) {
			return facts.Key{}
		}
		for _, a := range accounts {
			isNamesake := key.Name == a.Chart.Release || key.Name == a.Chart.Release+"-"+a.Chart.Name
			if isNamesake && a.Annotations[facts.RoleAnnotation] == "" && !ix.MayAssociateUnnamed(a) {
				found = append(found, a.Key)
			}
		}
	}
	if len(found) != 1 {
		return facts.Key{}
	}
	return found[0]
}
