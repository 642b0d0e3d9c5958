package index

import (
	"cmp"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// AllUsersOf returns a ServiceAccount with everything that runs as it, whatever the scope. It is shared, and must not be changed.
func (ix *Index) AllUsersOf(key facts.Key) *ServiceAccountUsers {
	if ix.allUsers == nil {
		ix.allUsers = map[facts.Key]*ServiceAccountUsers{}
		for _, s := range ix.ServiceAccountUsers(Scope{}) {
			ix.allUsers[s.Key] = s
		}
	}
	if users := ix.allUsers[key]; users != nil {
		return users
	}
	return ix.UsersOf(key)
}

// Scope narrows a diagnosis. Its zero value is the whole snapshot.
type Scope struct {
	Namespace string
	Targets   []facts.Ref
	// Also are ServiceAccounts of other namespaces that are judged too.
	Also map[facts.Key]bool
}

// Includes reports whether a ServiceAccount is in scope, targets aside.
func (s Scope) Includes(namespace, account string) bool {
	return s.Namespace == "" || s.Namespace == namespace || s.Also[facts.Key{Namespace: namespace, Name: account}]
}

// ServiceAccountUsers is a ServiceAccount with everything that runs as it.
type ServiceAccountUsers struct {
	Key facts.Key
	// ServiceAccount is nil when the ServiceAccount is missing, or was not seen.
	ServiceAccount *facts.ServiceAccount
	Missing        bool
	Association    *facts.Association
	Pods           []PodOrTemplate
	// IsTarget is whether a target asks about it.
	IsTarget bool
	// Unread are the objects that run as it or take its token, and that irsactl does not read.
	Unread []*facts.Unread
	// MeantFor is the unbound ServiceAccount that its association may have been meant for.
	MeantFor facts.Key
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
		if scope.Includes(key.Namespace, key.Name) {
			of(key)
		}
	}
	for key := range ix.associations {
		if scope.Includes(key.Namespace, key.Name) && !facts.IsUnresolved(key.String()) {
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
		if pod.Terminating && !slices.Contains(scope.Targets, facts.Ref{Kind: facts.PodKind, Name: pod.Name}) || !scope.Includes(pod.Namespace, pod.Spec.ServiceAccount) {
			continue
		}
		r := ix.PodOf(pod)
		running[use{objectKey{pod.Namespace, r.Owner}, pod.Spec.ServiceAccount}] = true
		if r.Workload != nil {
			running[use{objectKey{pod.Namespace, r.Workload.Owner}, pod.Spec.ServiceAccount}] = true
		}
		s := of(facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount})
		s.Pods = append(s.Pods, r)
	}
	for key, workload := range ix.workloads {
		// An idle ReplicaSet with an owner is an old revision of something else.
		over := workload.Finished || workload.Kind == facts.ReplicaSet && workload.Owner != facts.Ref{}
		// A manifest may differ from what its running pods were made from.
		shown := running[use{key, workload.Template.ServiceAccount}] && !workload.Proposed
		if scope.Includes(key.namespace, workload.Template.ServiceAccount) && !shown && (!over || slices.Contains(scope.Targets, key.ref)) {
			s := of(facts.Key{Namespace: key.namespace, Name: workload.Template.ServiceAccount})
			s.Pods = append(s.Pods, PodOrTemplate{Owner: key.ref, Workload: workload})
		}
	}
	for i := range ix.Unread {
		unread := &ix.Unread[i]
		for _, key := range ix.AccountsOfUnread(unread) {
			// Its running pods speak for an object that is in the cluster, as they do for a Deployment.
			shown := unread.Applied && running[use{objectKey{unread.Namespace, unread.Object}, key.Name}]
			if !shown && scope.Includes(key.Namespace, key.Name) {
				s := of(key)
				s.Unread = append(s.Unread, unread)
			}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *ServiceAccountUsers) int {
		return cmp.Or(cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
	})
}

// UsersOf returns a ServiceAccount with its binding, and without its pods.
func (ix *Index) UsersOf(key facts.Key) *ServiceAccountUsers {
	s := &ServiceAccountUsers{Key: key, ServiceAccount: ix.serviceAccounts[key], Association: ix.Association(key)}
	if s.ServiceAccount != nil || key.Namespace == "" {
		return s
	}
	_, s.Missing = ix.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
	// Kubernetes gives every namespace a default ServiceAccount, a moment after it is made.
	if s.Missing && key.Name == "default" {
		s.ServiceAccount, s.Missing = &facts.ServiceAccount{Key: key}, false
	}
	return s
}

// IsWholeCluster reports whether nothing narrows the scope.
func (s Scope) IsWholeCluster() bool { return s.Namespace == "" && len(s.Targets) == 0 }

// AccountsOfUnread returns the ServiceAccounts that an unread object names. One with no
// namespace, in a resource of the whole cluster, may be any of that name.
func (ix *Index) AccountsOfUnread(unread *facts.Unread) []facts.Key {
	var keys []facts.Key
	for _, key := range unread.ServiceAccounts {
		found := len(keys)
		if key.Namespace == "" && ix.affordsComparing(len(ix.serviceAccounts)) {
			for other := range ix.serviceAccounts {
				if other.Name == key.Name {
					keys = append(keys, other)
				}
			}
		}
		if len(keys) == found {
			keys = append(keys, key)
		}
	}
	return keys
}
