package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/policy"
)

// reach is what one namespace depends on, in itself and beyond.
type reach struct {
	namespace string
	// controllers serve its resources, or those of the whole cluster.
	controllers map[facts.Controller]bool
	// accounts are those that the controllers run as or borrow, and namespaces are theirs and its own.
	accounts   map[facts.Key]bool
	namespaces map[string]bool
}

// confine drops every other namespace, but for what serves this one: the Pod
// Identity agent, the network's pods, and the controllers of its resources.
func confine(s *facts.Snapshot) {
	confineResources(s)
	r := reachOf(s)
	r.confineObjects(s)
	r.confineSurroundings(s)
	r.confineEKS(s)
	r.confineCoverage(s)
}

// confineResources keeps the namespace's and the cluster's, but for those that stand for another namespace.
func confineResources(s *facts.Snapshot) {
	var ackIDs []string
	for i := range s.Resources {
		if resource := &s.Resources[i]; resource.Kind == "Namespace" && resource.Name == s.Namespace {
			ackIDs = slices.Collect(maps.Values(resource.RoleMap))
		}
	}
	isElsewhere := func(ref facts.Reference) bool { return ref.Namespace != "" && ref.Namespace != s.Namespace }
	var kept []facts.Resource
	for _, resource := range s.Resources {
		keep := resource.ClusterScoped || resource.Namespace == s.Namespace
		switch {
		case resource.Kind == "Namespace":
			keep = resource.Name == s.Namespace
		case resource.Kind == "PersistentVolume":
			keep = !slices.ContainsFunc(resource.References, isElsewhere)
		// ACK's maps stand in its own namespace, and have the roles of every other.
		case resource.Kind == facts.ConfigMapKind && !keep:
			keep = len(ackIDs) > 0
			resource.RoleMap = maps.Clone(resource.RoleMap)
			maps.DeleteFunc(resource.RoleMap, func(key, _ string) bool {
				// A key may have a service in front, as in s3.111122223333.
				return !slices.ContainsFunc(ackIDs, func(id string) bool { return key == id || strings.HasSuffix(key, "."+id) })
			})
		}
		if keep {
			kept = append(kept, resource)
		}
	}
	s.Resources = kept
}

func reachOf(s *facts.Snapshot) reach {
	r := reach{
		namespace: s.Namespace, controllers: map[facts.Controller]bool{},
		accounts: map[facts.Key]bool{}, namespaces: map[string]bool{s.Namespace: true},
	}
	for i := range s.Resources {
		r.controllers[s.Resources[i].Controller] = true
	}
	// A ClusterIssuer's ServiceAccount is in the namespace that cert-manager is told.
	issuerNamespaces := map[string]bool{}
	for namespace, spec := range podSpecs(s) {
		if !r.isController(spec) {
			continue
		}
		r.addAccount(namespace, spec.ServiceAccount)
		if spec.Controller.Name == facts.CertManager {
			issuerNamespaces[cmp.Or(spec.Controller.Flags["cluster-resource-namespace"], "kube-system")] = true
		}
	}
	for _, resource := range s.Resources {
		for _, request := range resource.Requests {
			switch borrowed := request.ServiceAccount; {
			case borrowed.Name == "":
			case borrowed.Namespace != "":
				r.addAccount(borrowed.Namespace, borrowed.Name)
			case resource.ClusterScoped && resource.Controller == facts.CertManager:
				for namespace := range issuerNamespaces {
					r.addAccount(namespace, borrowed.Name)
				}
			}
		}
	}
	return r
}

func (r reach) addAccount(namespace, name string) {
	r.accounts[facts.Key{Namespace: namespace, Name: name}] = true
	r.namespaces[namespace] = true
}

func (r reach) isController(spec *facts.PodSpec) bool {
	return spec.Controller != nil && r.controllers[spec.Controller.Name]
}

func (r reach) hasAccount(key facts.Key) bool { return key.Namespace == r.namespace || r.accounts[key] }

func (r reach) hasPod(namespace string, spec *facts.PodSpec) bool {
	return namespace == r.namespace || spec.IsAgent() || spec.Network != "" || r.isController(spec)
}

// isOther is false for what is of no namespace.
func (r reach) isOther(namespace string) bool { return namespace != "" && namespace != r.namespace }

func (r reach) confineObjects(s *facts.Snapshot) {
	s.Namespaces = slices.DeleteFunc(s.Namespaces, func(n facts.Namespace) bool {
		return !r.namespaces[n.Name] && (n.Name != dnsNamespace || len(s.NetworkPolicies) == 0)
	})
	s.ServiceAccounts = slices.DeleteFunc(s.ServiceAccounts, func(a facts.ServiceAccount) bool { return !r.hasAccount(a.Key) })
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w facts.Workload) bool {
		kind, _ := kinds.Of(w.Ref())
		return !kind.ClusterScoped && !r.hasPod(w.Namespace, &w.Template)
	})
	s.Pods = slices.DeleteFunc(s.Pods, func(p facts.Pod) bool { return !r.hasPod(p.Namespace, &p.Spec) })
	s.FinishedPods = slices.DeleteFunc(s.FinishedPods, func(p facts.Pod) bool { return p.Namespace != r.namespace })
	// Of these, pruneEnvSources and pruneRBAC go on to drop what no kept pod needs.
	s.EnvSources = slices.DeleteFunc(s.EnvSources, func(e facts.EnvSource) bool { return !r.namespaces[e.Namespace] })
	s.RoleBindings = slices.DeleteFunc(s.RoleBindings, func(b facts.RoleBinding) bool { return b.Namespace != "" && !r.namespaces[b.Namespace] })
	s.Flaws = slices.DeleteFunc(s.Flaws, func(f facts.Flaw) bool {
		return len(f.ServiceAccounts) > 0 && !slices.ContainsFunc(f.ServiceAccounts, func(key facts.Key) bool { return !r.isOther(key.Namespace) })
	})
	for i := range s.Flaws {
		s.Flaws[i].ServiceAccounts = slices.DeleteFunc(slices.Clone(s.Flaws[i].ServiceAccounts), func(key facts.Key) bool { return r.isOther(key.Namespace) })
	}
	s.Unread = slices.DeleteFunc(s.Unread, func(u facts.Unread) bool { return r.isOther(u.Namespace) })
	for i := range s.Unread {
		unread := &s.Unread[i]
		unread.ServiceAccounts = slices.DeleteFunc(slices.Clone(unread.ServiceAccounts), func(k facts.Key) bool { return r.isOther(k.Namespace) })
	}
}

func (r reach) confineEKS(s *facts.Snapshot) {
	s.Associations = slices.DeleteFunc(s.Associations, func(a facts.Association) bool { return !r.hasAccount(a.Key) })
	s.Addons = slices.DeleteFunc(s.Addons, func(a facts.Addon) bool {
		serves := a.Name == facts.AgentName || slices.ContainsFunc(a.ServiceAccounts(), func(k facts.Key) bool { return r.accounts[k] })
		return !serves && r.isOther(a.NamespaceOrDefault())
	})
	namespaces := slices.Collect(maps.Keys(r.namespaces))
	for i := range s.FargateProfiles {
		profile := &s.FargateProfiles[i]
		profile.Selectors = slices.DeleteFunc(slices.Clone(profile.Selectors), func(f facts.FargateSelector) bool {
			return !slices.ContainsFunc(namespaces, func(namespace string) bool { return policy.Like(f.Namespace, namespace) })
		})
	}
	s.FargateProfiles = slices.DeleteFunc(s.FargateProfiles, func(p facts.FargateProfile) bool { return len(p.Selectors) == 0 })
}

// confineCoverage keeps each record from claiming more than the snapshot holds.
func (r reach) confineCoverage(s *facts.Snapshot) {
	index := facts.IndexCoverage(s.Coverage)
	var kept []facts.Coverage
	keepIfCovered := func(scope facts.Scope) {
		if record, covered := index.Covers(scope); covered {
			record.Namespace, record.Name = scope.Namespace, scope.Name
			kept = append(kept, record)
		}
	}
	for _, record := range s.Coverage {
		// These are written again below, for what is kept.
		isRewritten := record.Gap == "" && (record.Kind == facts.KindControllers || record.Kind == facts.KindRBAC || isOfClusterKind(record))
		isRewritten = isRewritten || record.Gap == "" && record.Kind == facts.KindNetworkPolicies
		if isRewritten || r.isOther(record.Namespace) {
			continue
		}
		if isNamespaced(record) {
			record.Namespace = r.namespace
		}
		kept = append(kept, record)
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.accounts), func(a, b facts.Key) int { return cmp.Compare(a.String(), b.String()) }) {
		if key.Namespace != r.namespace {
			keepIfCovered(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
			keepIfCovered(facts.Scope{Kind: facts.KindAssociations, Namespace: key.Namespace, Name: key.Name})
		}
	}
	for _, controller := range slices.Sorted(maps.Keys(r.controllers)) {
		if controller != "" {
			keepIfCovered(facts.Scope{Kind: facts.KindControllers, Name: string(controller)})
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(r.namespaces)) {
		keepIfCovered(facts.Scope{Kind: facts.KindRBAC, Namespace: namespace})
		keepIfCovered(facts.Scope{Kind: facts.KindNetworkPolicies, Namespace: namespace})
	}
	for _, kind := range kinds.All {
		if kind.ClusterScoped && !kind.IsBuiltIn() {
			keepIfCovered(facts.Scope{Kind: facts.KindResources, Name: kind.Resource()})
		}
	}
	s.Coverage = kept
}

func isNamespaced(record facts.Coverage) bool {
	switch record.Kind {
	case facts.KindServiceAccounts, facts.KindWorkloads, facts.KindPods, facts.KindSecrets, facts.KindAssociations, facts.KindEvents:
		return true
	case facts.KindResources:
		return !isOfClusterKind(record)
	default:
		return false
	}
}

func isOfClusterKind(record facts.Coverage) bool {
	return record.Kind == facts.KindResources && slices.ContainsFunc(kinds.All, func(k kinds.Kind) bool {
		return k.ClusterScoped && !k.IsBuiltIn() && k.Resource() == record.Name
	})
}
