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

// ServiceAccountUsers is a ServiceAccount with everything that runs as it.
type ServiceAccountUsers struct {
	Key facts.Key
	// ServiceAccount is nil when the ServiceAccount is missing, or was not seen.
	ServiceAccount *facts.ServiceAccount
	missing        bool
	association    *facts.Association
	Pods           []PodOrTemplate
	// IsTarget is whether a target asks about it.
	IsTarget bool
	// unread are the objects that run as it or take its token, and that irsactl does not read.
	unread []*facts.Unread
	// MeantFor is the unbound ServiceAccount that its association may have been meant for.
	MeantFor facts.Key
}

func (s *ServiceAccountUsers) annotations() map[string]string {
	if s.ServiceAccount == nil {
		return nil
	}
	return s.ServiceAccount.Annotations
}

func (s *ServiceAccountUsers) annotatedRole() string { return s.annotations()[facts.RoleAnnotation] }

func (s *ServiceAccountUsers) IsBound() bool { return s.association != nil || s.annotatedRole() != "" }

// PodOrTemplate is a running pod or, where pod is nil, the one that workload would create.
type PodOrTemplate struct {
	owner facts.Ref
	pod   *facts.Pod
	// workload is nil when the pod's owner was not seen.
	workload *facts.Workload
}

func (r PodOrTemplate) spec() *facts.PodSpec {
	if r.pod != nil {
		return &r.pod.Spec
	}
	return &r.workload.Template
}

// origin is the place to edit: the workload, when there is one.
func (r PodOrTemplate) origin() facts.Origin {
	switch {
	case r.workload != nil:
		return r.workload.Origin
	case r.pod != nil:
		return r.pod.Origin
	}
	return facts.Origin{}
}

func (r PodOrTemplate) isNamedBy(target facts.Ref) bool {
	return r.owner == target || r.workload != nil && r.workload.Owner == target ||
		r.workload != nil && target == facts.Ref{Kind: r.workload.Kind, Name: r.workload.Name} ||
		r.pod != nil && target == facts.Ref{Kind: facts.PodKind, Name: r.pod.Name}
}

// ServiceAccountUsers returns every ServiceAccount that exists or is named in a namespace,
// or in all of them, in order.
func (ix *Index) ServiceAccountUsers(scope Scope) []*ServiceAccountUsers {
	all := map[facts.Key]*ServiceAccountUsers{}
	of := func(key facts.Key) *ServiceAccountUsers {
		if all[key] == nil {
			all[key] = ix.UsersOf(key)
		}
		return all[key]
	}
	for key := range ix.serviceAccounts {
		if scope.includes(key.Namespace, key.Name) {
			of(key)
		}
	}
	for key := range ix.associations {
		if scope.includes(key.Namespace, key.Name) && !facts.IsUnresolved(key.String()) {
			of(key)
		}
	}
	type use struct {
		owner   objectKey
		account string
	}
	running := map[use]bool{}
	for i := range ix.Pods {
		pod := &ix.Pods[i]
		if pod.Terminating && !slices.Contains(scope.Targets, facts.Ref{Kind: facts.PodKind, Name: pod.Name}) || !scope.includes(pod.Namespace, pod.Spec.ServiceAccount) {
			continue
		}
		r := ix.PodOf(pod)
		running[use{objectKey{pod.Namespace, r.owner}, pod.Spec.ServiceAccount}] = true
		if r.workload != nil {
			running[use{objectKey{pod.Namespace, r.workload.Owner}, pod.Spec.ServiceAccount}] = true
		}
		s := of(facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount})
		s.Pods = append(s.Pods, r)
	}
	for key, workload := range ix.workloads {
		// An idle ReplicaSet with an owner is an old revision of something else.
		over := workload.Finished || workload.Kind == facts.ReplicaSet && workload.Owner != facts.Ref{}
		// A manifest may differ from what its running pods were made from.
		shown := running[use{key, workload.Template.ServiceAccount}] && !workload.Proposed
		if scope.includes(key.namespace, workload.Template.ServiceAccount) && !shown && (!over || slices.Contains(scope.Targets, key.ref)) {
			s := of(facts.Key{Namespace: key.namespace, Name: workload.Template.ServiceAccount})
			s.Pods = append(s.Pods, PodOrTemplate{owner: key.ref, workload: workload})
		}
	}
	for i := range ix.Unread {
		unread := &ix.Unread[i]
		for _, key := range ix.usersOf(unread) {
			// Its running pods speak for an object that is in the cluster, as they do for a Deployment.
			shown := unread.Applied && running[use{objectKey{unread.Namespace, unread.Object}, key.Name}]
			if !shown && scope.includes(key.Namespace, key.Name) {
				s := of(key)
				s.unread = append(s.unread, unread)
			}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *ServiceAccountUsers) int {
		return cmp.Or(cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
	})
}

// PodOf finds a pod's true owner, and the template that it was made from.
func (ix *Index) PodOf(pod *facts.Pod) PodOrTemplate {
	r := PodOrTemplate{pod: pod, owner: cmp.Or(pod.Owner, facts.Ref{Kind: facts.PodKind, Name: pod.Name})}
	// A ReplicaSet that is among the facts belongs to no Deployment, whatever its name suggests.
	replicaSet := r.owner
	if pod.ReplicaSet != "" {
		replicaSet = facts.Ref{Kind: facts.ReplicaSet, Name: pod.ReplicaSet}
	}
	if replicaSet.Kind == facts.ReplicaSet {
		if r.workload = ix.Workload(pod.Namespace, replicaSet); r.workload != nil {
			r.owner = cmp.Or(r.workload.Owner, replicaSet)
			return r
		}
	}
	// A Deployment's pod whose labels were left out is still known by the name of its ReplicaSet.
	if hyphen := strings.LastIndex(r.owner.Name, "-"); hyphen > 0 && r.owner.Kind == facts.ReplicaSet {
		if deployment := (facts.Ref{Kind: facts.Deployment, Name: r.owner.Name[:hyphen]}); ix.Workload(pod.Namespace, deployment) != nil {
			r.owner = deployment
		}
	}
	r.workload = ix.Workload(pod.Namespace, r.owner)
	return r
}

// OwnerOf returns a pod's workload, or the pod itself.
func (ix *Index) OwnerOf(pod *facts.Pod) facts.Ref { return ix.PodOf(pod).owner }

func (ix *Index) UsersOf(key facts.Key) *ServiceAccountUsers {
	s := &ServiceAccountUsers{Key: key, ServiceAccount: ix.serviceAccounts[key], association: ix.Association(key)}
	if s.ServiceAccount != nil || key.Namespace == "" {
		return s
	}
	_, s.missing = ix.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
	// Kubernetes gives every namespace a default ServiceAccount, a moment after it is made.
	if s.missing && key.Name == "default" {
		s.ServiceAccount, s.missing = &facts.ServiceAccount{Key: key}, false
	}
	return s
}

func ComparePods(a, b PodOrTemplate) int {
	name := func(r PodOrTemplate) string {
		if r.pod == nil {
			return ""
		}
		return r.pod.Name
	}
	return cmp.Or(cmp.Compare(a.owner.Kind, b.owner.Kind), cmp.Compare(a.owner.Name, b.owner.Name), cmp.Compare(name(a), name(b)))
}
