package index

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// nearMissBudget bounds the names compared in one run. Near misses are a
// courtesy, and a cluster with every name wrong must not make judging quadratic.
const nearMissBudget = 200_000

func (ix *Index) affordsComparing(names int) bool {
	ix.nearMissBudget -= names
	return ix.nearMissBudget >= 0
}

// SimilarRole returns the ARN of a role of the account with a name like this one.
func (ix *Index) SimilarRole(account facts.Account, name string) string {
	if !ix.affordsComparing(len(ix.roles)) {
		return ""
	}
	var names []string
	for key := range ix.roles {
		if key.Account == account && !facts.HasPending(key.Name) {
			names = append(names, key.Name)
		}
	}
	if similar, ok := hint.Similar(name, names); ok {
		return ix.roles[facts.RoleKey{Account: account, Name: similar}].ARN
	}
	return ""
}

// SimilarServiceAccount describes a ServiceAccount that may be the one that was meant.
func (ix *Index) SimilarServiceAccount(key facts.Key) []string {
	if !ix.affordsComparing(len(ix.serviceAccounts)) {
		return nil
	}
	var names []string
	for other := range ix.serviceAccounts {
		if other.Name != "default" && (other.Namespace == key.Namespace || other.Name == key.Name) {
			names = append(names, other.String())
		}
	}
	if similar, ok := hint.Similar(key.String(), names); ok {
		return []string{"a service account with a similar name exists: " + similar}
	}
	return nil
}

// IsTypo reports whether one ServiceAccount's name looks like a typing mistake for another's.
func IsTypo(a, b facts.Key) bool { return levenshtein.ComputeDistance(a.String(), b.String()) <= 2 }

// NamesakeAmong returns the one ServiceAccount of the same name elsewhere, or one of a similar name beside it.
func (ix *Index) NamesakeAmong(key facts.Key, others map[facts.Key]bool) facts.Key {
	if !ix.affordsComparing(len(others)) {
		return facts.Key{}
	}
	neighbours, namespaces := map[string]facts.Key{}, map[string]facts.Key{}
	for other := range others {
		if other.Namespace == key.Namespace {
			neighbours[other.Name] = other
		} else if other.Name == key.Name {
			namespaces[other.Namespace] = other
		}
	}
	if len(namespaces) == 1 {
		return slices.Collect(maps.Values(namespaces))[0]
	}
	if namespace, found := hint.Similar(key.Namespace, slices.Collect(maps.Keys(namespaces))); found {
		return namespaces[namespace]
	}
	if name, found := hint.Similar(key.Name, slices.Collect(maps.Keys(neighbours))); found {
		return neighbours[name]
	}
	return facts.Key{}
}

// IdleNamesake returns a role that a plan makes, that nothing is bound to, and
// whose name or prefix is nearly the one asked for.
func (ix *Index) IdleNamesake(key facts.RoleKey) *facts.Role {
	if ix.idleRoles == nil {
		ix.idleRoles = map[string]*facts.Role{}
		inUse := ix.RolesInUse()
		for i := range ix.Roles {
			role := &ix.Roles[i]
			if _, bound := inUse[role.ARN]; role.Planned && !bound {
				name, _, _ := facts.GeneratedName(role.ARN)
				name = strings.ToLower(facts.KnownStart(name))
				ix.idleRoles[strings.TrimSuffix(name, "-")] = role
			}
		}
		delete(ix.idleRoles, "")
	}
	if role := ix.idleRoles[strings.TrimSuffix(key.Name, "-")]; role != nil || !ix.affordsComparing(len(ix.idleRoles)) {
		return role
	}
	if name, found := hint.Similar(key.Name, slices.Collect(maps.Keys(ix.idleRoles))); found && !facts.IsUnresolved(ix.idleRoles[name].ARN) && !facts.HasPending(facts.RoleName(ix.idleRoles[name].ARN)) {
		return ix.idleRoles[name]
	}
	return nil
}
