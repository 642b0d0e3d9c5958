package kinds

// NetworkPolicy is Kubernetes's own kind of that name.
const NetworkPolicy = "NetworkPolicy"

// OtherPolicies are the network policies whose rules are not read. They are no targets, and so are not in All.
var OtherPolicies = []Kind{
	{Group: "cilium.io", Name: "CiliumNetworkPolicy", Plural: "ciliumnetworkpolicies", Versions: []string{"v2"}},
	{
		Group: "cilium.io", Name: "CiliumClusterwideNetworkPolicy", Plural: "ciliumclusterwidenetworkpolicies", Versions: []string{"v2"},
		ClusterScoped: true,
	},
	{Group: "crd.projectcalico.org", Name: NetworkPolicy, Plural: "networkpolicies", Versions: v1},
	{Group: "crd.projectcalico.org", Name: "GlobalNetworkPolicy", Plural: "globalnetworkpolicies", Versions: v1, ClusterScoped: true},
	{Group: CalicoViewGroup, Name: NetworkPolicy, Plural: "networkpolicies", Versions: []string{"v3"}},
	{Group: CalicoViewGroup, Name: "GlobalNetworkPolicy", Plural: "globalnetworkpolicies", Versions: []string{"v3"}, ClusterScoped: true},
	{Group: "networking.k8s.aws", Name: "ApplicationNetworkPolicy", Plural: "applicationnetworkpolicies", Versions: v1alpha1},
	{Group: "networking.k8s.aws", Name: "ClusterNetworkPolicy", Plural: "clusternetworkpolicies", Versions: v1alpha1, ClusterScoped: true},
}

// CalicoViewGroup is the one that manifests use. Its objects are stored under crd.projectcalico.org.
const CalicoViewGroup = "projectcalico.org"

// Challenge is where cert-manager tells why an issuer failed.
var Challenge = Kind{Group: "acme.cert-manager.io", Name: "Challenge", Plural: "challenges", Versions: v1}

// FindPolicy returns the row of a network policy of any kind.
func FindPolicy(group, kind string) (Kind, bool) {
	if group == networkingGroup && kind == NetworkPolicy {
		return Find(group, kind)
	}
	for i := range OtherPolicies {
		if OtherPolicies[i].Name == kind && OtherPolicies[i].Group == group {
			return OtherPolicies[i], true
		}
	}
	return Kind{}, false
}
