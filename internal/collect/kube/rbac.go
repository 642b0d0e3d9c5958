package kube

import (
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/parallel"
)

// addSubjects adds the names by which a binding can mean a ServiceAccount.
func addSubjects(account facts.Key, into map[string]bool) {
	const everyAccount = "system:serviceaccounts"
	for _, subject := range []string{account.Subject(), everyAccount + ":" + account.Namespace, everyAccount, "system:authenticated"} {
		into[subject] = true
	}
}

// rbacList is one of the lists that tell who may mint tokens.
type rbacList struct {
	kind      kinds.Kind
	namespace string
	found     *facts.Snapshot
	err       error
}

// tokenRights reads the subjects' bindings that hold in the namespaces, and the roles that those name.
func (f *following) tokenRights(mintedIn, subjects map[string]bool) {
	scopes := slices.Sorted(maps.Keys(mintedIn))
	if f.namespace == "" || len(scopes) > fanOut {
		scopes = []string{""}
	}
	var lists []rbacList
	for _, name := range []string{"RoleBinding", "Role"} {
		clusterWide, _ := kinds.Find(kinds.RBACGroup, "Cluster"+name)
		lists = append(lists, rbacList{kind: clusterWide})
		for _, namespace := range scopes {
			namespaced, _ := kinds.Find(kinds.RBACGroup, name)
			lists = append(lists, rbacList{kind: namespaced, namespace: namespace})
		}
	}
	parallel.Each(lists, fanOut, func(i int, l rbacList) {
		lists[i].found, lists[i].err = f.listObjects(f.ctx, l.kind, l.kind.Versions[0], l.namespace)
	})
	all := &facts.Snapshot{}
	for _, l := range lists {
		all.Add(l.found)
	}
	f.keep(rightsOf(subjects, all), facts.Coverage{}, "", nil)
	for _, namespace := range scopes {
		record := facts.Coverage{Kind: facts.KindRBAC, Namespace: namespace}
		failed := slices.IndexFunc(lists, func(l rbacList) bool { return l.err != nil && (l.kind.ClusterScoped || l.namespace == namespace) })
		if failed < 0 {
			f.keepOptional(&facts.Snapshot{}, record, "list rolebindings", nil)
			continue
		}
		// The gap is worded for the list that failed, which may be the cluster's.
		l := lists[failed]
		record.Origin = facts.Origin{Call: "list " + l.kind.Plural}
		record.Gap = Why(record.Origin.Call, l.namespace, l.err)
		f.keep(&facts.Snapshot{Coverage: []facts.Coverage{record}}, facts.Coverage{}, "", nil)
	}
}

func rightsOf(subjects map[string]bool, all *facts.Snapshot) *facts.Snapshot {
	kept, named := &facts.Snapshot{}, map[facts.Key]bool{}
	for _, binding := range all.RoleBindings {
		binding.Subjects = slices.DeleteFunc(binding.Subjects, func(subject string) bool { return !subjects[subject] })
		if len(binding.Subjects) == 0 {
			continue
		}
		kept.RoleBindings = append(kept.RoleBindings, binding)
		role := facts.Key{Name: binding.Role.Name}
		if binding.Role.Kind == "Role" {
			role.Namespace = binding.Namespace
		}
		named[role] = true
	}
	kept.TokenRoles = slices.DeleteFunc(all.TokenRoles, func(role facts.TokenRole) bool { return !named[role.Key] })
	return kept
}
