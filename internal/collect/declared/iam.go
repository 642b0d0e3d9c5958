package declared

import (
	"cmp"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

const notMade = "its status shows that the controller has not made it; read its conditions"

// policyAt reads the policy in a field.
func (r *resource) policyAt(value document.Value, name string) facts.PermissionPolicy {
	if !value.Present() {
		return facts.PermissionPolicy{Name: name, Gap: "the " + r.kind + " at " + r.at.Origin().String() + " has no policy text", Origin: r.at.Origin()}
	}
	text, origin, err := document.PlacedPolicy(value)
	if err != nil {
		return facts.PermissionPolicy{Name: name, Gap: err.Error(), Origin: origin}
	}
	return facts.PermissionPolicy{Name: name, Document: text, Origin: origin}
}

func (in reading) role(r *resource, into *merge.Facts) {
	trust := r.policyAt(r.fields[r.trust], "")
	role := facts.Role{ARN: in.arnOf(r), Trust: trust.Document, Gap: trust.Gap, Planned: !r.saved && !r.observeOnly, Origin: trust.Origin}
	_, role.Assumed = in.accountOf(r)
	role.ManagedBy = "Crossplane, as the Role " + r.String()
	if r.isACK {
		role.ManagedBy = "ACK, as the Role " + r.String()
	}
	if r.failed {
		role.Trust, role.Gap = "", notMade
	}
	into.Objects.Roles = append(into.Objects.Roles, role)

	policies := in.ownPolicies(r)
	switch {
	// ACK takes away every policy that the Role does not list.
	case r.isACK:
		into.PolicyEdits = append(into.PolicyEdits, merge.PolicyEdit{Step: merge.Create, RolePolicies: policies})
	case policies.Gap != "":
		into.PolicyEdits = append(into.PolicyEdits, merge.PolicyEdit{Step: merge.Doubt, RolePolicies: policies})
	default:
		into.PolicyEdits = append(into.PolicyEdits,
			merge.PolicyEdit{Step: merge.Describe, RolePolicies: policies}, merge.PolicyEdit{Step: merge.Add, RolePolicies: policies})
	}
}

func (in reading) ownPolicies(r *resource) facts.RolePolicies {
	policies := facts.RolePolicies{
		RoleARN: in.arnOf(r), Attached: texts(r.fields[r.policies.value]), Tags: textMap(r.fields["tags"]), Origin: r.at.Origin(),
	}
	for _, tag := range r.fields["tags"].Items() {
		policies.Tags[text(tag.Get("key"))] = text(tag.Get("value"))
	}
	policies.Boundary, policies.Gap = in.linkedARN(r, r.fields, r.boundary, policyKind)
	policies.Described = policies.Gap == ""
	for _, reference := range r.fields[r.policies.reference].Items() {
		if target, gap := in.referred(r, reference, policyKind); target == nil {
			policies.Gap = gap
		} else {
			policies.Attached = append(policies.Attached, in.arnOf(target))
		}
	}
	byName := r.fields["inlinePolicies"].Members()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		policies.Inline = append(policies.Inline, r.policyAt(byName[name], name))
	}
	for _, inline := range r.fields["inlinePolicy"].Items() {
		if inline.Get("policy").Text() != "" {
			policies.Inline = append(policies.Inline, r.policyAt(inline.Get("policy"), text(inline.Get("name"))))
		}
	}
	return policies
}

func (in reading) managedPolicy(r *resource) facts.PermissionPolicy {
	managed := r.policyAt(r.fields[r.policyDocument], r.awsName())
	managed.ARN = in.arnOf(r)
	return managed
}

// policyEdit reads a RolePolicy or a RolePolicyAttachment.
func (in reading) policyEdit(r *resource) merge.PolicyEdit {
	edit := merge.PolicyEdit{Step: merge.Add, RolePolicies: facts.RolePolicies{Origin: r.at.Origin()}}
	name, role, gap := in.follow(r, r.fields, r.attachedRole, roleKind)
	switch account, _ := in.accountOf(r); {
	case role != nil:
		edit.RoleARN = in.arnOf(role)
	case name != "":
		edit.RoleARN = account.IAMARN("role/" + name)
	default:
		gap = cmp.Or(gap, edit.Origin.String()+" names no role")
	}
	if r.kind == inlineKind {
		edit.Inline = []facts.PermissionPolicy{r.policyAt(r.fields[r.policyDocument], r.Name)}
	} else if arn, why := in.linkedARN(r, r.fields, r.attachedPolicy, policyKind); arn != "" {
		edit.Attached = []string{arn}
	} else {
		gap = cmp.Or(gap, why, edit.Origin.String()+" names no policy")
	}
	if gap != "" {
		edit.Step, edit.Gap = merge.Doubt, gap
	}
	return edit
}

func (in reading) provider(r *resource, into *facts.Snapshot) {
	provider := facts.Provider{
		URL: facts.IssuerKey(text(r.fields["url"])), ClientIDs: texts(r.fields[r.clientIDs]), Thumbprints: texts(r.fields[r.thumbprints]),
		Described: true, Planned: !r.saved && !r.observeOnly, Origin: r.origin(r.clientIDs),
	}
	provider.Account, provider.Assumed = in.accountOf(r)
	switch {
	case provider.URL == "":
		r.leaveUnread("it has no url", into)
	case r.failed:
		r.leaveUnread(notMade, into)
	default:
		into.Providers = append(into.Providers, provider)
	}
}
