// Package egress says whether NetworkPolicies let a pod reach STS, DNS or the Pod Identity agent.
package egress

import (
	"net/netip"
	"slices"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Destination is somewhere that a pod must reach.
type Destination struct {
	protocol string
	port     int
	admits   func(facts.Peer) policy.Truth
}

// Selecting returns the policies that isolate a pod for egress, and those of other kinds that may.
func Selecting(policies []*facts.NetworkPolicy, labels map[string]string) []*facts.NetworkPolicy {
	return slices.DeleteFunc(slices.Clone(policies), func(p *facts.NetworkPolicy) bool { return !matches(p.PodSelector, labels) })
}

func matches(selector []facts.Requirement, labels map[string]string) bool {
	_, unmet := admission.Unmet(selector, labels)
	return !unmet
}

// IsRead reports whether a policy is of the kind whose rules are known.
func IsRead(p *facts.NetworkPolicy) bool { return p.Kind == "NetworkPolicy" }

// Allows adds up the rules of the policies that select a pod. With none, everything is allowed.
func Allows(selecting []*facts.NetworkPolicy, to Destination) policy.Truth {
	if !slices.ContainsFunc(selecting, IsRead) {
		return policy.Yes
	}
	allowed := policy.No
	for _, p := range selecting {
		if !IsRead(p) {
			allowed = max(allowed, policy.Maybe)
		}
		for _, rule := range p.Egress {
			allowed = max(allowed, min(anyOf(rule.Ports, to.hasPort), anyOf(rule.To, to.admits)))
		}
	}
	return allowed
}

// anyOf holds for an empty list, which stands for everything.
func anyOf[T any](items []T, test func(T) policy.Truth) policy.Truth {
	if len(items) == 0 {
		return policy.Yes
	}
	best := policy.No
	for _, item := range items {
		best = max(best, test(item))
	}
	return best
}

func (d Destination) hasPort(port facts.Port) policy.Truth {
	switch {
	case port.Protocol != d.protocol:
		return policy.No
	case port.Name != "":
		return policy.Maybe
	case port.First == 0, port.First <= d.port && d.port <= max(port.First, port.Last):
		return policy.Yes
	}
	return policy.No
}

var linkLocal = netip.MustParsePrefix("169.254.0.0/16")

func isLinkLocal(cidr string) bool {
	prefix, err := netip.ParsePrefix(cidr)
	return err == nil && prefix.Bits() >= linkLocal.Bits() && linkLocal.Contains(prefix.Addr())
}

// anyAddress judges a block against a host with no fixed address, which may be public or behind a VPC endpoint.
func anyAddress(peer facts.Peer) policy.Truth {
	prefix, err := netip.ParsePrefix(peer.CIDR)
	switch {
	case isLinkLocal(peer.CIDR):
		return policy.No
	case err == nil && prefix.Bits() == 0 && !slices.ContainsFunc(peer.Except, func(cidr string) bool { return !isLinkLocal(cidr) }):
		return policy.Yes
	}
	return policy.Maybe
}

// STS is reached over HTTPS, and is never a pod.
var STS = Destination{"TCP", 443, func(peer facts.Peer) policy.Truth {
	if peer.CIDR == "" {
		return policy.No
	}
	return anyAddress(peer)
}}

// DNS is the cluster's, as a pod in a namespace sees it. A nil map is labels that were not seen.
func DNS(namespace string, systemLabels, podLabels map[string]string) Destination {
	return Destination{"UDP", 53, func(peer facts.Peer) policy.Truth {
		// A node's own cache may listen on a link-local address.
		if peer.CIDR != "" {
			return max(policy.Maybe, anyAddress(peer))
		}
		if !peer.OtherNamespaces && namespace != "kube-system" {
			return policy.No
		}
		return min(selects(peer.NamespaceSelector, systemLabels, "kubernetes.io/metadata.name", "kube-system"), selects(peer.PodSelector, podLabels, "k8s-app", "kube-dns"))
	}}
}

// selects tests labels of which, if they were not seen, only one is known.
func selects(selector []facts.Requirement, seen map[string]string, key, value string) policy.Truth {
	result := policy.Yes
	for _, term := range selector {
		labels := seen
		switch {
		case term.Key == key:
			labels = map[string]string{key: value}
		case seen == nil:
			result = policy.Maybe
			continue
		}
		if !matches([]facts.Requirement{term}, labels) {
			return policy.No
		}
	}
	return result
}

// Agent is at a fixed address of the node. Cilium counts that as the host, which no block of addresses matches.
func Agent(address netip.Addr, cni facts.NetworkPart) Destination {
	holds := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(address)
	}
	return Destination{"TCP", 80, func(peer facts.Peer) policy.Truth {
		switch _, err := netip.ParsePrefix(peer.CIDR); {
		case peer.CIDR == "" || cni == facts.Cilium:
			return policy.No
		case err != nil:
			return policy.Maybe
		case holds(peer.CIDR) && !slices.ContainsFunc(peer.Except, holds):
			return policy.Yes
		}
		return policy.No
	}}
}
