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
func (f *Facts) matchAssociations(subjects, all []*subject) {
	var unbound map[facts.Key]bool
	for _, s := range subjects {
		if s.association == nil || s.account != nil || len(s.runs)+len(s.unread) > 0 {
			continue
		}
		if unbound == nil {
			unbound = map[facts.Key]bool{}
			for _, other := range all {
				if !other.bound() && other.key.Name != "default" && other.key.Namespace != "" {
					unbound[other.key] = true
				}
			}
		}
		s.meant = f.namesakeAmong(s.key, unbound)
	}
}

func unmatchedAssociation(s *subject) Finding {
	return Finding{
		Check:    BindingUnmatched,
		Message:  fmt.Sprintf("the association is for %s, which was not found, while %s has no role", s.key, s.meant),
		Expected: Side{"input has", s.meant.String()},
		Found:    Side{"association names", s.key.String()},
		RoleARN:  s.association.RoleARN,
		Origin:   s.association.Origin,
		Help:     "correct the association's namespace or service account",
	}
}

// namesakeAmong returns the one ServiceAccount of the same name elsewhere, or one of a similar name beside it.
func (f *Facts) namesakeAmong(key facts.Key, others map[facts.Key]bool) facts.Key {
	if !f.affordsComparing(len(others)) {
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
func (f *Facts) idleNamesake(key facts.RoleKey) *facts.Role {
	if f.idleRoles == nil {
		f.idleRoles = map[string]*facts.Role{}
		inUse := f.RolesInUse()
		for i := range f.Roles {
			role := &f.Roles[i]
			if _, bound := inUse[role.ARN]; role.Planned && !bound {
				name, _, _ := strings.Cut(facts.KeyOfRole(role.ARN).Name, facts.AfterApply)
				f.idleRoles[strings.TrimSuffix(name, "-")] = role
			}
		}
		delete(f.idleRoles, "")
	}
	if role := f.idleRoles[strings.TrimSuffix(key.Name, "-")]; role != nil || !f.affordsComparing(len(f.idleRoles)) {
		return role
	}
	if name, found := Similar(key.Name, slices.Collect(maps.Keys(f.idleRoles))); found && !facts.IsUnresolved(f.idleRoles[name].ARN) {
		return f.idleRoles[name]
	}
	return nil
}

func (w *walk) unmatchedRole(link, arn string, meant *facts.Role, proven bool) {
	planned, _, generated := strings.Cut(meant.ARN, facts.AfterApply)
	finding := Finding{
		Check:    BindingUnmatched,
		Message:  fmt.Sprintf("%s names role %s, which was not found, while nothing is bound to %s", w.subject.key, facts.RoleName(arn), roleLabel(meant)),
		Expected: Side{"plan makes", planned},
		Found:    Side{"binding names", arn},
		RoleARN:  arn,
		Origin:   w.bindingOrigin(),
		Related:  meant.Origin,
		Help:     "bind the role that the plan makes, or add the other one to the input",
	}
	if generated && !facts.IsUnresolved(meant.ARN[:strings.LastIndex(meant.ARN, "/")]) {
		finding.Expected.Value += "…"
		finding.Notes = []string{"the plan gives the role this name only as a prefix, and adds a random suffix"}
		finding.Help = "give the role a fixed name, or take the ARN from Terraform's output"
	} else if generated {
		finding.Expected.Value = meant.ARN
	}
	if proven {
		w.breaks(link, finding)
	} else {
		w.warns(link, finding)
	}
}
