package merge

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
)

// Shared is what serves every environment. It gives each only the part that concerns it,
// so that nothing shared is judged once for each.
type Shared struct {
	input *Input
	base  *facts.Snapshot
	// objects are those of both.
	objects *facts.Snapshot
	// bound are the ServiceAccounts that have a role, and byRole the same by that role.
	bound  []facts.Key
	byRole map[objectID][]facts.Key
	// proposed are the ServiceAccounts that a shared manifest or plan describes.
	proposed map[facts.Key]bool
}

// Share prepares the shared sources, and base, which is a live snapshot or nil.
func Share(input *Input, base *facts.Snapshot) *Shared {
	own := *input
	own.deferred = nil
	for _, resolve := range input.deferred {
		own.deferred = append(own.deferred, remembering(resolve))
	}
	s := &Shared{input: &own, base: base, objects: own.Objects(), byRole: map[objectID][]facts.Key{}, proposed: map[facts.Key]bool{}}
	if base != nil {
		s.objects.Add(base)
	}
	bind := func(key facts.Key, arn string) {
		if arn != "" {
			s.bound, s.byRole[roleID(arn)] = append(s.bound, key), append(s.byRole[roleID(arn)], key)
		}
	}
	for i := range s.objects.ServiceAccounts {
		account := &s.objects.ServiceAccounts[i]
		bind(account.Key, account.Annotations[facts.RoleAnnotation])
		s.proposed[account.Key] = s.proposed[account.Key] || account.Proposed
	}
	for _, association := range s.objects.Associations {
		bind(association.Key, association.RoleARN)
		bind(association.Key, association.TargetRoleARN)
	}
	return s
}

// remembering resolves a source once for each account and cluster, since a large plan takes long.
func remembering(resolve func(DefaultAccount, facts.Cluster) []Facts) func(DefaultAccount, facts.Cluster) []Facts {
	type question struct {
		account DefaultAccount
		cluster facts.Cluster
	}
	var lock sync.Mutex
	answers := map[question][]Facts{}
	return func(account DefaultAccount, cluster facts.Cluster) []Facts {
		lock.Lock()
		defer lock.Unlock()
		asked := question{account, cluster}
		if _, known := answers[asked]; !known {
			answers[asked] = resolve(account, cluster)
		}
		return answers[asked]
	}
}

// Reach is the ServiceAccounts that an environment has to do with.
type Reach struct {
	// Uses are those that it describes, runs as, or whose role it describes.
	Uses map[facts.Key]bool
	// Decides are those among them whose binding or role it sets. It has all their shared users too.
	Decides map[facts.Key]bool
	// Touches are the shared ones that it may break, as with a network policy.
	Touches map[facts.Key]bool

	// names are those of the objects that it describes or refers to, and controllers those that it installs.
	names       map[facts.Key]bool
	controllers map[facts.Controller]bool
	// namespaces are those in which shared resources may concern it.
	namespaces map[string]bool
}

func (s *Shared) reachOf(e *Environment) *Reach {
	own := &facts.Snapshot{}
	own.Add(e.objects)
	r := &Reach{
		Uses: accountsUsedIn(own), Decides: map[facts.Key]bool{}, Touches: map[facts.Key]bool{},
		names: map[facts.Key]bool{}, controllers: map[facts.Controller]bool{}, namespaces: map[string]bool{},
	}
	for id := range declaredIn(own) {
		switch id.kind {
		case facts.ServiceAccountKind:
			// A shared manifest of the same name is another deployment, and is judged by itself.
			r.Decides[id.Key] = r.Decides[id.Key] || !s.proposed[id.Key]
		case associationKind:
			r.Decides[id.Key] = true
		case facts.RoleKind:
			for _, key := range s.byRole[id] {
				r.Decides[key] = true
			}
		case controllerKind:
			r.controllers[facts.Controller(id.Name)] = true
		default:
			r.names[id.Key] = true
		}
	}
	maps.DeleteFunc(r.Decides, func(_ facts.Key, decides bool) bool { return !decides })
	maps.Copy(r.Uses, r.Decides)
	own.Add(e.borrowed.Objects())
	r.addReferences(own)
	s.addTouched(r, e)
	return r
}

func (r *Reach) addReferences(own *facts.Snapshot) {
	for key := range accountsUsedIn(own) {
		if !r.Uses[key] {
			r.Touches[key] = true
		}
	}
	for key := range r.Decides {
		r.namespaces[key.Namespace] = true
	}
	for i := range own.Workloads {
		w := &own.Workloads[i]
		r.names[facts.Key{Namespace: w.Namespace, Name: w.TemplateFrom.Name}] = true
		if slices.ContainsFunc(w.Template.Volumes, func(v facts.Volume) bool { return v.Claim+v.SecretProviderClass != "" }) {
			r.namespaces[w.Namespace] = true
		}
	}
	for i := range own.Resources {
		resource := &own.Resources[i]
		r.namespaces[resource.Namespace] = true
		for _, to := range resource.References {
			r.names[facts.Key{Namespace: cmp.Or(to.Namespace, resource.Namespace), Name: to.Name}] = true
		}
	}
	for i := range own.Roles {
		for _, after := range strings.Split(own.Roles[i].Trust, facts.SubjectPrefix)[1:] {
			subject, _, _ := strings.Cut(after, `"`)
			if key, isSubject := facts.ParseSubject(facts.SubjectPrefix + subject); isSubject {
				r.Touches[key] = true
			}
		}
	}
}

// addTouched adds the shared identities whose surroundings an environment changes.
func (s *Shared) addTouched(r *Reach, e *Environment) {
	own := e.objects
	everywhere := !e.DescribesCluster() && (len(own.Webhooks)+len(own.Providers)+len(own.Addons)+len(own.FargateProfiles) > 0 ||
		slices.ContainsFunc(own.Coverage, func(c facts.Coverage) bool { return c.Deleted }))
	namespaces := map[string]bool{}
	for i := range own.NetworkPolicies {
		namespaces[own.NetworkPolicies[i].Namespace] = true
		everywhere = everywhere || own.NetworkPolicies[i].Namespace == ""
	}
	for i := range own.Namespaces {
		if len(own.Namespaces[i].Labels) > 0 && len(s.objects.Webhooks) > 0 {
			namespaces[own.Namespaces[i].Name] = true
		}
	}
	for i := range own.EnvSources {
		if slices.ContainsFunc(own.EnvSources[i].Keys, isCredentialName) {
			namespaces[own.EnvSources[i].Namespace] = true
		}
	}
	for _, key := range s.bound {
		if everywhere || namespaces[key.Namespace] {
			r.Touches[key] = true
		}
	}
}

// Narrowed returns an environment with only the shared objects that its chains go through or that it may break.
// With allRoles it has the roles that nothing in it names, too.
func (s *Shared) Narrowed(e *Environment, choice Choice, allRoles bool) (*facts.Snapshot, *Reach, error) {
	reach := s.reachOf(e)
	part := s.partFor(e, reach)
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
	if err == nil && !allRoles {
		dropIdleRoles(result, e)
	}
	return result, reach, err
}

// part picks the shared objects for one environment.
type part struct {
	*Reach
	// accounts and envSources are those that the picked objects need.
	accounts, envSources map[facts.Key]bool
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
		return u.Unreadable || slices.ContainsFunc(u.ServiceAccounts, func(key facts.Key) bool { return p.Decides[key] })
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
