package diagnose

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

func (ix *Index) indexAgents() {
	for i := range ix.Pods {
		if pod := &ix.Pods[i]; pod.Spec.IsAgent() {
			ix.agents[pod.Spec.Node] = append(ix.agents[pod.Spec.Node], pod)
		}
	}
	ix.agentDeployed = len(ix.agents) > 0 ||
		slices.ContainsFunc(ix.Workloads, func(w facts.Workload) bool { return w.Template.IsAgent() }) ||
		slices.ContainsFunc(ix.Addons, func(a facts.Addon) bool { return a.Name == facts.AgentName })
	// An agent that a file or a plan brings has had no chance to start yet.
	ix.agentComing = slices.ContainsFunc(ix.Addons, func(a facts.Addon) bool { return a.Name == facts.AgentName && a.Planned }) ||
		slices.ContainsFunc(ix.Workloads, func(w facts.Workload) bool { return w.Proposed && w.Template.IsAgent() })
	ix.hasAutoNode = slices.ContainsFunc(ix.Nodes, func(n facts.Node) bool { return n.Compute == facts.ComputeAuto })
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
func Computes(ix *Index, namespace string, path Chain) []facts.Compute {
	_, profilesKnown := ix.Covers(facts.Scope{Kind: facts.KindFargateProfiles})
	var computes []facts.Compute
	for _, spec := range path.Specs {
		compute := ix.Compute(namespace, spec)
		if compute == "" && spec.Node == "" && profilesKnown {
			compute = facts.ComputeEC2
			if ix.hasAutoNode {
				compute = facts.ComputeAuto
			}
		}
		computes = append(computes, compute)
	}
	return computes
}

// HybridAgentHelp is what a hybrid node needs. No script can do the second half.
const HybridAgentHelp = "set daemonsets.hybrid.create=true in the agent add-on's configuration, and enableCredentialsFile: true in each hybrid node's nodeadm configuration"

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
	cni := ix.workloads[objectKey{"kube-system", facts.Ref{Kind: facts.DaemonSet, Name: "aws-node"}}]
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
	return listed && !ix.agentDeployed
}

// agent judges whether something on the pod's own node serves it credentials.
func (w *containerCheck) agent() {
	node := w.spec.Node
	if why := w.ix.SecurityGroupsDoubt(w.spec); why != "" {
		w.LeaveUnchecked("security groups for pods", why)
	}
	switch compute := w.ix.Compute(w.users.Key.Namespace, w.spec); {
	case compute == facts.ComputeFargate, compute == facts.ComputeWindows:
		name := map[facts.Compute]string{facts.ComputeFargate: "Fargate", facts.ComputeWindows: "Windows"}[compute]
		w.Fail(linkAgent, Finding{
			Check:   ComputeUnsupported,
			Message: fmt.Sprintf("%s runs on %s, which does not support Pod Identity", w.place(), name),
			Pods:    w.podNames(),
			Origin:  w.pod.origin(),
			Help:    "use IRSA for this workload and delete the association, or move the workload to Linux nodes",
		})
	case compute == facts.ComputeAuto:
		w.OK(linkAgent, "built into Auto Mode nodes")
	case w.pod.pod != nil && node != "":
		w.agentOn(node, compute)
	case w.pod.owner != facts.Ref{} && w.ix.AgentAbsent() && !w.ix.hasAutoNode && w.ix.Cluster.AutoMode != nil && !*w.ix.Cluster.AutoMode:
		w.Fail(linkAgent, w.missingAgent(""))
	default:
		w.OK(linkAgent, "depends on the node, and no pod has one yet")
	}
}

func (w *containerCheck) agentOn(node string, compute facts.Compute) {
	agents := w.ix.AgentsOn(node)
	record, listed := w.ix.Covers(facts.Scope{Kind: facts.KindAgents})
	switch {
	case w.ix.AgentReadyOn(node):
		w.OK(linkAgent, "ready on the pod's node")
	case slices.ContainsFunc(agents, func(p *facts.Pod) bool { return p.Ready == nil }):
		w.Unknown(linkAgent, "the agent's pod has no status")
	case len(agents) > 0:
		agent := slices.MinFunc(agents, func(a, b *facts.Pod) int { return cmp.Compare(a.Name, b.Name) })
		w.Fail(linkAgent, Finding{
			Check:    AgentNotReady,
			Message:  "the Pod Identity agent is not ready on a node whose pods need it",
			Pods:     w.podNames(),
			Origin:   agent.Origin,
			Notes:    []string{fmt.Sprintf("on node %s, agent pod %s", node, agent.Name)},
			Help:     "read the agent's log; it cannot start on a node with IPv6 disabled unless it is told to bind to IPv4 only",
			Commands: []string{w.ix.Commands.Kubectl(agent.Namespace, "logs", agent.Name, "--all-containers")},
		})
	case w.ix.agentComing && compute != facts.ComputeHybrid:
		w.OK(linkAgent, "the change installs it")
	case !listed:
		w.Unknown(linkAgent, "the agent's pods were not seen: "+record.Gap)
	case compute == "":
		w.Unknown(linkAgent, "there is no agent on the pod's node, which was not seen and may be an Auto Mode node")
	default:
		w.Fail(linkAgent, w.missingAgent(node))
	}
}

func (w *containerCheck) missingAgent(node string) Finding {
	fault := Finding{Check: AgentMissing, Pods: w.podNames(), Origin: w.bindingOrigin()}
	if w.ix.Compute(w.users.Key.Namespace, w.spec) == facts.ComputeHybrid {
		fault.Message, fault.Help = "the Pod Identity agent does not run on a hybrid node whose pods need it", HybridAgentHelp
		return fault
	}
	if !w.ix.agentDeployed {
		fault.Message, fault.Help = "the Pod Identity agent is not installed", "install the add-on"
		fault.Commands, fault.Fixes = []string{w.ix.Commands.InstallAgent()}, []Fix{{Kind: FixAgent}}
		return fault
	}
	fault.Message = "the Pod Identity agent does not run on a node whose pods need it"
	fault.Notes = []string{"on node " + node}
	fault.Help = "find out why the agent's DaemonSet leaves the node out"
	fault.Commands = []string{w.ix.Commands.Kubectl("kube-system", "describe", "daemonset", facts.AgentName)}
	return fault
}

// AWS documents the IPv6 address in brackets, which Go's parser takes only before a port.
var withoutBrackets = strings.NewReplacer("[fd00:ec2::23]:", "[fd00:ec2::23]:", "[fd00:ec2::23]", "fd00:ec2::23")

// proxy looks for a proxy that would stand between the container and the agent.
func (w *containerCheck) proxy(v variables) {
	at := slices.IndexFunc(facts.ProxyVars, func(name string) bool {
		env, _ := w.container.Var(name)
		return w.hasValue(env)
	})
	agent, err := url.Parse(v.uri.Value)
	if at < 0 || err != nil {
		return
	}
	for _, name := range facts.NoProxyVars {
		env, _ := w.container.Var(name)
		through, _ := (&httpproxy.Config{HTTPProxy: "proxy", NoProxy: withoutBrackets.Replace(env.Value)}).ProxyFunc()(agent)
		if through == nil {
			return
		}
		if env.Hidden {
			w.Unknown(linkProxy, "a proxy is set, and "+name+" takes its value from somewhere that was not read")
			return
		}
	}
	w.Warn(linkProxy, Finding{
		Check:   AgentProxied,
		Message: fmt.Sprintf("%s sets %s, and NO_PROXY does not cover the Pod Identity agent", w.place(), facts.ProxyVars[at]),
		Pods:    w.podNames(),
		Origin:  w.pod.origin(),
		Notes:   []string{"some SDKs bypass the proxy for this call, and others do not"},
		Help:    "add 169.254.170.23 and [fd00:ec2::23] to NO_PROXY",
	})
}

// NodesOf returns the nodes that a chain's pods run on, as far as they were seen.
func NodesOf(ix *Index, path Chain) []*facts.Node {
	var nodes []*facts.Node
	for _, spec := range path.Specs {
		if node := ix.Node(spec.Node); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
