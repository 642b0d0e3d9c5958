package merge

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

// keepHistory carries over what only the lower layer knows of an object.
func keepHistory(s, layer *facts.Snapshot) {
	sizes := map[facts.RoleKey]int{}
	for i := range s.Roles {
		if len(layer.Roles) > 0 && !s.Roles[i].Planned {
			sizes[facts.KeyOfRole(s.Roles[i].ARN)] = s.Roles[i].Size()
		}
	}
	for i := range layer.Roles {
		layer.Roles[i].PriorTrustSize = max(layer.Roles[i].PriorTrustSize, sizes[facts.KeyOfRole(layer.Roles[i].ARN)])
	}
	for i := range layer.Providers {
		provider := &layer.Providers[i]
		provider.Planned = provider.Planned && !slices.ContainsFunc(s.Providers, func(p facts.Provider) bool { return p.ARN() == provider.ARN() })
	}
}

func applyDeletions(s, layer *facts.Snapshot) {
	deleted := map[facts.Scope]bool{}
	for _, record := range layer.Coverage {
		if record.Deleted {
			deleted[facts.Scope{Kind: record.Kind, Account: record.Account, Namespace: record.Namespace, Name: record.Name}] = true
		}
	}
	if len(deleted) == 0 {
		return
	}
	dropDestroyedWorkloads(s, deleted)
	s.Roles = slices.DeleteFunc(s.Roles, func(r facts.Role) bool {
		key := facts.KeyOfRole(r.ARN)
		return deleted[facts.Scope{Kind: facts.KindRoles, Account: key.Account, Name: key.Name}]
	})
	// A role that only changes is deleted and made again too, and keeps its policies.
	remade := map[facts.RoleKey]bool{}
	for i := range layer.Roles {
		remade[facts.KeyOfRole(layer.Roles[i].ARN)] = true
	}
	s.RolePolicies = slices.DeleteFunc(s.RolePolicies, func(p facts.RolePolicies) bool {
		key := facts.KeyOfRole(p.RoleARN)
		return deleted[facts.Scope{Kind: facts.KindRoles, Account: key.Account, Name: key.Name}] && !remade[key]
	})
	s.Providers = slices.DeleteFunc(s.Providers, func(p facts.Provider) bool {
		return deleted[facts.Scope{Kind: facts.KindProviders, Account: p.Account, Name: p.URL}]
	})
	s.Associations = slices.DeleteFunc(s.Associations, func(a facts.Association) bool {
		return deleted[facts.Scope{Kind: facts.KindAssociations, Namespace: a.Namespace, Name: a.Name}]
	})
	s.ServiceAccounts = slices.DeleteFunc(s.ServiceAccounts, func(a facts.ServiceAccount) bool {
		return deleted[facts.Scope{Kind: facts.KindServiceAccounts, Namespace: a.Namespace, Name: a.Name}]
	})
	s.NetworkPolicies = slices.DeleteFunc(s.NetworkPolicies, func(p facts.NetworkPolicy) bool {
		return p.Kind == kinds.NetworkPolicy && deleted[facts.Scope{Kind: facts.KindNetworkPolicies, Namespace: p.Namespace, Name: p.Name}]
	})
	s.Addons = slices.DeleteFunc(s.Addons, func(a facts.Addon) bool { return deleted[facts.Scope{Kind: facts.KindAddons, Name: a.Name}] })
	s.FargateProfiles = slices.DeleteFunc(s.FargateProfiles, func(p facts.FargateProfile) bool {
		return deleted[facts.Scope{Kind: facts.KindFargateProfiles, Name: p.Name}]
	})
	agentIsRemade := slices.ContainsFunc(layer.Addons, func(a facts.Addon) bool { return a.Name == facts.AgentName })
	if deleted[facts.Scope{Kind: facts.KindAddons, Name: facts.AgentName}] && !agentIsRemade {
		s.Pods = slices.DeleteFunc(s.Pods, func(p facts.Pod) bool { return p.Spec.IsAgent() })
		s.Workloads = slices.DeleteFunc(s.Workloads, func(w facts.Workload) bool { return w.Template.IsAgent() })
		s.Coverage = append(s.Coverage, facts.Coverage{Kind: facts.KindAgents})
	}
}

// owner is a workload of any kind.
type owner struct {
	namespace string
	ref       facts.Ref
}

// dropReplacedPods lets a workload in the layer be judged as the pods that it
// would create. A saved pod stays if the layer's is the only account of its
// workload: it was given to be judged, and nothing shows that it would change.
func dropReplacedPods(s, layer *facts.Snapshot) {
	replaced := map[owner]bool{}
	for i := range layer.Workloads {
		// The agent's pods are evidence about nodes, and stay. So do those that show whether DNS is served.
		if w := &layer.Workloads[i]; !w.Template.IsAgent() && w.Template.Network != facts.ClusterDNS {
			replaced[owner{w.Namespace, w.Ref()}] = true
		}
	}
	known := map[owner]bool{}
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w facts.Workload) bool {
		known[owner{w.Namespace, w.Ref()}] = true
		gone := replaced[owner{w.Namespace, w.Owner}]
		if gone {
			replaced[owner{w.Namespace, w.Ref()}] = true
		}
		return gone
	})
	restarted := map[facts.Key]bool{}
	for _, addon := range layer.Addons {
		for _, account := range addon.ServiceAccounts() {
			restarted[account] = addon.Planned
		}
	}
	s.Pods = slices.DeleteFunc(s.Pods, func(p facts.Pod) bool {
		of := owner{p.Namespace, cmp.Or(p.Owner, facts.Ref{Kind: facts.PodKind, Name: p.Name})}
		stays := p.Origin.File != "" && p.Owner != facts.Ref{} && !known[of]
		return restarted[facts.Key{Namespace: p.Namespace, Name: p.Spec.ServiceAccount}] || replaced[of] && !stays
	})
}

// dropOutdatedPods lets the layer say whether a pod is running or has finished.
func dropOutdatedPods(s, layer *facts.Snapshot) {
	if len(s.Pods)+len(s.FinishedPods) == 0 {
		return
	}
	finished, running := map[facts.Key]bool{}, map[facts.Key]bool{}
	for i := range layer.FinishedPods {
		finished[layer.FinishedPods[i].Key] = true
	}
	for i := range layer.Pods {
		running[layer.Pods[i].Key] = true
	}
	for i := range layer.Workloads {
		if w := &layer.Workloads[i]; w.Kind == facts.PodKind {
			running[w.Key] = true
		}
	}
	s.Pods = slices.DeleteFunc(s.Pods, func(p facts.Pod) bool { return finished[p.Key] })
	s.FinishedPods = slices.DeleteFunc(s.FinishedPods, func(p facts.Pod) bool { return running[p.Key] })
}

// dropReplacedParts forgets all that came of a custom workload which the layer
// describes anew, since it may now have fewer parts or generate no ServiceAccount.
func dropReplacedParts(s, layer *facts.Snapshot) {
	replaced := map[owner]bool{}
	for i := range layer.Workloads {
		if w := &layer.Workloads[i]; w.Group != "" {
			replaced[owner{w.Namespace, w.Ref()}] = true
		}
	}
	if len(replaced) == 0 {
		return
	}
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w facts.Workload) bool { return replaced[owner{w.Namespace, w.Ref()}] })
	s.ServiceAccounts = slices.DeleteFunc(s.ServiceAccounts, func(a facts.ServiceAccount) bool {
		return replaced[owner{a.Namespace, a.GeneratedBy}]
	})
}
