package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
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
	// unread are the objects that run as it or take its token, and that irsactl does not read.
	unread []*facts.Unread
	// meant is the unbound ServiceAccount that its association may have been meant for.
	meant facts.Key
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
		r.workload != nil && target == facts.Ref{Kind: r.workload.Kind, Name: r.workload.Name} ||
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
		if scope.includes(key.Namespace, key.Name) && !facts.IsUnresolved(key.String()) {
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
		r := f.runOf(pod)
		running[use{objectKey{pod.Namespace, r.owner}, pod.Spec.ServiceAccount}] = true
		if r.workload != nil {
			running[use{objectKey{pod.Namespace, r.workload.Owner}, pod.Spec.ServiceAccount}] = true
		}
		s := of(facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount})
		s.runs = append(s.runs, r)
	}
	for key, workload := range f.workloads {
		// An idle ReplicaSet with an owner is an old revision of something else.
		over := workload.Finished || workload.Kind == facts.ReplicaSet && workload.Owner != facts.Ref{}
		// A manifest may differ from what its running pods were made from.
		shown := running[use{key, workload.Template.ServiceAccount}] && !workload.Proposed
		if scope.includes(key.namespace, workload.Template.ServiceAccount) && !shown && (!over || slices.Contains(scope.Targets, key.ref)) {
			s := of(facts.Key{Namespace: key.namespace, Name: workload.Template.ServiceAccount})
			s.runs = append(s.runs, run{owner: key.ref, workload: workload})
		}
	}
	for i := range f.Unread {
		unread := &f.Unread[i]
		for _, key := range f.usersOf(unread) {
			// Its running pods speak for an object that is in the cluster, as they do for a Deployment.
			shown := unread.Applied && running[use{objectKey{unread.Namespace, unread.Object}, key.Name}]
			if !shown && scope.includes(key.Namespace, key.Name) {
				s := of(key)
				s.unread = append(s.unread, unread)
			}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *subject) int {
		return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
}

// runOf finds a pod's true owner, and the template that it was made from.
func (f *Facts) runOf(pod *facts.Pod) run {
	r := run{pod: pod, owner: cmp.Or(pod.Owner, facts.Ref{Kind: facts.PodKind, Name: pod.Name})}
	// A ReplicaSet that is among the facts belongs to no Deployment, whatever its name suggests.
	replicaSet := r.owner
	if pod.ReplicaSet != "" {
		replicaSet = facts.Ref{Kind: facts.ReplicaSet, Name: pod.ReplicaSet}
	}
	if replicaSet.Kind == facts.ReplicaSet {
		if r.workload = f.Workload(pod.Namespace, replicaSet); r.workload != nil {
			r.owner = cmp.Or(r.workload.Owner, replicaSet)
			return r
		}
	}
	// A Deployment's pod whose labels were left out is still known by the name of its ReplicaSet.
	if hyphen := strings.LastIndex(r.owner.Name, "-"); hyphen > 0 && r.owner.Kind == facts.ReplicaSet {
		if deployment := (facts.Ref{Kind: facts.Deployment, Name: r.owner.Name[:hyphen]}); f.Workload(pod.Namespace, deployment) != nil {
			r.owner = deployment
		}
	}
	r.workload = f.Workload(pod.Namespace, r.owner)
	return r
}

// OwnerOf returns a pod's workload, or the pod itself.
func (f *Facts) OwnerOf(pod *facts.Pod) facts.Ref { return f.runOf(pod).owner }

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
