package program

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/egress"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// network is what the facts say of the cluster's own.
type network struct {
	ix *index.Index
	// policies are keyed by namespace; those under "" may apply anywhere.
	policies map[string][]*facts.NetworkPolicy
	dns      []*facts.Pod
	// cni is the one that enforces policies if there is one, and else any that was seen.
	cni facts.NetworkPart
}

func newNetwork(ix *index.Index) *network {
	n := &network{ix: ix, policies: map[string][]*facts.NetworkPolicy{}}
	for i := range ix.NetworkPolicies {
		p := &ix.NetworkPolicies[i]
		n.policies[p.Namespace] = append(n.policies[p.Namespace], p)
	}
	precedence := []facts.NetworkPart{facts.VPCCNI, facts.VPCCNIEnforcing, facts.Calico, facts.Cilium}
	note := func(part facts.NetworkPart) {
		if part != "" && slices.Index(precedence, part) > slices.Index(precedence, n.cni) {
			n.cni = part
		}
	}
	for i := range ix.Pods {
		pod := &ix.Pods[i]
		if note(pod.Spec.Network); pod.Spec.Network == facts.ClusterDNS {
			n.dns = append(n.dns, pod)
		}
	}
	for i := range ix.Workloads {
		note(ix.Workloads[i].Template.Network)
	}
	return n
}

// judge adds a link only where something stands between the program and its credentials.
func (n *network) judge(trace *chain.Trace) {
	if trace.Chain.Use.Mechanism == assume.PodIdentity {
		n.judgeWayToAgent(trace)
		return
	}
	if n.judgeEndpoint(trace) || usesProxy(trace.Program.Container) {
		return
	}
	if n.judgeEgress(trace, n.toDNS(trace.Program)) || n.judgeEgress(trace, toSTS) {
		return
	}
	if fault, isDown := n.dnsDown(trace); isDown {
		if _, listed := n.ix.Recorded(facts.Scope{Kind: facts.KindPods, Namespace: n.dns[0].Namespace}); listed || n.isListed(facts.KindNetwork, "") {
			trace.Fail(chain.LinkNetwork, fault)
		} else {
			trace.Warn(chain.LinkNetwork, fault)
		}
	}
}

func (n *network) judgeWayToAgent(trace *chain.Trace) {
	if n.judgeEgress(trace, toAgent(trace.Program, n.cni)) || n.cni != "" {
		return
	}
	if selecting := n.selecting(trace.Program); len(selecting) > 0 {
		if to := toAgent(trace.Program, facts.Cilium); egress.Allows(selecting, to.Destination) == policy.No {
			trace.LeaveUnchecked("egress to "+to.name, "an ipBlock allows it, which Cilium would not honour, and the CNI was not seen")
		}
	}
}

func (n *network) isListed(kind facts.Kind, namespace string) bool {
	_, listed := n.ix.Recorded(facts.Scope{Kind: kind, Namespace: namespace})
	return listed
}

func usesProxy(c *facts.Container) bool {
	return slices.ContainsFunc(c.Env, func(v facts.EnvVar) bool { return v.IsSet() && slices.Contains(facts.ProxyVars, v.Name) })
}

func isSTSHost(host string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(host), "."), func(label string) bool { return label == "sts" || label == "sts-fips" })
}

// judgeEndpoint reports whether a variable sends the call for credentials elsewhere.
func (n *network) judgeEndpoint(trace *chain.Trace) bool {
	variable, _ := trace.Program.Container.Var(facts.EnvSTSEndpoint)
	if !variable.IsSet() {
		variable, _ = trace.Program.Container.Var(facts.EnvEndpoint)
	}
	if variable.Hidden {
		trace.LeaveUnchecked("the STS endpoint", variable.Name+" takes its value from somewhere that was not read")
	}
	address, err := url.Parse(variable.Value)
	if variable.Value == "" || err == nil && isSTSHost(cmp.Or(address.Hostname(), variable.Value)) {
		return false
	}
	help := "remove the variable, unless that address passes calls on to STS"
	if variable.Name == facts.EnvEndpoint {
		help = "set the variable of the one service instead, such as AWS_ENDPOINT_URL_S3"
	}
	trace.Warn(chain.LinkNetwork, finding.Finding{
		Check: finding.EndpointOverridden, Pods: podsOf(trace), Origin: trace.Program.Pod.Origin(), Help: help,
		Message: trace.Program.String() + " sets " + variable.Name + ", so recent SDKs send its token there and not to STS",
		Found:   finding.Labelled("endpoint is", variable.Value),
	})
	return true
}

func (n *network) dnsDown(trace *chain.Trace) (finding.Finding, bool) {
	p := trace.Program
	mayServe := func(pod *facts.Pod) bool { return pod.Ready == nil || *pod.Ready }
	// An Auto Mode node has a DNS server of its own.
	if len(n.dns) == 0 || p.Spec.OwnDNS || p.Pod.Pod == nil || p.Pod.Finished || n.ix.Compute(p.Namespace, p.Spec) == facts.ComputeAuto || slices.ContainsFunc(n.dns, mayServe) {
		return finding.Finding{}, false
	}
	return finding.Finding{
		Check: finding.DNSUnavailable, Message: "the cluster's DNS has no ready pod, so STS does not resolve", Pods: podsOf(trace), Origin: n.dns[0].Origin,
		Help:     "get the DNS pods running; a pod that must start before them, such as Karpenter, needs dnsPolicy: Default",
		Commands: []string{n.ix.Commands.Kubectl(n.dns[0].Namespace, "describe", "pod", n.dns[0].Name)},
	}, true
}

// route is a destination, in words too.
type route struct {
	egress.Destination
	name, rule string
}

var toSTS = route{egress.STS, "STS", "TCP 443 to 0.0.0.0/0, or to the addresses of the VPC endpoint for STS"}

func (n *network) toDNS(p *chain.Program) route {
	var systemLabels, podLabels map[string]string
	if system := n.ix.NamespaceNamed("kube-system"); system != nil {
		systemLabels = system.Labels
	}
	if len(n.dns) > 0 {
		podLabels = n.dns[0].Spec.Labels
	}
	return route{egress.DNS(p.Namespace, systemLabels, podLabels), "DNS", "UDP and TCP 53 to the DNS pods in kube-system"}
}

func toAgent(p *chain.Program, cni facts.NetworkPart) route {
	address := netip.MustParseAddr("169.254.170.23")
	uri, _ := p.Container.Var(facts.EnvContainerURI)
	if parsed, err := url.Parse(uri.Value); err == nil {
		if own, err := netip.ParseAddr(parsed.Hostname()); err == nil {
			address = own
		}
	}
	rule := "TCP 80 to " + netip.PrefixFrom(address, address.BitLen()).String()
	if cni == facts.Cilium {
		rule = "TCP 80 with no `to`, or use a CiliumNetworkPolicy with toEntities: [host]; under Cilium no ipBlock matches the agent"
	}
	return route{egress.Agent(address, cni), "the Pod Identity agent", rule}
}

func (n *network) selecting(p *chain.Program) []*facts.NetworkPolicy {
	if p.Spec.HostNetwork || len(n.policies[p.Namespace]) == 0 {
		return nil
	}
	policies := n.policies[p.Namespace]
	if p.Namespace != "" {
		policies = slices.Concat(policies, slices.DeleteFunc(slices.Clone(n.policies[""]), egress.IsRead))
	}
	return egress.Selecting(policies, p.Spec.Labels)
}

// judgeEgress reports whether the policies keep the program from a destination.
func (n *network) judgeEgress(trace *chain.Trace, to route) bool {
	selecting := n.selecting(trace.Program)
	switch egress.Allows(selecting, to.Destination) {
	case policy.Yes:
		return false
	case policy.Maybe:
		trace.LeaveUnchecked("egress to "+to.name, "a network policy allows only some addresses, or one of another kind may allow it")
		return false
	case policy.No:
	}
	p := trace.Program
	fault := blocked(trace, selecting, to)
	mountsSecrets := slices.ContainsFunc(p.Spec.Volumes, func(v facts.Volume) bool { return v.SecretProviderClass != "" })
	switch enforced, known := n.enforces(p); {
	// Its role may be there only for the volume, whose provider makes the calls.
	case mountsSecrets && trace.Chain.Resource == "":
		trace.LeaveUnchecked("egress to "+to.name, "a network policy blocks it, which matters only if the container itself calls AWS")
	case enforced && n.isListed(facts.KindNetworkPolicies, p.Namespace):
		trace.Fail(chain.LinkNetwork, fault)
	case known && !enforced:
		fault.Severity, fault.Notes = finding.Warning, append(fault.Notes, "nothing that was seen enforces network policies here, so it fails only once something does")
		trace.Report(fault)
	default:
		trace.Warn(chain.LinkNetwork, fault)
	}
	return true
}

func (n *network) enforces(p *chain.Program) (enforced, known bool) {
	switch n.ix.Compute(p.Namespace, p.Spec) {
	case facts.ComputeFargate:
		return false, true
	case facts.ComputeAuto, facts.ComputeWindows:
		return false, false
	}
	return n.cni != "" && n.cni != facts.VPCCNI, n.cni != "" && (n.isListed(facts.KindNetwork, "") || n.isListed(facts.KindPods, ""))
}

func blocked(trace *chain.Trace, selecting []*facts.NetworkPolicy, to route) finding.Finding {
	selecting = slices.DeleteFunc(slices.Clone(selecting), func(p *facts.NetworkPolicy) bool { return !egress.IsRead(p) })
	first := slices.MinFunc(selecting, func(a, b *facts.NetworkPolicy) int { return cmp.Compare(a.Name, b.Name) })
	fault := finding.Finding{
		Check: finding.EgressBlocked, Pods: podsOf(trace), Origin: first.Origin,
		Message: "the network policy " + first.String() + " keeps pods from " + to.name,
		Notes:   []string{"it selects " + trace.Program.String()},
		Help:    "add an egress rule for " + to.rule,
	}
	if len(selecting) > 1 {
		fault.Notes = append(fault.Notes, "no rule of the other policies that select them allows it either")
	}
	return fault
}
