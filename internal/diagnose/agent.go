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

func (f *Facts) indexAgents() {
	for i := range f.Pods {
		if pod := &f.Pods[i]; pod.Spec.IsAgent() {
			f.agents[pod.Spec.Node] = append(f.agents[pod.Spec.Node], pod)
		}
	}
	f.agentDeployed = len(f.agents) > 0 ||
		slices.ContainsFunc(f.Workloads, func(w facts.Workload) bool { return w.Template.IsAgent() }) ||
		slices.ContainsFunc(f.Addons, func(a facts.Addon) bool { return a.Name == facts.AgentName })
	// An agent that a file or a plan brings has had no chance to start yet.
	f.agentComing = slices.ContainsFunc(f.Addons, func(a facts.Addon) bool { return a.Name == facts.AgentName && a.Planned }) ||
		slices.ContainsFunc(f.Workloads, func(w facts.Workload) bool { return w.Proposed && w.Template.IsAgent() })
	f.hasAutoNode = slices.ContainsFunc(f.Nodes, func(n facts.Node) bool { return n.Compute == facts.ComputeAuto })
}

// Compute returns the sort of node that a pod runs on or is sure to get, or "".
func (f *Facts) Compute(namespace string, spec *facts.PodSpec) facts.Compute {
	if node := f.nodes[spec.Node]; node != nil && spec.Compute != facts.ComputeFargate {
		return node.Compute
	}
	if spec.Compute == "" && spec.Node == "" && !spec.AvoidsFargate && slices.ContainsFunc(f.FargateProfiles, func(p facts.FargateProfile) bool {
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
func (f *Facts) Computes(namespace string, chain Chain) []facts.Compute {
	_, profilesKnown := f.Covers(facts.Scope{Kind: facts.KindFargateProfiles})
	var computes []facts.Compute
	for _, spec := range chain.specs {
		compute := f.Compute(namespace, spec)
		if compute == "" && spec.Node == "" && profilesKnown {
			compute = facts.ComputeEC2
			if f.hasAutoNode {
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
func (f *Facts) AgentReadyOn(node string) bool {
	return node != "" && slices.ContainsFunc(f.agents[node], func(p *facts.Pod) bool { return p.Ready != nil && *p.Ready })
}

// SecurityGroupsDoubt says why a pod with security groups of its own may not reach the agent, or is "".
func (f *Facts) SecurityGroupsDoubt(spec *facts.PodSpec) string {
	if !spec.SecurityGroups {
		return ""
	}
	const need = "Pod Identity reaches a pod with security groups of its own only if the VPC CNI has " + facts.EnvEnforcingMode + "=standard"
	cni := f.workloads[objectKey{"kube-system", facts.Ref{Kind: facts.DaemonSet, Name: "aws-node"}}]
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
func (f *Facts) AgentAbsent() bool {
	_, listed := f.Covers(facts.Scope{Kind: facts.KindAgents})
	return listed && !f.agentDeployed
}

// agent judges whether something on the pod's own node serves it credentials.
func (w *walk) agent() {
	node := w.spec.Node
	if why := w.SecurityGroupsDoubt(w.spec); why != "" {
		w.leavesUnchecked("security groups for pods", why)
	}
	switch compute := w.Compute(w.subject.key.Namespace, w.spec); {
	case compute == facts.ComputeFargate, compute == facts.ComputeWindows:
		name := map[facts.Compute]string{facts.ComputeFargate: "Fargate", facts.ComputeWindows: "Windows"}[compute]
		w.breaks(linkAgent, Finding{
			Check:   ComputeUnsupported,
			Message: fmt.Sprintf("%s runs on %s, which does not support Pod Identity", w.place(), name),
			Pods:    w.podNames(),
			Origin:  w.run.origin(),
			Help:    "use IRSA for this workload and delete the association, or move the workload to Linux nodes",
		})
	case compute == facts.ComputeAuto:
		w.holds(linkAgent, "built into Auto Mode nodes")
	case w.run.pod != nil && node != "":
		w.agentOn(node, compute)
	case w.run.owner != facts.Ref{} && w.AgentAbsent() && !w.hasAutoNode && w.Cluster.AutoMode != nil && !*w.Cluster.AutoMode:
		w.breaks(linkAgent, w.missingAgent(""))
	default:
		w.holds(linkAgent, "depends on the node, and no pod has one yet")
	}
}

func (w *walk) agentOn(node string, compute facts.Compute) {
	agents := w.agents[node]
	record, listed := w.Covers(facts.Scope{Kind: facts.KindAgents})
	switch {
	case w.AgentReadyOn(node):
		w.holds(linkAgent, "ready on the pod's node")
	case slices.ContainsFunc(agents, func(p *facts.Pod) bool { return p.Ready == nil }):
		w.doubts(linkAgent, "the agent's pod has no status")
	case len(agents) > 0:
		agent := slices.MinFunc(agents, func(a, b *facts.Pod) int { return cmp.Compare(a.Name, b.Name) })
		w.breaks(linkAgent, Finding{
			Check:    AgentNotReady,
			Message:  "the Pod Identity agent is not ready on a node whose pods need it",
			Pods:     w.podNames(),
			Origin:   agent.Origin,
			Notes:    []string{fmt.Sprintf("on node %s, agent pod %s", node, agent.Name)},
			Help:     "read the agent's log; it cannot start on a node with IPv6 disabled unless it is told to bind to IPv4 only",
			Commands: []string{w.Kubectl(agent.Namespace, "logs", agent.Name, "--all-containers")},
		})
	case w.agentComing && compute != facts.ComputeHybrid:
		w.holds(linkAgent, "the change installs it")
	case !listed:
		w.doubts(linkAgent, "the agent's pods were not seen: "+record.Gap)
	case compute == "":
		w.doubts(linkAgent, "there is no agent on the pod's node, which was not seen and may be an Auto Mode node")
	default:
		w.breaks(linkAgent, w.missingAgent(node))
	}
}

func (w *walk) missingAgent(node string) Finding {
	finding := Finding{Check: AgentMissing, Pods: w.podNames(), Origin: w.bindingOrigin()}
	if w.Compute(w.subject.key.Namespace, w.spec) == facts.ComputeHybrid {
		finding.Message, finding.Help = "the Pod Identity agent does not run on a hybrid node whose pods need it", HybridAgentHelp
		return finding
	}
	if !w.agentDeployed {
		finding.Message, finding.Help = "the Pod Identity agent is not installed", "install the add-on"
		finding.Commands, finding.Cures = []string{w.InstallAgent()}, []Cure{{Kind: CureAgent}}
		return finding
	}
	finding.Message = "the Pod Identity agent does not run on a node whose pods need it"
	finding.Notes = []string{"on node " + node}
	finding.Help = "find out why the agent's DaemonSet leaves the node out"
	finding.Commands = []string{w.Kubectl("kube-system", "describe", "daemonset", facts.AgentName)}
	return finding
}

// AWS documents the IPv6 address in brackets, which Go's parser takes only before a port.
var withoutBrackets = strings.NewReplacer("[fd00:ec2::23]:", "[fd00:ec2::23]:", "[fd00:ec2::23]", "fd00:ec2::23")

// proxy looks for a proxy that would stand between the container and the agent.
func (w *walk) proxy(v variables) {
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
			w.doubts(linkProxy, "a proxy is set, and "+name+" takes its value from somewhere that was not read")
			return
		}
	}
	w.warns(linkProxy, Finding{
		Check:   AgentProxied,
		Message: fmt.Sprintf("%s sets %s, and NO_PROXY does not cover the Pod Identity agent", w.place(), facts.ProxyVars[at]),
		Pods:    w.podNames(),
		Origin:  w.run.origin(),
		Notes:   []string{"some SDKs bypass the proxy for this call, and others do not"},
		Help:    "add 169.254.170.23 and [fd00:ec2::23] to NO_PROXY",
	})
}

// NodesOf returns the nodes that a chain's pods run on, as far as they were seen.
func (f *Facts) NodesOf(chain Chain) []*facts.Node {
	var nodes []*facts.Node
	for _, spec := range chain.specs {
		if node := f.nodes[spec.Node]; node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
