package index

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/sets"
)

// Narrow keeps what the targets name.
func (ix *Index) Narrow(all []*ServiceAccountUsers, scope Scope) ([]*ServiceAccountUsers, error) {
	if len(scope.Targets) == 0 {
		return all, nil
	}
	matched := map[facts.Ref]bool{}
	var kept []*ServiceAccountUsers
	for _, s := range all {
		whole := false
		for _, target := range scope.Targets {
			isAccount := target == facts.Ref{Kind: facts.ServiceAccountKind, Name: s.Key.Name} && !s.Missing
			if isAccount || target.Kind == facts.RoleKind && s.usesRole(target) {
				whole, matched[target], s.IsTarget = true, true, s.IsTarget || isAccount
			}
		}
		s.Pods = slices.DeleteFunc(s.Pods, func(r PodOrTemplate) bool {
			keep := whole
			for _, target := range scope.Targets {
				if r.isNamedBy(target) {
					keep, matched[target], s.IsTarget = true, true, true
				}
			}
			return !keep
		})
		if !whole {
			s.Unread = nil
		}
		if whole || len(s.Pods) > 0 {
			kept = append(kept, s)
		}
	}
	// Where the cluster could not be read, a target that was not seen may well exist.
	if ix.Incomplete() {
		return kept, nil
	}
	for _, target := range scope.Targets {
		if !matched[target] && (target.Kind != facts.RoleKind || len(ix.RolesNamed(target)) == 0) {
			return nil, ix.noSuchTarget(target, scope.Namespace)
		}
	}
	return kept, nil
}

// NamesRole reports whether a role target, a name or an ARN, means the role at arn.
func NamesRole(target facts.Ref, arn string) bool {
	if facts.IsRoleARN(target.Name) {
		return facts.KeyOfRole(target.Name) == facts.KeyOfRole(arn)
	}
	return strings.EqualFold(target.Name, facts.RoleName(arn))
}

// RolesNamed returns the roles that a target means.
func (ix *Index) RolesNamed(target facts.Ref) []*facts.Role {
	var roles []*facts.Role
	for i := range ix.Roles {
		if NamesRole(target, ix.Roles[i].ARN) {
			roles = append(roles, &ix.Roles[i])
		}
	}
	return roles
}

func (s *ServiceAccountUsers) usesRole(role facts.Ref) bool {
	if a := s.Association; NamesRole(role, s.AnnotatedRole()) || a != nil && (NamesRole(role, a.RoleARN) || NamesRole(role, a.TargetRoleARN)) {
		return true
	}
	return slices.ContainsFunc(s.Pods, func(r PodOrTemplate) bool {
		return slices.ContainsFunc(r.Spec().Containers, func(c facts.Container) bool {
			v, _ := c.Var(facts.EnvRoleARN)
			return NamesRole(role, v.Value)
		})
	})
}

func (ix *Index) noSuchTarget(target facts.Ref, namespace string) error {
	var names, elsewhere []string
	consider := func(key facts.Key) {
		if key.Name == target.Name {
			elsewhere = append(elsewhere, key.Namespace)
		}
		names = append(names, key.Name)
	}
	switch target.Kind {
	case facts.RoleKind:
		return ix.NoSuchRole(target)
	case facts.ServiceAccountKind:
		for key := range ix.serviceAccounts {
			consider(key)
		}
	case facts.PodKind:
		for i := range ix.Pods {
			consider(ix.Pods[i].Key)
		}
	}
	var hints []string
	for key, workload := range ix.workloads {
		if key.ref.Kind == target.Kind {
			consider(workload.Key)
		} else if key.ref.Name == target.Name {
			hints = append(hints, key.ref.Kubectl()+" exists")
		}
	}
	if len(elsewhere) > 0 {
		hints = append(hints, "it exists in namespace "+strings.Join(sets.Sorted(elsewhere), ", "))
	} else if similar, ok := hint.Similar(target.Name, names); ok {
		hints = append(hints, "one with a similar name exists: "+facts.Ref{Kind: target.Kind, Name: similar}.Kubectl())
	}
	what := "no " + target.Kubectl()
	if target.Kind == facts.PodKind {
		what = "no running " + target.Kubectl()
	}
	if namespace != "" {
		what += " in namespace " + namespace
	}
	if len(hints) == 0 {
		hints = []string{"check the name and -n, or run `irsactl doctor` with no target to see everything"}
	}
	return hint.With(fmt.Errorf("%s", what), sets.Sorted(hints)...)
}

// NoSuchRole is the error for a role target that was not found.
func (ix *Index) NoSuchRole(target facts.Ref) error {
	account := cmp.Or(facts.AccountOf(target.Name), ix.Cluster.Account)
	record, complete := ix.Covers(facts.Scope{Kind: facts.KindRoles, Account: account, Name: strings.ToLower(facts.RoleName(target.Name))})
	if !complete {
		return fmt.Errorf("cannot find role %s: %s", target.Name, record.Gap)
	}
	err := fmt.Errorf("no role %s in account %s", facts.RoleName(target.Name), account.ID())
	if similar := ix.SimilarRole(account, facts.RoleName(target.Name)); similar != "" {
		return hint.With(err, "a role with a similar name exists: "+similar)
	}
	return err
}
