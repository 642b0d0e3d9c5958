package merge

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// rules say how two descriptions of one sort of object combine.
type rules[T any] struct {
	// name identifies an object, and is how an error calls it.
	name   func(*T) string
	origin func(*T) *facts.Origin
	// partial objects were only listed. They yield to any full description.
	partial func(*T) bool
	same    func(a, b *T) bool
	// join adds to the first description what a second, which agrees, has more.
	join func(first, second *T)
}

// overlay returns under with over's objects in place of their namesakes. Two in
// over that disagree are an error, since neither has a better claim.
func overlay[T any](under *[]T, over []T, r rules[T]) error {
	if len(over) == 0 {
		return nil
	}
	at := make(map[string]int, len(*under)+len(over))
	for i := range *under {
		at[r.name(&(*under)[i])] = i
	}
	laid := map[int]bool{}
	isPartial := func(item *T) bool { return r.partial != nil && r.partial(item) }
	for i := range over {
		item := &over[i]
		name := r.name(item)
		j, exists := at[name]
		switch {
		case !exists:
			at[name], laid[len(*under)] = len(*under), true
			*under = append(*under, *item)
		case isPartial(item):
		case !laid[j] || isPartial(&(*under)[j]):
			(*under)[j], laid[j] = *item, true
		case !r.agree((*under)[j], *item):
			return hint.With(fmt.Errorf("%s and %s describe %s differently", r.origin(&(*under)[j]), r.origin(item), name), "give only the one that holds")
		case r.join != nil:
			r.join(&(*under)[j], item)
		}
	}
	return nil
}

func (r rules[T]) agree(a, b T) bool {
	if r.same != nil {
		return r.same(&a, &b)
	}
	*r.origin(&a), *r.origin(&b) = facts.Origin{}, facts.Origin{}
	return reflect.DeepEqual(a, b)
}

func sameProvider(a, b *facts.Provider) bool {
	return slices.Equal(slices.Sorted(slices.Values(a.ClientIDs)), slices.Sorted(slices.Values(b.ClientIDs)))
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

func sameRole(a, b *facts.Role) bool {
	x, y := jsontext.Value(a.Trust), jsontext.Value(b.Trust)
	return a.ARN == b.ARN && (a.Trust == b.Trust || x.Canonicalize() == nil && y.Canonicalize() == nil && string(x) == string(y))
}

func roleName(r *facts.Role) string {
	key := facts.KeyOfRole(r.ARN)
	if r.ARN == "" {
		return "the policy at " + r.Origin.String()
	}
	return "role " + key.Name + " of " + string(key.Account)
}

// layOver changes s as applying the layer would.
func layOver(s, layer *facts.Snapshot) error {
	applyDeletions(s, layer)
	dropReplacedPods(s, layer)
	keepHistory(s, layer)
	s.Quotas = append(s.Quotas, layer.Quotas...)
	s.Coverage = append(s.Coverage, layer.Coverage...)
	s.Permissions = append(s.Permissions, layer.Permissions...)
	s.AddonVersions = append(s.AddonVersions, layer.AddonVersions...)
	s.Unread = append(s.Unread, layer.Unread...)
	s.Skipped.Files += layer.Skipped.Files
	s.Skipped.Objects += layer.Skipped.Objects
	return cmp.Or(
		overlay(&s.Namespaces, layer.Namespaces, rules[facts.Namespace]{
			name: func(n *facts.Namespace) string { return "namespace " + n.Name }, origin: func(n *facts.Namespace) *facts.Origin { return &n.Origin },
			partial: func(n *facts.Namespace) bool { return len(n.Labels) == 0 },
			// Several charts often declare one namespace, each with labels of its own.
			same: func(a, b *facts.Namespace) bool {
				return !conflictOnSelectedLabel(a, b, slices.Concat(s.Webhooks, layer.Webhooks))
			},
			join: func(first, second *facts.Namespace) {
				first.Labels = maps.Clone(first.Labels)
				maps.Copy(first.Labels, second.Labels)
			},
		}),
		overlay(&s.ServiceAccounts, layer.ServiceAccounts, rules[facts.ServiceAccount]{
			name: func(a *facts.ServiceAccount) string { return "service account " + a.String() }, origin: func(a *facts.ServiceAccount) *facts.Origin { return &a.Origin },
		}),
		overlay(&s.Workloads, layer.Workloads, rules[facts.Workload]{
			name: func(w *facts.Workload) string { return w.Kind + " " + w.String() }, origin: func(w *facts.Workload) *facts.Origin { return &w.Origin },
		}),
		overlay(&s.Pods, layer.Pods, rules[facts.Pod]{
			name: func(p *facts.Pod) string { return "pod " + p.String() }, origin: func(p *facts.Pod) *facts.Origin { return &p.Origin },
		}),
		overlay(&s.Nodes, layer.Nodes, rules[facts.Node]{
			name: func(n *facts.Node) string { return "node " + n.Name }, origin: func(n *facts.Node) *facts.Origin { return &n.Origin },
		}),
		overlay(&s.Webhooks, layer.Webhooks, rules[facts.Webhook]{
			name: func(w *facts.Webhook) string { return "webhook " + w.Name }, origin: func(w *facts.Webhook) *facts.Origin { return &w.Origin },
		}),
		overlay(&s.EnvSources, layer.EnvSources, rules[facts.EnvSource]{
			name: func(e *facts.EnvSource) string { return e.Kind + " " + e.String() }, origin: func(e *facts.EnvSource) *facts.Origin { return &e.Origin },
		}),
		overlay(&s.Associations, layer.Associations, rules[facts.Association]{
			name: func(a *facts.Association) string { return "the association of " + a.String() }, origin: func(a *facts.Association) *facts.Origin { return &a.Origin },
			partial: func(a *facts.Association) bool { return a.RoleARN == "" },
		}),
		overlay(&s.Addons, layer.Addons, rules[facts.Addon]{
			name: func(a *facts.Addon) string { return "add-on " + a.Name }, origin: func(a *facts.Addon) *facts.Origin { return &a.Origin },
		}),
		overlay(&s.FargateProfiles, layer.FargateProfiles, rules[facts.FargateProfile]{
			name: func(p *facts.FargateProfile) string { return "Fargate profile " + p.Name }, origin: func(p *facts.FargateProfile) *facts.Origin { return &p.Origin },
		}),
		overlay(&s.Roles, layer.Roles, rules[facts.Role]{
			name: roleName, origin: func(r *facts.Role) *facts.Origin { return &r.Origin }, same: sameRole,
			partial: func(r *facts.Role) bool { return r.Trust == "" && !r.Planned },
		}),
		overlay(&s.Providers, layer.Providers, rules[facts.Provider]{
			name: func(p *facts.Provider) string { return "provider " + p.ARN() }, origin: func(p *facts.Provider) *facts.Origin { return &p.Origin }, same: sameProvider,
			partial: func(p *facts.Provider) bool { return !p.Described },
		}),
	)
}
