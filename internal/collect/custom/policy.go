package custom

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

func readNetworkPolicy(o *object, into *facts.Snapshot) {
	spec := o.spec()
	types, rules := spec.key("policyTypes"), boundedItems(spec.key("egress"))
	// Without policyTypes, only a rule makes it one for egress: `egress: []` does not.
	if !lists(types, "Egress") && (len(types.items()) > 0 || len(rules) == 0) {
		if o.proposed {
			// It may replace one that does limit egress.
			gone := facts.Coverage{Kind: facts.KindNetworkPolicies, Namespace: o.Namespace, Name: o.Name, Deleted: true, Origin: o.origin}
			into.Coverage = append(into.Coverage, gone)
		}
		return
	}
	policy := o.policy(o.kind.Name)
	policy.PodSelector = selector(spec.key("podSelector"))
	for _, rule := range rules {
		policy.Egress = append(policy.Egress, egressRule(rule))
	}
	if o.flaw != "" {
		// Like one of another kind, it may allow anything.
		policy = o.policy("unreadable " + o.kind.Name)
	}
	into.NetworkPolicies = append(into.NetworkPolicies, policy)
}

func (o *object) policy(kind string) facts.NetworkPolicy {
	return facts.NetworkPolicy{Key: o.Key, Kind: kind, Proposed: o.proposed, Origin: o.origin}
}

func egressRule(written value) facts.EgressRule {
	var rule facts.EgressRule
	for _, peer := range boundedItems(written.key("to")) {
		rule.To = append(rule.To, facts.Peer{
			CIDR: peer.get("ipBlock.cidr").text(), Except: peer.get("ipBlock.except").texts(),
			OtherNamespaces:   peer.key("namespaceSelector").present(),
			NamespaceSelector: selector(peer.key("namespaceSelector")), PodSelector: selector(peer.key("podSelector")),
		})
	}
	for _, item := range boundedItems(written.key("ports")) {
		port := facts.Port{Protocol: cmp.Or(item.key("protocol").text(), "TCP")}
		if first := item.key("port"); first.raw.Kind() == '"' {
			port.Name = first.text()
		} else {
			port.First = number(first)
			port.Last = max(port.First, number(item.key("endPort")))
		}
		rule.Ports = append(rule.Ports, port)
	}
	return rule
}

func number(v value) int {
	n, err := strconv.Atoi(string(v.raw))
	if err != nil && v.present() {
		v.mustBe("a number")
	}
	return n
}

func selector(written value) []facts.Requirement {
	var terms []facts.Requirement
	labels := decode[map[string]string](written.key("matchLabels"))
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		terms = append(terms, facts.Requirement{Key: key, Operator: "In", Values: []string{labels[key]}})
	}
	for _, term := range boundedItems(written.key("matchExpressions")) {
		terms = append(terms, facts.Requirement{
			Key: term.key("key").required(), Operator: term.key("operator").required(), Values: term.key("values").texts(),
		})
	}
	return terms
}

// readOtherPolicy keeps a selector only where it is one of plain pod labels. With none, the policy may be for any pod.
func readOtherPolicy(o *object, into *facts.Snapshot) {
	policy := o.policy(o.kind.Name)
	if strings.HasSuffix(o.kind.Group, kinds.CalicoViewGroup) {
		policy.Kind = "Calico" + o.kind.Name
	}
	terms := selector(o.spec().key("endpointSelector").or(o.spec().key("podSelector")))
	// Cilium's keys can have a source in front, or stand for the namespace or the ServiceAccount.
	isSpecial := func(term facts.Requirement) bool {
		return strings.Contains(term.Key, ":") || strings.HasPrefix(term.Key, "io.")
	}
	if o.flaw == "" && !o.root.key("specs").present() && !slices.ContainsFunc(terms, isSpecial) {
		policy.PodSelector = terms
	}
	into.NetworkPolicies = append(into.NetworkPolicies, policy)
}
