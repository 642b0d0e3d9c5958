package live

import (
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// rolesOfAccounts returns the roles that the chosen service accounts' pods may end up with.
func rolesOfAccounts(s *facts.Snapshot, chosen func(facts.Key) bool) []string {
	var arns []string
	for i := range s.ServiceAccounts {
		if account := &s.ServiceAccounts[i]; chosen(account.Key) {
			arns = append(arns, account.Annotations[facts.RoleAnnotation])
		}
	}
	for i := range s.Associations {
		if association := &s.Associations[i]; chosen(association.Key) {
			arns = append(arns, association.RoleARN, association.TargetRoleARN)
		}
	}
	// A pod keeps the role that it was started with.
	for _, pods := range [][]facts.Pod{s.Pods, s.FinishedPods} {
		for i := range pods {
			if pod := &pods[i]; chosen(facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount}) {
				arns = append(arns, rolesInVariables(&pod.Spec)...)
			}
		}
	}
	return arns
}

func rolesInVariables(spec *facts.PodSpec) []string {
	var arns []string
	for i := range spec.Containers {
		if variable, set := spec.Containers[i].Var(facts.EnvRoleARN); set {
			arns = append(arns, variable.Value)
		}
	}
	return arns
}

func addonRoles(s *facts.Snapshot) []string {
	return rolesOfAccounts(s, func(key facts.Key) bool { return len(facts.AddonNeeds(key.Name)) > 0 })
}

// deniedRoles returns the roles that the evidence shows were refused a call. Where
// AWS named no caller, they are those of the pod, or of the whole scope.
func deniedRoles(s *facts.Snapshot) []string {
	var arns []string
	unnamed := map[facts.Reference]bool{}
	for i := range s.Evidence {
		switch e := &s.Evidence[i]; {
		case e.Error != facts.AccessDenied:
		case e.Caller == "":
			unnamed[e.About()] = true
		default:
			arn, _, _ := facts.ParseSessionARN(e.Caller)
			arns = append(arns, arn)
		}
	}
	if len(unnamed) == 0 {
		return arns
	}
	if unnamed[facts.Reference{}] {
		return slices.AppendSeq(arns, maps.Keys(s.RolesInUse()))
	}
	accounts := map[facts.Key]bool{}
	for _, pod := range slices.Concat(s.Pods, s.FinishedPods) {
		if unnamed[facts.Reference{Ref: facts.Ref{Kind: facts.PodKind, Name: pod.Name}, Namespace: pod.Namespace}] {
			accounts[facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount}] = true
		}
	}
	return append(arns, rolesOfAccounts(s, func(key facts.Key) bool { return accounts[key] })...)
}

// ReadPoliciesInQuestion adds the policies that the judges need for what has joined
// the facts since they were collected: evidence of denials, and the bindings in files.
func (r *Result) ReadPoliciesInQuestion() {
	if r.Account == nil {
		return
	}
	arns := append(deniedRoles(r.Snapshot), addonRoles(r.Snapshot)...)
	r.ReadPolicies(append(arns, callersOf(associationHops(r.Associations))...))
}
