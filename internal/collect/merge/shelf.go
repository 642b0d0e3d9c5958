package merge

import (
	"slices"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
)

// filed is a list from which objects are picked by key, at a cost that does not grow with the list.
type filed[T any] struct {
	items []T
	byKey map[facts.Key][]int
	// always are picked whatever is asked for.
	always []int
}

func file[T any](items []T, keysOf func(*T) (keys []facts.Key, always bool)) filed[T] {
	f := filed[T]{items: items, byKey: map[facts.Key][]int{}}
	for i := range items {
		keys, always := keysOf(&items[i])
		if always {
			f.always = append(f.always, i)
		}
		for _, key := range keys {
			f.byKey[key] = append(f.byKey[key], i)
		}
	}
	return f
}

// pick keeps the order of the list.
func (f filed[T]) pick(wanted ...map[facts.Key]bool) []T {
	positions := slices.Clone(f.always)
	for _, keys := range wanted {
		for key := range keys {
			positions = append(positions, f.byKey[key]...)
		}
	}
	slices.Sort(positions)
	var picked []T
	for _, at := range slices.Compact(positions) {
		picked = append(picked, f.items[at])
	}
	return picked
}

// shelf files the lists of a snapshot that can be long.
type shelf struct {
	// Workloads and pods are filed by their ServiceAccount, their name and their owner's.
	workloads          filed[facts.Workload]
	pods, finishedPods filed[facts.Pod]
	// resources are filed by their namespace alone, and by their controller as a name.
	resources    filed[facts.Resource]
	accounts     filed[facts.ServiceAccount]
	associations filed[facts.Association]
	envSources   filed[facts.EnvSource]
	roles        filed[facts.Role]
}

func newShelf(s *facts.Snapshot) *shelf {
	podKeys := func(key facts.Key, owner facts.Ref, spec *facts.PodSpec) ([]facts.Key, bool) {
		keys := []facts.Key{runsAs(key.Namespace, spec), key}
		if owner.Name != "" {
			keys = append(keys, facts.Key{Namespace: key.Namespace, Name: owner.Name})
		}
		return keys, spec.Controller != nil || spec.Network != "" || spec.IsAgent()
	}
	ofPod := func(p *facts.Pod) ([]facts.Key, bool) { return podKeys(p.Key, p.Owner, &p.Spec) }
	accountKeys := func(key facts.Key) ([]facts.Key, bool) {
		return []facts.Key{key, {Name: key.Name}}, facts.IsUnnamed(key.Name) || facts.IsUnresolved(key.String())
	}
	accountsSeen := map[facts.Account]bool{}
	return &shelf{
		workloads: file(s.Workloads, func(w *facts.Workload) ([]facts.Key, bool) { return podKeys(w.Key, w.Owner, &w.Template) }),
		pods:      file(s.Pods, ofPod), finishedPods: file(s.FinishedPods, ofPod),
		resources: file(s.Resources, func(r *facts.Resource) ([]facts.Key, bool) {
			return []facts.Key{{Namespace: r.Namespace}, controllerID(r.Controller).Key}, r.Namespace == "" || r.Kind == facts.ConfigMapKind
		}),
		accounts:     file(s.ServiceAccounts, func(a *facts.ServiceAccount) ([]facts.Key, bool) { return accountKeys(a.Key) }),
		associations: file(s.Associations, func(a *facts.Association) ([]facts.Key, bool) { return accountKeys(a.Key) }),
		envSources:   file(s.EnvSources, func(e *facts.EnvSource) ([]facts.Key, bool) { return []facts.Key{e.Key}, false }),
		// One role of each account stays, since they decide the account of files that name none.
		roles: file(s.Roles, func(r *facts.Role) ([]facts.Key, bool) {
			account := facts.AccountOf(r.ARN)
			isFirst := account != "" && !accountsSeen[account]
			accountsSeen[account] = true
			return []facts.Key{roleID(r.ARN).Key}, isFirst
		}),
	}
}

// shelves makes each snapshot's shelf once.
type shelves struct {
	lock sync.Mutex
	made map[*facts.Snapshot]*shelf
}

func (all *shelves) of(s *facts.Snapshot) *shelf {
	all.lock.Lock()
	defer all.lock.Unlock()
	if all.made[s] == nil {
		all.made[s] = newShelf(s)
	}
	return all.made[s]
}
