package merge

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// resolveTentative drops what eksctl makes only if it is missing, where the input shows that it is not.
func resolveTentative(s, layer *facts.Snapshot) {
	// unneeded are the roles that are not made after all.
	unneeded := map[string]bool{}
	resolveTentativeAccounts(s, layer, unneeded)
	for _, association := range dropExisting(&layer.Associations, s.Associations, associationRules, func(a *facts.Association) bool { return a.Tentative }) {
		unneeded[association.RoleARN] = hasGeneratedName(association.RoleARN)
	}
	for _, addon := range dropExisting(&layer.Addons, s.Addons, addonRules, func(a *facts.Addon) bool { return a.Tentative }) {
		unneeded[addon.RoleARN] = unneeded[addon.RoleARN] || hasGeneratedName(addon.RoleARN) && !layer.RolesInUse()[addon.RoleARN]
	}
	for _, role := range dropExisting(&layer.Roles, s.Roles, roleRules, func(r *facts.Role) bool { return r.Tentative }) {
		unneeded[role.ARN] = true
	}
	dropExisting(&layer.Providers, s.Providers, providerRules, func(p *facts.Provider) bool { return p.Tentative })
	layer.Roles = slices.DeleteFunc(layer.Roles, func(r facts.Role) bool { return r.Tentative && unneeded[r.ARN] })
	layer.RolePolicies = slices.DeleteFunc(layer.RolePolicies, func(p facts.RolePolicies) bool { return unneeded[p.RoleARN] })
}

func hasGeneratedName(roleARN string) bool {
	_, _, generated := facts.GeneratedName(roleARN)
	return generated
}

// dropExisting takes out, and returns, the tentative objects that have a namesake in or below their layer.
func dropExisting[T any](layer *[]T, below []T, r rules[T], isTentative func(*T) bool) (dropped []T) {
	if !slices.ContainsFunc(*layer, func(item T) bool { return isTentative(&item) }) {
		return nil
	}
	exists := map[string]bool{}
	for _, item := range slices.Concat(below, *layer) {
		if !isTentative(&item) {
			exists[r.name(&item)] = true
		}
	}
	*layer = slices.DeleteFunc(*layer, func(item T) bool {
		goes := isTentative(&item) && exists[r.name(&item)]
		if goes {
			dropped = append(dropped, item)
		}
		return goes
	})
	return dropped
}

// resolveTentativeAccounts keeps a ServiceAccount's own role if that may be the very one that eksctl made.
// Otherwise eksctl adds its annotations to those that are there.
func resolveTentativeAccounts(s, layer *facts.Snapshot, unneeded map[string]bool) {
	if !slices.ContainsFunc(layer.ServiceAccounts, func(a facts.ServiceAccount) bool { return a.Tentative }) {
		return
	}
	others, isBeside := map[facts.Key]facts.ServiceAccount{}, map[facts.Key]bool{}
	for i, account := range slices.Concat(s.ServiceAccounts, layer.ServiceAccounts) {
		if !account.Tentative {
			others[account.Key], isBeside[account.Key] = account, i >= len(s.ServiceAccounts)
		}
	}
	var kept []facts.ServiceAccount
	for _, account := range layer.ServiceAccounts {
		other, exists := others[account.Key]
		role, otherRole := account.Annotations[facts.RoleAnnotation], other.Annotations[facts.RoleAnnotation]
		mayBeSame := hasGeneratedName(role) || facts.HasPending(role) && facts.RoleName(role) == facts.RoleName(otherRole)
		switch {
		case !account.Tentative || !exists:
		case len(account.Annotations) == 0:
			continue
		case otherRole != "" && mayBeSame:
			unneeded[role] = hasGeneratedName(role)
			continue
		default:
			// Two files that name different roles stay a conflict.
			account.Patch = !isBeside[account.Key] || otherRole == "" || otherRole == role
		}
		kept = append(kept, account)
	}
	layer.ServiceAccounts = kept
}
