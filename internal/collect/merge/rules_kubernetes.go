package merge

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/sets"
)

// namespaceRules join labels, since several charts often declare one namespace, each with labels of its own.
func namespaceRules(webhooks []facts.Webhook) rules[facts.Namespace] {
	return rules[facts.Namespace]{
		name:    func(n *facts.Namespace) string { return "namespace " + n.Name },
		origin:  func(n *facts.Namespace) *facts.Origin { return &n.Origin },
		partial: func(n *facts.Namespace) bool { return len(n.Labels) == 0 },
		same:    func(a, b *facts.Namespace) bool { return !conflictOnSelectedLabel(a, b, webhooks) },
		join: func(first, second *facts.Namespace) {
			first.Labels = maps.Clone(first.Labels)
			maps.Copy(first.Labels, second.Labels)
		},
	}
}

// conflictOnSelectedLabel reports whether two manifests give different values to a label that a webhook tests.
func conflictOnSelectedLabel(a, b *facts.Namespace, webhooks []facts.Webhook) bool {
	return slices.ContainsFunc(webhooks, func(webhook facts.Webhook) bool {
		return slices.ContainsFunc(webhook.NamespaceSelector, func(term facts.Requirement) bool {
			x, inA := a.Labels[term.Key]
			y, inB := b.Labels[term.Key]
			return inA && inB && x != y
		})
	})
}

var serviceAccountRules = rules[facts.ServiceAccount]{
	name:   func(a *facts.ServiceAccount) string { return "service account " + a.String() },
	origin: func(a *facts.ServiceAccount) *facts.Origin { return &a.Origin },
	same: func(a, b *facts.ServiceAccount) bool {
		return maps.Equal(a.Annotations, b.Annotations) && slices.Equal(a.Strays, b.Strays) && a.GeneratedBy == b.GeneratedBy
	},
	bearing: func(a *facts.ServiceAccount) ([]facts.Key, bool) { return []facts.Key{a.Key}, saysRole(*a) },
}

var workloadRules = rules[facts.Workload]{
	name: func(w *facts.Workload) string {
		if w.Part != "" {
			return "the " + w.Part + " of " + objectName(w.Kind, w.Group, w.Key)
		}
		return objectName(w.Kind, w.Group, w.Key)
	},
	origin: func(w *facts.Workload) *facts.Origin { return &w.Origin },
	bearing: func(w *facts.Workload) ([]facts.Key, bool) {
		accounts, matters := podBearing(w.Namespace, &w.Template)
		return accounts, matters || len(w.Strays) > 0
	},
}

func objectName(kind, group string, key facts.Key) string {
	if group != "" {
		kind += "." + group
	}
	return kind + " " + key.String()
}

var podRules = rules[facts.Pod]{
	name:    func(p *facts.Pod) string { return "pod " + p.String() },
	origin:  func(p *facts.Pod) *facts.Origin { return &p.Origin },
	bearing: func(p *facts.Pod) ([]facts.Key, bool) { return podBearing(p.Namespace, &p.Spec) },
}

var nodeRules = rules[facts.Node]{
	name:   func(n *facts.Node) string { return "node " + n.Name },
	origin: func(n *facts.Node) *facts.Origin { return &n.Origin },
}

var webhookRules = rules[facts.Webhook]{
	name:   func(w *facts.Webhook) string { return "webhook " + w.Name },
	origin: func(w *facts.Webhook) *facts.Origin { return &w.Origin },
}

var envSourceRules = rules[facts.EnvSource]{
	name:   func(e *facts.EnvSource) string { return e.Kind + " " + e.String() },
	origin: func(e *facts.EnvSource) *facts.Origin { return &e.Origin },
	bearing: func(e *facts.EnvSource) ([]facts.Key, bool) {
		return nil, slices.ContainsFunc(e.Keys, isCredentialName)
	},
}

// resourceRules let a claim that files disagree about lead to each of its volumes, since few claims concern AWS.
var resourceRules = rules[facts.Resource]{
	name:   func(r *facts.Resource) string { return objectName(r.Kind, r.Group, r.Key) },
	origin: func(r *facts.Resource) *facts.Origin { return &r.Origin },
	bearing: func(r *facts.Resource) ([]facts.Key, bool) {
		return nil, len(r.Requests)+len(r.References)+len(r.TokenAudiences)+len(r.RoleMap)+len(r.Flaw) > 0
	},
	same: func(a, b *facts.Resource) bool {
		return isClaim(a) || reflect.DeepEqual(withoutPlaces(*a), withoutPlaces(*b))
	},
	join: func(first, second *facts.Resource) {
		if isClaim(first) {
			first.References = slices.Concat(first.References, second.References)
			slices.SortFunc(first.References, func(a, b facts.Reference) int { return cmp.Compare(a.Name, b.Name) })
			first.References = slices.Compact(first.References)
		}
	},
}

func isClaim(r *facts.Resource) bool { return r.Kind == "PersistentVolumeClaim" && r.Group == "" }

// withoutPlaces returns a copy that does not say in which file and on which lines it stands.
func withoutPlaces(r facts.Resource) facts.Resource {
	r.Origin = facts.Origin{}
	r.Requests = slices.Clone(r.Requests)
	for i := range r.Requests {
		request := &r.Requests[i]
		request.Setting.Line = 0
		request.Role.Field.Line = 0
		request.Hops = slices.Clone(request.Hops)
		for j := range request.Hops {
			request.Hops[j].Field.Line = 0
		}
	}
	return r
}

// Where files disagree about RBAC, what either grants counts, so that no right is wrongly called missing.
var tokenRoleRules = rules[facts.TokenRole]{
	name:   func(r *facts.TokenRole) string { return r.Kind + " " + r.String() },
	origin: func(r *facts.TokenRole) *facts.Origin { return &r.Origin },
	same:   func(_, _ *facts.TokenRole) bool { return true },
	join: func(first, second *facts.TokenRole) {
		first.MintsAny = first.MintsAny || second.MintsAny
		first.Aggregated = first.Aggregated || second.Aggregated
		first.Mints = union(first.Mints, second.Mints)
	},
}

var roleBindingRules = rules[facts.RoleBinding]{
	name:   func(b *facts.RoleBinding) string { return b.Kind + " " + b.String() + " to " + b.Role.String() },
	origin: func(b *facts.RoleBinding) *facts.Origin { return &b.Origin },
	same:   func(_, _ *facts.RoleBinding) bool { return true },
	join:   func(first, second *facts.RoleBinding) { first.Subjects = union(first.Subjects, second.Subjects) },
}

// networkPolicyRules let two versions of a policy stand as one that is not read, since few policies concern AWS.
var networkPolicyRules = rules[facts.NetworkPolicy]{
	name:   func(p *facts.NetworkPolicy) string { return p.Kind + " " + p.String() },
	origin: func(p *facts.NetworkPolicy) *facts.Origin { return &p.Origin },
	same:   func(_, _ *facts.NetworkPolicy) bool { return true },
	join: func(first, second *facts.NetworkPolicy) {
		if !reflect.DeepEqual(first.PodSelector, second.PodSelector) || !reflect.DeepEqual(first.Egress, second.Egress) {
			*first = facts.NetworkPolicy{Key: first.Key, Kind: "ambiguous " + second.Kind, Proposed: first.Proposed, Origin: first.Origin}
		}
	},
}

var imageRules = rules[facts.Image]{
	name: func(i *facts.Image) string {
		if len(i.Digests) > 0 {
			return "image " + i.Digests[0]
		}
		return "image " + strings.Join(i.Names, ", ")
	},
	origin:  func(i *facts.Image) *facts.Origin { return &i.Origin },
	partial: func(i *facts.Image) bool { return i.Gap != "" },
	same:    func(_, _ *facts.Image) bool { return true },
	join:    func(first, second *facts.Image) { first.Names = union(first.Names, second.Names) },
}

func union(a, b []string) []string {
	return sets.Sorted(slices.Concat(a, b))
}
