package facts

// NetworkPolicy is one that limits egress. Those that limit only ingress are left out.
type NetworkPolicy struct {
	Key
	// Kind is "NetworkPolicy", or another kind whose rules are not read, such as
	// "CiliumNetworkPolicy". One of those may allow what the rest deny.
	Kind        string        `json:"kind"`
	PodSelector []Requirement `json:"podSelector,omitempty"`
	Egress      []EgressRule  `json:"egress,omitempty"`
	Proposed    bool          `json:"proposed,omitzero"`
	Origin      Origin        `json:"origin,omitzero"`
}

// EgressRule allows some ports to some peers. An empty list stands for all.
type EgressRule struct {
	To    []Peer `json:"to,omitempty"`
	Ports []Port `json:"ports,omitempty"`
}

// Peer is a block of addresses or, with no CIDR, some pods.
type Peer struct {
	CIDR   string   `json:"cidr,omitempty"`
	Except []string `json:"except,omitempty"`
	// OtherNamespaces is whether it has a namespaceSelector, even an empty one.
	OtherNamespaces   bool          `json:"otherNamespaces,omitzero"`
	NamespaceSelector []Requirement `json:"namespaceSelector,omitempty"`
	PodSelector       []Requirement `json:"podSelector,omitempty"`
}

// Port is a range of ports, or a named one. With neither, it is every port of the protocol.
type Port struct {
	Protocol string `json:"protocol"`
	First    int    `json:"first,omitzero"`
	Last     int    `json:"last,omitzero"`
	Name     string `json:"name,omitempty"`
}

// NetworkPart is what a system pod does for the network.
type NetworkPart string

// The parts.
const (
	ClusterDNS   NetworkPart = "cluster-dns"
	NodeLocalDNS NetworkPart = "node-local-dns"
	// VPCCNI does not enforce network policies, and VPCCNIEnforcing does.
	VPCCNI          NetworkPart = "vpc-cni"
	VPCCNIEnforcing NetworkPart = "vpc-cni-enforcing"
	Cilium          NetworkPart = "cilium"
	Calico          NetworkPart = "calico"
)
