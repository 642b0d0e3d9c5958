// Package addons has what every format that declares an EKS add-on needs.
package addons

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// AccountsUnknown is why an add-on that is not well known is left unjudged.
const AccountsUnknown = "it has a role, and the names of its service accounts are not known"

// AddMisnamed records that an association's ServiceAccount does not exist, if its name is
// nearly that of one which the add-on is known to run as, and which is left without.
func AddMisnamed(addon *facts.Addon, associations []facts.Association, into *facts.Snapshot) {
	known := addon.ServiceAccounts()
	for _, own := range known {
		if slices.ContainsFunc(associations, func(a facts.Association) bool { return a.Key == own }) {
			continue
		}
		for _, association := range associations {
			if _, isNear := hint.Similar(association.Name, []string{own.Name}); isNear && !slices.Contains(known, association.Key) {
				into.ServiceAccounts = append(into.ServiceAccounts, facts.ServiceAccount{
					Key: own, GeneratedBy: facts.Ref{Kind: facts.AddonKind, Name: addon.Name}, Origin: addon.Origin,
				})
				into.Coverage = append(into.Coverage, facts.Coverage{
					Kind: facts.KindServiceAccounts, Namespace: association.Namespace, Name: association.Name, Origin: addon.Origin,
				})
				break
			}
		}
	}
}
