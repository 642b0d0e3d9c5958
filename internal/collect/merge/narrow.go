package merge

import (
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// Extras are the shared things that an environment gets only on request.
type Extras struct {
	// IdleRoles are those that nothing in it names.
	IdleRoles    bool
	DamagedFiles bool
}

// Narrowed returns an environment with only the shared objects that its chains go through or that it may break.
func (s *Shared) Narrowed(e *Environment, choice Choice, also Extras) (*facts.Snapshot, *Reach, error) {
	reach := s.reachOf(e)
	part := s.partFor(e, reach)
	part.damagedFiles = also.DamagedFiles
	in := *s.input
	for i := range in.layers {
		in.layers[i] = *part.of(&s.input.layers[i])
	}
	in.perCluster, in.deferred, in.saved = part.ofEach(in.perCluster), nil, nil
	for _, resolve := range s.input.deferred {
		in.deferred = append(in.deferred, func(account DefaultAccount, cluster facts.Cluster) []Facts {
			return part.ofEach(resolve(account, cluster))
		})
	}
	for _, saved := range s.input.saved {
		in.saved = append(in.saved, Saved{part.of(saved.Facts), saved.File})
	}
	result, err := e.Over(&in, part.of(s.base), choice)
	if err == nil && !also.IdleRoles {
		dropIdleRoles(result, e)
	}
	return result, reach, err
}

// part picks the shared objects for one environment.
type part struct {
	*Reach
	// accounts and envSources are those that the picked objects need.
	accounts, envSources map[facts.Key]bool
	damagedFiles         bool
}

func (s *Shared) partFor(e *Environment, reach *Reach) part {
	p := part{Reach: reach}
	users := p.usersIn(s.objects)
	users.Add(e.objects)
	p.accounts, p.envSources = accountsUsedIn(users), map[facts.Key]bool{}
	maps.Copy(p.accounts, reach.Uses)
	maps.Copy(p.accounts, reach.Touches)
	for i := range users.Workloads {
		p.addEnvSources(users.Workloads[i].Namespace, &users.Workloads[i].Template)
	}
	for _, pod := range slices.Concat(users.Pods, users.FinishedPods) {
		p.addEnvSources(pod.Namespace, &pod.Spec)
	}
	return p
}

func (p part) addEnvSources(namespace string, spec *facts.PodSpec) {
	for _, container := range spec.Containers {
		for _, variable := range container.Env {
			p.envSources[facts.Key{Namespace: namespace, Name: variable.From.Name}] = true
		}
		for _, from := range container.EnvFrom {
			p.envSources[facts.Key{Namespace: namespace, Name: from.Name}] = true
		}
	}
}

// usersIn picks the workloads, pods and resources.
func (p part) usersIn(s *facts.Snapshot) *facts.Snapshot {
	concerns := func(key facts.Key, owner facts.Ref, spec *facts.PodSpec) bool {
		account := runsAs(key.Namespace, spec)
		return p.Decides[account] || p.Touches[account] || p.names[key] || owner.Name != "" && p.names[facts.Key{Namespace: key.Namespace, Name: owner.Name}] ||
			spec.Controller != nil || spec.Network != "" || spec.IsAgent()
	}
	isPod := func(pod *facts.Pod) bool { return concerns(pod.Key, pod.Owner, &pod.Spec) }
	return &facts.Snapshot{
		Workloads: those(s.Workloads, func(w *facts.Workload) bool { return concerns(w.Key, w.Owner, &w.Template) }),
		Pods:      those(s.Pods, isPod), FinishedPods: those(s.FinishedPods, isPod),
		Resources: those(s.Resources, func(r *facts.Resource) bool {
			return r.Namespace == "" || r.Kind == facts.ConfigMapKind || p.namespaces[r.Namespace] || p.controllers[r.Controller]
		}),
	}
}

func (p part) hasAccount(key facts.Key) bool {
	return p.accounts[key] || p.accounts[facts.Key{Name: key.Name}] || facts.IsUnnamed(key.Name)
}

func (p part) of(s *facts.Snapshot) *facts.Snapshot {
	if s == nil {
		return nil
	}
	users, picked := p.usersIn(s), *s
	picked.Workloads, picked.Pods, picked.FinishedPods, picked.Resources = users.Workloads, users.Pods, users.FinishedPods, users.Resources
	picked.ServiceAccounts = those(s.ServiceAccounts, func(a *facts.ServiceAccount) bool { return p.hasAccount(a.Key) })
	picked.Associations = those(s.Associations, func(a *facts.Association) bool {
		return p.hasAccount(a.Key) || facts.IsUnresolved(a.Namespace) || facts.IsUnresolved(a.Name)
	})
	picked.EnvSources = those(s.EnvSources, func(e *facts.EnvSource) bool { return p.envSources[e.Key] })
	picked.Unread = those(s.Unread, func(u *facts.Unread) bool {
		return u.Unreadable && p.damagedFiles || slices.ContainsFunc(u.ServiceAccounts, func(key facts.Key) bool { return p.Decides[key] })
	})
	picked.Flaws = those(s.Flaws, func(f *facts.Flaw) bool { return slices.ContainsFunc(f.ServiceAccounts, p.hasAccount) })
	picked.Skipped, picked.Before = facts.Skipped{}, p.of(s.Before)
	return &picked
}

func (p part) ofEach(all []Facts) []Facts {
	picked := slices.Clone(all)
	for i := range picked {
		picked[i].Objects = *p.of(&all[i].Objects)
	}
	return picked
}

// dropIdleRoles leaves out the shared roles that nothing names. Where a role is missing all stay, since one may be what was meant.
func dropIdleRoles(s *facts.Snapshot, e *Environment) {
	named, found := map[objectID]bool{}, map[objectID]bool{}
	for arn := range s.RolesInUse() {
		named[roleID(arn)] = true
	}
	for i := range s.Addons {
		if arn := s.Addons[i].RoleARN; arn != "" {
			named[roleID(arn)] = true
		}
	}
	if s.Before != nil {
		for arn := range s.Before.RolesInUse() {
			named[roleID(arn)] = true
		}
	}
	for i := range e.objects.Roles {
		named[roleID(e.objects.Roles[i].ARN)] = true
	}
	isNeeded := func(r *facts.Role) bool {
		id := roleID(r.ARN)
		if named[id] {
			found[id] = true
		}
		return named[id] || e.Describes(r.Origin)
	}
	if roles := those(s.Roles, isNeeded); len(found) == len(named) {
		s.Roles = roles
		if s.Before != nil {
			s.Before.Roles = those(s.Before.Roles, isNeeded)
		}
	}
}
