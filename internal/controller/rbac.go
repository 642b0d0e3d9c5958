package controller

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// rights is what RBAC says about minting one ServiceAccount's token.
type rights struct {
	granted bool
	// bound is whether any binding names the controller itself.
	bound bool
	// roleUnseen and aggregated mark a binding whose role could grant it after all.
	roleUnseen, aggregated bool
}

type roleKey struct {
	kind string
	facts.Key
}

func (j *judge) indexRBAC() {
	j.bindings, j.tokenRoles = map[string][]*facts.RoleBinding{}, map[roleKey]*facts.TokenRole{}
	for i := range j.ix.RoleBindings {
		binding := &j.ix.RoleBindings[i]
		for _, subject := range binding.Subjects {
			j.bindings[subject] = append(j.bindings[subject], binding)
		}
	}
	for i := range j.ix.TokenRoles {
		role := &j.ix.TokenRoles[i]
		j.tokenRoles[roleKey{role.Kind, role.Key}] = role
	}
}

func (j *judge) addRights(found *rights, controller, serviceAccount facts.Key) {
	if j.bindings == nil {
		j.indexRBAC()
	}
	found.bound = found.bound || len(j.bindings[controller.Subject()]) > 0
	for _, subject := range []string{controller.Subject(), "system:serviceaccounts:" + controller.Namespace, "system:serviceaccounts", "system:authenticated"} {
		for _, binding := range j.bindings[subject] {
			if binding.Kind == "RoleBinding" && binding.Namespace != serviceAccount.Namespace {
				continue
			}
			key := roleKey{binding.Role.Kind, facts.Key{Name: binding.Role.Name}}
			if key.kind == "Role" {
				key.Namespace = binding.Namespace
			}
			switch role := j.tokenRoles[key]; {
			case role == nil:
				found.roleUnseen = true
			case role.MintsAny || slices.Contains(role.Mints, serviceAccount.Name):
				found.granted = true
			case role.Aggregated:
				found.aggregated = true
			}
		}
	}
}
