package merge

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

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
	// doubt, if set, marks the first of two that disagree as unknown, in place of an error.
	doubt func(first *T, why string)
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
	*under = slices.Grow(*under, len(over))
	laid := make(map[int]bool, len(over))
	doubted := map[int]bool{}
	isPartial := func(item *T) bool { return r.partial != nil && r.partial(item) }
	for i := range over {
		item := &over[i]
		name := r.name(item)
		j, exists := at[name]
		switch {
		case !exists:
			at[name] = len(*under)
			laid[len(*under)] = true
			*under = append(*under, *item)
		case isPartial(item), doubted[j]:
		case !laid[j] || isPartial(&(*under)[j]):
			(*under)[j] = *item
			laid[j] = true
		case !r.agree((*under)[j], *item):
			err := fmt.Errorf("%s and %s describe %s differently", r.origin(&(*under)[j]), r.origin(item), name)
			if r.doubt == nil {
				return hint.With(err, "give only the one that holds")
			}
			r.doubt(&(*under)[j], err.Error())
			doubted[j] = true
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

// layOver changes s as applying the layer would.
func layOver(s, layer *facts.Snapshot) error {
	applyDeletions(s, layer)
	resolveTentative(s, layer)
	preferRenderedReleases(layer)
	dropReplacedPods(s, layer)
	dropOutdatedPods(s, layer)
	dropReplacedParts(s, layer)
	resolveChartAccounts(s, layer)
	applyAccountPatches(s, layer)
	resolveGeneratedAccounts(s, layer)
	keepHistory(s, layer)
	s.Quotas = append(s.Quotas, layer.Quotas...)
	s.Coverage = append(s.Coverage, layer.Coverage...)
	s.Permissions = append(s.Permissions, layer.Permissions...)
	s.AddonVersions = append(s.AddonVersions, layer.AddonVersions...)
	s.OtherClusters = append(s.OtherClusters, layer.OtherClusters...)
	s.AssumedAccounts = append(s.AssumedAccounts, layer.AssumedAccounts...)
	s.Evidence = append(s.Evidence, layer.Evidence...)
	s.Unread = append(s.Unread, layer.Unread...)
	s.Flaws = append(s.Flaws, layer.Flaws...)
	s.Skipped.Files += layer.Skipped.Files
	s.Skipped.Objects += layer.Skipped.Objects
	return cmp.Or(
		overlay(&s.Namespaces, layer.Namespaces, namespaceRules(slices.Concat(s.Webhooks, layer.Webhooks))),
		overlay(&s.ServiceAccounts, layer.ServiceAccounts, serviceAccountRules),
		overlay(&s.Workloads, layer.Workloads, workloadRules),
		overlay(&s.Pods, layer.Pods, podRules),
		overlay(&s.FinishedPods, layer.FinishedPods, podRules),
		overlay(&s.Nodes, layer.Nodes, nodeRules),
		overlay(&s.Webhooks, layer.Webhooks, webhookRules),
		overlay(&s.EnvSources, layer.EnvSources, envSourceRules),
		overlay(&s.Resources, layer.Resources, resourceRules),
		overlay(&s.TokenRoles, layer.TokenRoles, tokenRoleRules),
		overlay(&s.RoleBindings, layer.RoleBindings, roleBindingRules),
		overlay(&s.NetworkPolicies, layer.NetworkPolicies, networkPolicyRules),
		overlay(&s.Images, layer.Images, imageRules),
		overlay(&s.Associations, layer.Associations, associationRules),
		overlay(&s.Addons, layer.Addons, addonRules),
		overlay(&s.FargateProfiles, layer.FargateProfiles, fargateProfileRules),
		overlay(&s.Roles, layer.Roles, roleRules),
		overlay(&s.RolePolicies, layer.RolePolicies, rolePoliciesRules),
		overlay(&s.ManagedPolicies, layer.ManagedPolicies, managedPolicyRules),
		overlay(&s.Providers, layer.Providers, providerRules),
	)
}
