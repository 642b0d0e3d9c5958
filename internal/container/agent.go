package container

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// HybridAgentHelp is what a hybrid node needs. No script can do the second half.
const HybridAgentHelp = "set daemonsets.hybrid.create=true in the agent add-on's configuration, and enableCredentialsFile: true in each hybrid node's nodeadm configuration"

// agent judges whether something on the pod's own node serves it credentials.
func (check *containerCheck) agent() {
	node := check.spec.Node
	if why := check.ix.SecurityGroupsDoubt(check.spec); why != "" {
		check.LeaveUnchecked("security groups for pods", why)
	}
	switch compute := check.ix.Compute(check.users.Key.Namespace, check.spec); {
	case compute == facts.ComputeFargate, compute == facts.ComputeWindows:
		name := map[facts.Compute]string{facts.ComputeFargate: "Fargate", facts.ComputeWindows: "Windows"}[compute]
		check.Fail(chain.LinkAgent, finding.Finding{
			Check:   finding.ComputeUnsupported,
			Message: fmt.Sprintf("%s runs on %s, which does not support Pod Identity", check.place(), name),
			Pods:    check.podNames(),
			Origin:  check.pod.Origin(),
			Help:    "use IRSA for this workload and delete the association, or move the workload to Linux nodes",
		})
	case compute == facts.ComputeAuto:
		check.OK(chain.LinkAgent, "built into Auto Mode nodes")
	case check.pod.Pod != nil && node != "":
		check.agentOn(node, compute)
	case check.isScheduled() && check.ix.AgentAbsent() && !check.ix.HasAutoNode && check.ix.Cluster.AutoMode != nil && !*check.ix.Cluster.AutoMode:
		check.Fail(chain.LinkAgent, check.missingAgent(""))
	default:
		check.OK(chain.LinkAgent, "depends on the node, and no pod has one yet")
	}
}

// isScheduled reports whether pods are sure to come: a workload's, or those of a new cluster's add-on.
func (check *containerCheck) isScheduled() bool {
	return check.pod.Owner != facts.Ref{} || check.ix.Cluster.IsNew() && check.ix.IsPlannedAddon(check.users.Key)
}

func (check *containerCheck) agentOn(node string, compute facts.Compute) {
	agents := check.ix.AgentsOn(node)
	record, listed := check.ix.Covers(facts.Scope{Kind: facts.KindAgents})
	switch {
	case check.ix.AgentReadyOn(node):
		check.OK(chain.LinkAgent, "ready on the pod's node")
	case slices.ContainsFunc(agents, func(p *facts.Pod) bool { return p.Ready == nil }):
		check.Unknown(chain.LinkAgent, "the agent's pod has no status")
	case len(agents) > 0:
		agent := slices.MinFunc(agents, func(a, b *facts.Pod) int { return cmp.Compare(a.Name, b.Name) })
		check.Fail(chain.LinkAgent, finding.Finding{
			Check:    finding.AgentNotReady,
			Message:  "the Pod Identity agent is not ready on a node whose pods need it",
			Pods:     check.podNames(),
			Origin:   agent.Origin,
			Notes:    []string{fmt.Sprintf("on node %s, agent pod %s", node, agent.Name)},
			Help:     "read the agent's log; it cannot start on a node with IPv6 disabled unless it is told to bind to IPv4 only",
			Commands: []string{check.ix.Commands.Kubectl(agent.Namespace, "logs", agent.Name, "--all-containers")},
		})
	case check.ix.AgentComing && compute != facts.ComputeHybrid:
		check.OK(chain.LinkAgent, "the change installs it")
	case !listed:
		check.Unknown(chain.LinkAgent, "the agent's pods were not seen: "+record.Gap)
	case compute == "":
		check.Unknown(chain.LinkAgent, "there is no agent on the pod's node, which was not seen and may be an Auto Mode node")
	default:
		check.Fail(chain.LinkAgent, check.missingAgent(node))
	}
}

func (check *containerCheck) missingAgent(node string) finding.Finding {
	fault := finding.Finding{Check: finding.AgentMissing, Pods: check.podNames(), Origin: check.bindingOrigin()}
	if check.ix.Compute(check.users.Key.Namespace, check.spec) == facts.ComputeHybrid {
		fault.Message, fault.Help = "the Pod Identity agent does not run on a hybrid node whose pods need it", HybridAgentHelp
		return fault
	}
	if check.ix.Cluster.IsNew() && !check.ix.AgentDeployed {
		fault.Message, fault.Help = "the new cluster gets no Pod Identity agent", "add the add-on "+facts.AgentName+" to the change, or what installs the agent to the input"
		fault.Fixes = []finding.Fix{{Kind: finding.FixAgent}}
		return fault
	}
	if !check.ix.AgentDeployed {
		fault.Message, fault.Help = "the Pod Identity agent is not installed", "install the add-on"
		fault.Commands, fault.Fixes = []string{check.ix.Commands.InstallAgent()}, []finding.Fix{{Kind: finding.FixAgent}}
		return fault
	}
	fault.Message = "the Pod Identity agent does not run on a node whose pods need it"
	fault.Notes = []string{"on node " + node}
	fault.Help = "find out why the agent's DaemonSet leaves the node out"
	fault.Commands = []string{check.ix.Commands.Kubectl("kube-system", "describe", "daemonset", facts.AgentName)}
	return fault
}
