package snapshot

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// pruneRBAC keeps the bindings that concern a controller's ServiceAccount, with no other subject, and their roles.
func pruneRBAC(s *facts.Snapshot) {
	subjects := map[string]bool{}
	for namespace, spec := range podSpecs(s) {
		if spec.Controller != nil {
			account := facts.Key{Namespace: namespace, Name: spec.ServiceAccount}
			groups := []string{"system:serviceaccounts:" + namespace, "system:serviceaccounts", "system:authenticated"}
			for _, subject := range append(groups, account.Subject()) {
				subjects[subject] = true
			}
		}
	}
	type roleKey struct {
		facts.Key
		kind string
	}
	bound := map[roleKey]bool{}
	var kept []facts.RoleBinding
	for _, binding := range s.RoleBindings {
		binding.Subjects = slices.DeleteFunc(slices.Clone(binding.Subjects), func(subject string) bool { return !subjects[subject] })
		if len(binding.Subjects) == 0 {
			continue
		}
		kept = append(kept, binding)
		role := roleKey{facts.Key{Namespace: binding.Namespace, Name: binding.Role.Name}, binding.Role.Kind}
		if role.kind == "ClusterRole" {
			role.Namespace = ""
		}
		bound[role] = true
	}
	s.RoleBindings = kept
	s.TokenRoles = slices.DeleteFunc(s.TokenRoles, func(r facts.TokenRole) bool { return !bound[roleKey{r.Key, r.Kind}] })
	// Else a controller that a later manifest adds would seem to have no rights.
	if len(subjects) == 0 {
		s.Coverage = slices.DeleteFunc(s.Coverage, func(c facts.Coverage) bool { return c.Kind == facts.KindRBAC && c.Gap == "" })
	}
}

// maskExternalIDs masks them in resources, as they are masked in trust policies.
func maskExternalIDs(s *facts.Snapshot) {
	mask := func(hop *facts.Hop) {
		if hop.ExternalID != "" {
			hop.ExternalID = secret.Mask
		}
	}
	for i := range s.Resources {
		for j := range s.Resources[i].Requests {
			request := &s.Resources[i].Requests[j]
			mask(&request.Role)
			for k := range request.Hops {
				mask(&request.Hops[k])
			}
		}
	}
}
