package index

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

func (ix *Index) indexAgents() {
	for i := range ix.Pods {
		if pod := &ix.Pods[i]; pod.Spec.IsAgent() {
			ix.agents[pod.Spec.Node] = append(ix.agents[pod.Spec.Node], pod)
		}
	}
	ix.AgentDeployed = len(ix.agents) > 0 ||
		slices.ContainsFunc(ix.Workloads, func(w facts.Workload) bool { return w.Template.IsAgent() }) ||
		slices.ContainsFunc(ix.Addons, func(a facts.Addon) bool { return a.Name == facts.AgentName })
	// An agent that a file or a plan brings has had no chance to start yet.
	ix.AgentComing = slices.ContainsFunc(ix.Addons, func(a facts.Addon) bool { return a.Name == facts.AgentName && a.Planned }) ||
		slices.ContainsFunc(ix.Workloads, func(w facts.Workload) bool { return w.Proposed && w.Template.IsAgent() })
	ix.HasAutoNode = slices.ContainsFunc(ix.Nodes, func(n facts.Node) bool { return n.Compute == facts.ComputeAuto })
}

// Compute returns the sort of node that a pod runs on or is sure to get, or "".
func (ix *Index) Compute(namespace string, spec *facts.PodSpec) facts.Compute {
	if node := ix.Node(spec.Node); node != nil && spec.Compute != facts.ComputeFargate {
		return node.Compute
	}
	if spec.Compute == "" && spec.Node == "" && !spec.AvoidsFargate && slices.ContainsFunc(ix.FargateProfiles, func(p facts.FargateProfile) bool {
		return slices.ContainsFunc(p.Selectors, func(s facts.FargateSelector) bool { return selects(s, namespace, spec.Labels) })
	}) {
		return facts.ComputeFargate
	}
	return spec.Compute
}

func selects(selector facts.FargateSelector, namespace string, labels map[string]string) bool {
	for wantKey, wantValue := range selector.Labels {
		matched := false
		for key, value := range labels {
			matched = matched || policy.Like(wantKey, key) && policy.Like(wantValue, value)
		}
		if !matched {
			return false
		}
	}
	return namespace != "" && policy.Like(selector.Namespace, namespace)
}

// Computes returns the sort of node of each of a chain's pods, or of the pod to
// come. One is empty if that cannot be known.
func Computes(ix *Index, namespace string, path finding.Chain) []facts.Compute {
	_, profilesKnown := ix.Covers(facts.Scope{Kind: facts.KindFargateProfiles})
	var computes []facts.Compute
	for _, spec := range path.Specs {
		compute := ix.Compute(namespace, spec)
		if compute == "" && spec.Node == "" && profilesKnown {
			compute = facts.ComputeEC2
			if ix.HasAutoNode {
				compute = facts.ComputeAuto
			}
		}
		computes = append(computes, compute)
	}
	return computes
}

// AgentReadyOn reports whether the agent is known to serve a node.
func (ix *Index) AgentReadyOn(node string) bool {
	return node != "" && slices.ContainsFunc(ix.agents[node], func(p *facts.Pod) bool { return p.Ready != nil && *p.Ready })
}

// SecurityGroupsDoubt says why a pod with security groups of its own may not reach the agent, or is "".
func (ix *Index) SecurityGroupsDoubt(spec *facts.PodSpec) string {
	if !spec.SecurityGroups {
		return ""
	}
	const need = "Pod Identity reaches a pod with security groups of its own only if the VPC CNI has " + facts.EnvEnforcingMode + "=standard"
	cni := ix.Workload("kube-system", facts.Ref{Kind: facts.DaemonSet, Name: "aws-node"})
	if cni == nil {
		return need + ", and its DaemonSet was not seen"
	}
	for i := range cni.Template.Containers {
		if mode, _ := cni.Template.Containers[i].Var(facts.EnvEnforcingMode); mode.Value == "standard" {
			return ""
		}
	}
	return need + ", which it has not"
}

// AgentAbsent reports whether the agent is known not to be installed.
func (ix *Index) AgentAbsent() bool {
	_, listed := ix.Covers(facts.Scope{Kind: facts.KindAgents})
	return listed && !ix.AgentDeployed
}

// NodesOf returns the nodes that a chain's pods run on, as far as they were seen.
func NodesOf(ix *Index, path finding.Chain) []*facts.Node {
	var nodes []*facts.Node
	for _, spec := range path.Specs {
		if node := ix.Node(spec.Node); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// AgentsOn returns the Pod Identity agent's pods on a node.
func (ix *Index) AgentsOn(node string) []*facts.Pod { return ix.agents[node] }

// IsPlannedAddon reports whether a ServiceAccount is that of an add-on which a change installs or updates.
func (ix *Index) IsPlannedAddon(key facts.Key) bool {
	return slices.ContainsFunc(ix.Addons, func(a facts.Addon) bool { return a.Planned && slices.Contains(a.ServiceAccounts(), key) })
}
