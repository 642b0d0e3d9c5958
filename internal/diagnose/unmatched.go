package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// matchAssociations finds, for each association whose ServiceAccount is not in
// the input, the unbound one that it may have been meant for.
func matchAssociations(ix *Index, subjects, all []*ServiceAccountUsers) {
	var unbound map[facts.Key]bool
	for _, s := range subjects {
		if s.association == nil || s.ServiceAccount != nil || len(s.Pods)+len(s.unread) > 0 {
			continue
		}
		if unbound == nil {
			unbound = map[facts.Key]bool{}
			for _, other := range all {
				if !other.IsBound() && other.Key.Name != "default" && other.Key.Namespace != "" {
					unbound[other.Key] = true
				}
			}
		}
		s.MeantFor = ix.namesakeAmong(s.Key, unbound)
	}
}

func unmatchedAssociation(s *ServiceAccountUsers) Finding {
	return Finding{
		Check:    BindingUnmatched,
		Message:  fmt.Sprintf("the association is for %s, which was not found, while %s has no role", s.Key, s.MeantFor),
		Expected: Labelled("input has", s.MeantFor.String()),
		Found:    Labelled("association names", s.Key.String()),
		RoleARN:  s.association.RoleARN,
		Origin:   s.association.Origin,
		Help:     "correct the association's namespace or service account",
	}
}

// namesakeAmong returns the one ServiceAccount of the same name elsewhere, or one of a similar name beside it.
func (ix *Index) namesakeAmong(key facts.Key, others map[facts.Key]bool) facts.Key {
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
	if namespace, found := Similar(key.Namespace, slices.Collect(maps.Keys(namespaces))); found {
		return namespaces[namespace]
	}
	if name, found := Similar(key.Name, slices.Collect(maps.Keys(neighbours))); found {
		return neighbours[name]
	}
	return facts.Key{}
}

// idleNamesake returns a role that a plan makes, that nothing is bound to, and
// whose name or prefix is nearly the one asked for.
func (ix *Index) idleNamesake(key facts.RoleKey) *facts.Role {
	if ix.idleRoles == nil {
		ix.idleRoles = map[string]*facts.Role{}
		inUse := ix.RolesInUse()
		for i := range ix.Roles {
			role := &ix.Roles[i]
			if _, bound := inUse[role.ARN]; role.Planned && !bound {
				name, _, _ := strings.Cut(facts.KeyOfRole(role.ARN).Name, facts.AfterApply)
				ix.idleRoles[strings.TrimSuffix(name, "-")] = role
			}
		}
		delete(ix.idleRoles, "")
	}
	if role := ix.idleRoles[strings.TrimSuffix(key.Name, "-")]; role != nil || !ix.affordsComparing(len(ix.idleRoles)) {
		return role
	}
	if name, found := Similar(key.Name, slices.Collect(maps.Keys(ix.idleRoles))); found && !facts.IsUnresolved(ix.idleRoles[name].ARN) {
		return ix.idleRoles[name]
	}
	return nil
}
