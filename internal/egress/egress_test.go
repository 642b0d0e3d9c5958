package egress

import (
	"net/netip"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

func TestAllows(t *testing.T) {
	agent := Agent(netip.MustParseAddr("169.254.170.23"), facts.Calico)
	dns := DNS("payments", nil, nil)
	named := func(key, value string) []facts.Requirement {
		return []facts.Requirement{{Key: key, Operator: "In", Values: []string{value}}}
	}
	to := func(peer facts.Peer) facts.EgressRule { return facts.EgressRule{To: []facts.Peer{peer}} }
	on := func(port facts.Port) facts.EgressRule { return facts.EgressRule{Ports: []facts.Port{port}} }
	for name, c := range map[string]struct {
		rule facts.EgressRule
		to   Destination
		want policy.Truth
	}{
		"an empty rule":                {facts.EgressRule{}, STS, policy.Yes},
		"a range of ports":             {on(facts.Port{Protocol: "TCP", First: 400, Last: 500}), STS, policy.Yes},
		"another protocol":             {on(facts.Port{Protocol: "TCP", First: 53}), dns, policy.No},
		"a named port":                 {on(facts.Port{Protocol: "UDP", Name: "dns"}), dns, policy.Maybe},
		"STS is no pod":                {to(facts.Peer{OtherNamespaces: true}), STS, policy.No},
		"a block may hold an endpoint": {to(facts.Peer{CIDR: "10.0.0.0/8"}), STS, policy.Maybe},
		"all but instance metadata":    {to(facts.Peer{CIDR: "0.0.0.0/0", Except: []string{"169.254.169.254/32"}}), STS, policy.Yes},
		"all but link-local":           {to(facts.Peer{CIDR: "0.0.0.0/0", Except: []string{"169.254.0.0/16"}}), agent, policy.No},
		"pods of its own namespace":    {to(facts.Peer{PodSelector: named("k8s-app", "kube-dns")}), dns, policy.No},
		"kube-system by its name":      {to(facts.Peer{OtherNamespaces: true, NamespaceSelector: named("kubernetes.io/metadata.name", "kube-system")}), dns, policy.Yes},
		"a label that was not seen":    {to(facts.Peer{OtherNamespaces: true, NamespaceSelector: named("name", "kube-system")}), dns, policy.Maybe},
	} {
		selecting := []*facts.NetworkPolicy{{Kind: "NetworkPolicy", Egress: []facts.EgressRule{c.rule}}}
		if got := Allows(selecting, c.to); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAPolicyOfAnotherKindMayAllowWhatTheOthersDoNot(t *testing.T) {
	if got := Allows([]*facts.NetworkPolicy{{Kind: "NetworkPolicy"}, {Kind: "CiliumNetworkPolicy"}}, STS); got != policy.Maybe {
		t.Errorf("got %v", got)
	}
}
