package terraform

import (
	"slices"

	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

const (
	inlineBlocks = "inline_policy"
	managedARNs  = "managed_policy_arns"

	staleState = "Terraform state lacks what was attached since its last refresh; add the output of `aws iam get-account-authorization-details`"
)

// roleEdits reads an aws_iam_role's own attributes. The provider fills its two
// lists with all that the role has at each refresh, whoever manages that.
func (t *plan) roleEdits(r, old *resource) []merge.PolicyEdit {
	if !r.values.Present() {
		return nil
	}
	after, whole := t.listedPolicies(r)
	edits := []merge.PolicyEdit{{Step: merge.Describe, RolePolicies: t.boundaryAndTags(r)}}
	if !whole {
		edits = append(edits, doubt(after.RoleARN, r, "lists a policy that is"))
	}
	switch {
	case r.data:
	case r.actions.Create() || r.actions.Replace():
		edits = append(edits, merge.PolicyEdit{Step: merge.Create, RolePolicies: after})
	case old == nil:
		edits = append(edits, t.recall(r)...)
	default:
		before, _ := t.listedPolicies(old)
		edits = append(append(edits, t.recall(old)...),
			merge.PolicyEdit{Step: merge.Remove, RolePolicies: policiesOnlyIn(before, after)},
			merge.PolicyEdit{Step: merge.Add, RolePolicies: policiesOnlyIn(after, before)})
	}
	return edits
}

// recall returns what the role had at its last refresh, if the file has that.
func (t *plan) recall(r *resource) []merge.PolicyEdit {
	listed, whole := t.listedPolicies(r)
	if !whole || !r.values.Get(inlineBlocks).Is('[') || !r.values.Get(managedARNs).Is('[') {
		return nil
	}
	// A plan refreshes. A state has the role as it was read last, which may be before anything was attached.
	if r.layer == merge.Recorded {
		listed.Gap = staleState
	}
	return []merge.PolicyEdit{{Step: merge.Recall, RolePolicies: listed}}
}

// listedPolicies returns those in the role's two lists, and whether each could be told.
func (t *plan) listedPolicies(r *resource) (facts.RolePolicies, bool) {
	listed, whole := facts.RolePolicies{RoleARN: t.roleARN(r), Origin: r.origin()}, true
	if !t.isLeftToProvider(r, managedARNs) {
		listed.Attached, whole = t.policyARNs(r, managedARNs)
	}
	if t.isLeftToProvider(r, inlineBlocks) {
		return listed, whole
	}
	t.settle(r, inlineBlocks)
	blocks, known := block{r.values, r.unknown}.blocks(inlineBlocks)
	for _, b := range blocks {
		// An empty block is how a role is said to have none.
		if b.text("policy") == "" {
			continue
		}
		origin := b.values.Origin()
		if text := b.values.Get("policy"); text.Present() {
			origin = text.Origin()
		}
		origin.Address, origin.Attribute = r.address, inlineBlocks
		inline := policyOf(policyIn(b.values.Get("policy")), r.whyUnknown(inlineBlocks), origin)
		inline.Name = b.text("name")
		listed.Inline = append(listed.Inline, inline)
	}
	return listed, whole && known
}

// isLeftToProvider reports whether an attribute is unknown only because nothing sets it.
func (t *plan) isLeftToProvider(r *resource, attribute string) bool {
	return r.isUnknown(attribute) && t.configOf(r.instance) != nil && !t.evaluator.Sets(r.instance.Address(), attribute)
}

func policiesOnlyIn(a, b facts.RolePolicies) facts.RolePolicies {
	a.Attached = slices.DeleteFunc(slices.Clone(a.Attached), func(arn string) bool { return slices.Contains(b.Attached, arn) })
	a.Inline = slices.DeleteFunc(slices.Clone(a.Inline), func(p facts.PermissionPolicy) bool {
		return p.Document != "" && slices.ContainsFunc(b.Inline, func(q facts.PermissionPolicy) bool { return p.Name == q.Name && p.Document == q.Document })
	})
	return a
}

func (t *plan) boundaryAndTags(r *resource) facts.RolePolicies {
	t.settle(r, "permissions_boundary", "tags")
	described := facts.RolePolicies{
		RoleARN: t.roleARN(r), Boundary: policyARN(r.text("permissions_boundary")), Origin: r.origin(),
	}
	// tags_all has the provider's default tags too. It is unknown for a new role that has no tags at all.
	attribute := "tags_all"
	if r.isUnknown(attribute) || !r.values.Get(attribute).Present() {
		attribute = "tags"
	}
	described.Described = !r.isUnknown(attribute) && (!r.isUnknown("tags_all") || !t.hasDefaultTags(r))
	described.Tags = map[string]string{}
	for key, value := range r.values.Get(attribute).Members() {
		described.Tags[secret.Redact(key)] = secret.Redact(value.Text())
	}
	for key, mark := range r.unknown.Get(attribute).Members() {
		if mark.Is('t') {
			described.Tags[secret.Redact(key)] = facts.AfterApply
		}
	}
	return described
}

func (t *plan) hasDefaultTags(r *resource) bool {
	if t.config == nil {
		return true
	}
	provider := t.config.ProviderConfigs[t.providerKey(r.instance)]
	return provider != nil && provider.Expressions["default_tags"] != nil
}
