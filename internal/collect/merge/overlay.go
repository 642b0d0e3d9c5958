package merge

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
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
	// bearing, if set, tells how an object bears on an identity. Otherwise every one does.
	bearing func(*T) (accounts []facts.Key, matters bool)
}

// overlay returns under with over's objects in place of their namesakes. Two in
// over that disagree are a dispute, since neither has a better claim.
func overlay[T any](d *disputes, under *[]T, over []T, r rules[T]) {
	if len(over) == 0 {
		return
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
		case r.agree((*under)[j], *item):
			if r.join != nil {
				r.join(&(*under)[j], item)
			}
		case r.doubt != nil:
			r.doubt(&(*under)[j], fmt.Sprintf("%s and %s describe %s differently", r.origin(&(*under)[j]), r.origin(item), name))
			doubted[j] = true
		case d.ownFiles[r.origin(item).File] == d.ownFiles[r.origin(&(*under)[j]).File]:
			d.found = append(d.found, r.dispute(&(*under)[j], item))
		case d.ownFiles[r.origin(item).File]:
			(*under)[j] = *item
		}
	}
}

func (r rules[T]) dispute(first, second *T) dispute {
	found := dispute{name: r.name(first), first: *r.origin(first), second: *r.origin(second), matters: true}
	if r.bearing != nil {
		accounts, matters := r.bearing(first)
		others, secondMatters := r.bearing(second)
		found.accounts, found.matters = slices.Concat(accounts, others), matters || secondMatters
	}
	return found
}

func (r rules[T]) agree(a, b T) bool {
	if r.same != nil {
		return r.same(&a, &b)
	}
	*r.origin(&a), *r.origin(&b) = facts.Origin{}, facts.Origin{}
	return reflect.DeepEqual(a, b)
}

// layOver changes s as applying the layer would.
func (d *disputes) layOver(s, layer *facts.Snapshot) {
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
	overlay(d, &s.Namespaces, layer.Namespaces, namespaceRules(slices.Concat(s.Webhooks, layer.Webhooks)))
	overlay(d, &s.ServiceAccounts, layer.ServiceAccounts, serviceAccountRules)
	overlay(d, &s.Workloads, layer.Workloads, workloadRules)
	overlay(d, &s.Pods, layer.Pods, podRules)
	overlay(d, &s.FinishedPods, layer.FinishedPods, podRules)
	overlay(d, &s.Nodes, layer.Nodes, nodeRules)
	overlay(d, &s.Webhooks, layer.Webhooks, webhookRules)
	overlay(d, &s.EnvSources, layer.EnvSources, envSourceRules)
	overlay(d, &s.Resources, layer.Resources, resourceRules)
	overlay(d, &s.TokenRoles, layer.TokenRoles, tokenRoleRules)
	overlay(d, &s.RoleBindings, layer.RoleBindings, roleBindingRules)
	overlay(d, &s.NetworkPolicies, layer.NetworkPolicies, networkPolicyRules)
	overlay(d, &s.Images, layer.Images, imageRules)
	overlay(d, &s.Associations, layer.Associations, associationRules)
	overlay(d, &s.Addons, layer.Addons, addonRules)
	overlay(d, &s.FargateProfiles, layer.FargateProfiles, fargateProfileRules)
	overlay(d, &s.Roles, layer.Roles, roleRules)
	overlay(d, &s.RolePolicies, layer.RolePolicies, rolePoliciesRules)
	overlay(d, &s.ManagedPolicies, layer.ManagedPolicies, managedPolicyRules)
	overlay(d, &s.Providers, layer.Providers, providerRules)
}
