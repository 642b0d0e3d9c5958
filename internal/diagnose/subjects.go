package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// Scope narrows a diagnosis. Its zero value is the whole snapshot.
type Scope struct {
	Namespace string
	Targets   []facts.Ref
	// Also are ServiceAccounts of other namespaces that are judged too.
	Also map[facts.Key]bool
}

func (s Scope) includes(namespace, account string) bool {
	return s.Namespace == "" || s.Namespace == namespace || s.Also[facts.Key{Namespace: namespace, Name: account}]
}

// Worsened returns the ServiceAccounts that fare worse after a change than before it.
func Worsened(before, after *Facts) map[facts.Key]bool {
	verdicts, worsened := map[facts.Key]Verdict{}, map[facts.Key]bool{}
	for i, f := range []*Facts{before, after} {
		// The only error is that there is nothing to examine.
		report, _ := f.Diagnose(Scope{})
		for _, identity := range cmp.Or(report, &Report{}).Identities {
			if was := cmp.Or(verdicts[identity.Key()], OK); i == 0 {
				verdicts[identity.Key()] = identity.Verdict
			} else if Worse(was, identity.Verdict) != was {
				worsened[identity.Key()] = true
			}
		}
	}
	return worsened
}

// subject is a ServiceAccount with everything that runs as it.
type subject struct {
	key facts.Key
	// account is nil when the ServiceAccount is missing, or was not seen.
	account     *facts.ServiceAccount
	missing     bool
	association *facts.Association
	runs        []run
	// named is whether a target asks about it.
	named bool
}

func (s *subject) annotations() map[string]string {
	if s.account == nil {
		return nil
	}
	return s.account.Annotations
}

func (s *subject) annotatedRole() string { return s.annotations()[facts.RoleAnnotation] }

func (s *subject) bound() bool { return s.association != nil || s.annotatedRole() != "" }

// run is a running pod or, where pod is nil, the one that workload would create.
type run struct {
	owner facts.Ref
	pod   *facts.Pod
	// workload is nil when the pod's owner was not seen.
	workload *facts.Workload
}

func (r run) spec() *facts.PodSpec {
	if r.pod != nil {
		return &r.pod.Spec
	}
	return &r.workload.Template
}

// origin is the place to edit: the workload, when there is one.
func (r run) origin() facts.Origin {
	switch {
	case r.workload != nil:
		return r.workload.Origin
	case r.pod != nil:
		return r.pod.Origin
	}
	return facts.Origin{}
}

func (r run) isNamedBy(target facts.Ref) bool {
	return r.owner == target || r.workload != nil && r.workload.Owner == target ||
		r.pod != nil && target == facts.Ref{Kind: facts.PodKind, Name: r.pod.Name}
}

// subjects returns every ServiceAccount that exists or is named in a namespace,
// or in all of them, in order.
func (f *Facts) subjects(scope Scope) []*subject {
	all := map[facts.Key]*subject{}
	of := func(key facts.Key) *subject {
		if all[key] == nil {
			all[key] = f.subject(key)
		}
		return all[key]
	}
	for key := range f.accounts {
		if scope.includes(key.Namespace, key.Name) {
			of(key)
		}
	}
	for key := range f.associations {
		if scope.includes(key.Namespace, key.Name) && !isAfterApply(key.String()) {
			of(key)
		}
	}
	type use struct {
		owner   objectKey
		account string
	}
	running := map[use]bool{}
	for i := range f.Pods {
		pod := &f.Pods[i]
		if pod.Terminating && !slices.Contains(scope.Targets, facts.Ref{Kind: facts.PodKind, Name: pod.Name}) || !scope.includes(pod.Namespace, pod.Spec.ServiceAccount) {
			continue
		}
		r := run{owner: f.OwnerOf(pod), pod: pod}
		running[use{objectKey{pod.Namespace, r.owner}, pod.Spec.ServiceAccount}] = true
		if r.workload = f.workloads[objectKey{pod.Namespace, r.owner}]; r.workload != nil {
			running[use{objectKey{pod.Namespace, r.workload.Owner}, pod.Spec.ServiceAccount}] = true
		}
		s := of(facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount})
		s.runs = append(s.runs, r)
	}
	for key, workload := range f.workloads {
		// An idle ReplicaSet with an owner is an old revision of something else.
		over := workload.Finished || workload.Kind == facts.ReplicaSet && workload.Owner != facts.Ref{}
		if scope.includes(key.namespace, workload.Template.ServiceAccount) && !running[use{key, workload.Template.ServiceAccount}] && (!over || slices.Contains(scope.Targets, key.ref)) {
			s := of(facts.Key{Namespace: key.namespace, Name: workload.Template.ServiceAccount})
			s.runs = append(s.runs, run{owner: key.ref, workload: workload})
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *subject) int {
		return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
}

// OwnerOf returns a pod's workload, or the pod itself. A Deployment's pod whose
// labels were left out is still known by the name of its ReplicaSet.
func (f *Facts) OwnerOf(pod *facts.Pod) facts.Ref {
	if hyphen := strings.LastIndex(pod.Owner.Name, "-"); hyphen > 0 && pod.Owner.Kind == facts.ReplicaSet && f.workloads[objectKey{pod.Namespace, pod.Owner}] == nil {
		if deployment := (facts.Ref{Kind: facts.Deployment, Name: pod.Owner.Name[:hyphen]}); f.workloads[objectKey{pod.Namespace, deployment}] != nil {
			return deployment
		}
	}
	return cmp.Or(pod.Owner, facts.Ref{Kind: facts.PodKind, Name: pod.Name})
}

func (f *Facts) subject(key facts.Key) *subject {
	s := &subject{key: key, account: f.accounts[key], association: f.associations[key]}
	if s.account != nil || key.Namespace == "" {
		return s
	}
	_, s.missing = f.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
	// Kubernetes gives every namespace a default ServiceAccount, a moment after it is made.
	if s.missing && key.Name == "default" {
		s.account, s.missing = &facts.ServiceAccount{Key: key}, false
	}
	return s
}

func compareRuns(a, b run) int {
	name := func(r run) string {
		if r.pod == nil {
			return ""
		}
		return r.pod.Name
	}
	return cmp.Or(cmp.Compare(a.owner.Kind, b.owner.Kind), cmp.Compare(a.owner.Name, b.owner.Name), cmp.Compare(name(a), name(b)))
}

// narrow keeps what the targets name.
func (f *Facts) narrow(all []*subject, scope Scope) ([]*subject, error) {
	if len(scope.Targets) == 0 {
		return all, nil
	}
	matched := map[facts.Ref]bool{}
	var kept []*subject
	for _, s := range all {
		whole := false
		for _, target := range scope.Targets {
			isAccount := target == facts.Ref{Kind: facts.ServiceAccountKind, Name: s.key.Name} && !s.missing
			if isAccount || target.Kind == facts.RoleKind && s.uses(target) {
				whole, matched[target], s.named = true, true, s.named || isAccount
			}
		}
		s.runs = slices.DeleteFunc(s.runs, func(r run) bool {
			keep := whole
			for _, target := range scope.Targets {
				if r.isNamedBy(target) {
					keep, matched[target], s.named = true, true, true
				}
			}
			return !keep
		})
		if whole || len(s.runs) > 0 {
			kept = append(kept, s)
		}
	}
	// Where the cluster could not be read, a target that was not seen may well exist.
	if f.Incomplete() {
		return kept, nil
	}
	for _, target := range scope.Targets {
		if !matched[target] && (target.Kind != facts.RoleKind || len(f.RolesNamed(target)) == 0) {
			return nil, f.noSuchTarget(target, scope.Namespace)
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
func (f *Facts) RolesNamed(target facts.Ref) []*facts.Role {
	var roles []*facts.Role
	for i := range f.Roles {
		if NamesRole(target, f.Roles[i].ARN) {
			roles = append(roles, &f.Roles[i])
		}
	}
	return roles
}

func (s *subject) uses(role facts.Ref) bool {
	if a := s.association; NamesRole(role, s.annotatedRole()) || a != nil && (NamesRole(role, a.RoleARN) || NamesRole(role, a.TargetRoleARN)) {
		return true
	}
	return slices.ContainsFunc(s.runs, func(r run) bool {
		return slices.ContainsFunc(r.spec().Containers, func(c facts.Container) bool {
			v, _ := c.Var(facts.EnvRoleARN)
			return NamesRole(role, v.Value)
		})
	})
}

func (f *Facts) noSuchTarget(target facts.Ref, namespace string) error {
	var names, elsewhere []string
	consider := func(key facts.Key) {
		if key.Name == target.Name {
			elsewhere = append(elsewhere, key.Namespace)
		}
		names = append(names, key.Name)
	}
	switch target.Kind {
	case facts.RoleKind:
		return f.NoSuchRole(target)
	case facts.ServiceAccountKind:
		for key := range f.accounts {
			consider(key)
		}
	case facts.PodKind:
		for i := range f.Pods {
			consider(f.Pods[i].Key)
		}
	}
	var hints []string
	for key, workload := range f.workloads {
		if key.ref.Kind == target.Kind {
			consider(workload.Key)
		} else if key.ref.Name == target.Name {
			hints = append(hints, key.ref.Kubectl()+" exists")
		}
	}
	if len(elsewhere) > 0 {
		hints = append(hints, "it exists in namespace "+strings.Join(sortedSet(elsewhere), ", "))
	} else if similar, ok := Similar(target.Name, names); ok {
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
	return hint.With(fmt.Errorf("%s", what), sortedSet(hints)...)
}

// NoSuchRole is the error for a role target that was not found.
func (f *Facts) NoSuchRole(target facts.Ref) error {
	account := cmp.Or(facts.AccountOf(target.Name), f.Cluster.Account)
	record, complete := f.Covers(facts.Scope{Kind: facts.KindRoles, Account: account, Name: strings.ToLower(facts.RoleName(target.Name))})
	if !complete {
		return fmt.Errorf("cannot find role %s: %s", target.Name, record.Gap)
	}
	err := fmt.Errorf("no role %s in account %s", facts.RoleName(target.Name), account.ID())
	if similar := f.similarRole(account, facts.RoleName(target.Name)); similar != "" {
		return hint.With(err, "a role with a similar name exists: "+similar)
	}
	return err
}
