package kube

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
)

// controllers finds, in any namespace, the controllers of the resources read so
// far. They are known by their images, for which the API has no selector.
func (f *following) controllers() {
	wanted := map[facts.Controller]bool{}
	for i := range f.found.Resources {
		if resource := &f.found.Resources[i]; asksForRole(resource) {
			wanted[resource.Controller] = true
		}
	}
	if len(wanted) == 0 {
		return
	}
	search := controllerSearch{wanted: wanted}
	inParallel([]string{facts.Deployment, facts.StatefulSet, facts.DaemonSet}, func(kind string) {
		search.gather(workloadKinds[kind].name, f.workloadLister(kind), query{})
	})
	deployed, accounts := map[facts.Controller]bool{}, map[facts.Key]bool{}
	for i := range search.found.Workloads {
		workload := &search.found.Workloads[i]
		deployed[workload.Template.Controller.Name] = true
		accounts[facts.Key{Namespace: workload.Namespace, Name: workload.Template.ServiceAccount}] = true
	}
	// Before calling a controller missing, look for pods of any other owner.
	if len(deployed) < len(wanted) && search.failed == nil {
		search.gather(pods.name, f.listPods, query{})
	} else {
		inParallel(slices.Collect(maps.Keys(accounts)), func(account facts.Key) {
			q := runningAs(account.Name)
			q.namespace = account.Namespace
			search.gather(pods.name, f.listPods, q)
		})
	}
	f.keep(&search.found, facts.Coverage{}, "", nil)
	for controller := range wanted {
		record := facts.Coverage{Kind: facts.KindControllers, Name: string(controller)}
		f.keepOptional(&facts.Snapshot{}, record, "list "+cmp.Or(search.failedOn, "deployments"), search.failed)
	}
	// A webhook's selector may test their labels.
	homes := map[string]bool{}
	for account := range accounts {
		homes[account.Namespace] = true
	}
	inParallel(slices.Collect(maps.Keys(homes)), func(name string) { _ = f.getNamespace(name) })
}

type controllerSearch struct {
	wanted map[facts.Controller]bool

	mu       sync.Mutex
	found    facts.Snapshot
	failed   error
	failedOn string
}

func (s *controllerSearch) gather(name string, read lister, q query) {
	found, err := read(q)
	isOther := func(spec *facts.PodSpec) bool { return spec.Controller == nil || !s.wanted[spec.Controller.Name] }
	found.Pods = slices.DeleteFunc(found.Pods, func(p facts.Pod) bool { return isOther(&p.Spec) })
	found.Workloads = slices.DeleteFunc(found.Workloads, func(w facts.Workload) bool { return isOther(&w.Template) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found.Pods = append(s.found.Pods, found.Pods...)
	s.found.Evidence = append(s.found.Evidence, found.Evidence...)
	s.found.Workloads = append(s.found.Workloads, found.Workloads...)
	// Of several failures the same one is told on every run.
	if err != nil && (s.failed == nil || name < s.failedOn) {
		s.failed = err
		s.failedOn = name
	}
}
