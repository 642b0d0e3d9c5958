package cloudformation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// isForPods reports whether a role's trust is, or may be, for a service account.
func isForPods(r *resource, trust setting) bool {
	text := slices.Concat(r.whole.Members()["Properties"].Members()["Fn::If"].Raw, r.property("AssumeRolePolicyDocument").Raw, trust.Raw)
	return mention.Binding(text) && !isOtherIssuer(text) || trust.Text() == facts.AfterApply
}

// policyIn returns a policy that stands as an object or as JSON text.
func policyIn(r *resource, policy setting) facts.PermissionPolicy {
	text, start, err := document.PlacedPolicy(policy.Value)
	found := facts.PermissionPolicy{Origin: r.originOf(document.Value{Line: start.Line})}
	switch {
	case err != nil:
		found.Gap = err.Error()
	case !policy.Present():
		found.Gap = "the template gives no policy"
	case facts.HasAfterApply(text) && !document.HasKnownShape(strings.TrimSpace(text)):
		found.Gap = cmp.Or(policy.whyUnknown, "it is not known until the stack is deployed")
	default:
		found.Document = text
	}
	return found
}

func (t *stackReader) assumedAccount() string {
	if t.accountID != "" {
		return ""
	}
	return t.evaluation[0].account.Assumption(t.start.File)
}

func (t *stackReader) role(r *resource, doubt string) {
	trust := t.property(r, "AssumeRolePolicyDocument")
	policy := policyIn(r, trust)
	if doubt != "" {
		policy.Document, policy.Gap = "", doubt
	}
	role := facts.Role{
		ARN: t.attribute(r, "Arn"), Trust: policy.Document, Gap: policy.Gap, Planned: true, Origin: policy.Origin,
		Assumed: cmp.Or(defaultsAssumed(trust.defaults), t.assumedAccount()),
	}
	if isForPods(r, trust) {
		t.leaveUnread(r, cmp.Or(policy.Gap, trust.whyUnknown))
		t.noteGeneratedName(r, role.ARN)
	}
	// Two roles of one name may stand under opposite conditions.
	if doubt != "" && slices.ContainsFunc(t.found.Objects.Roles, func(other facts.Role) bool { return other.ARN == role.ARN }) {
		return
	}
	t.found.Objects.Roles = append(t.found.Objects.Roles, role)
	t.ownPolicies(r, role.ARN, doubt)
}

// noteGeneratedName says that a role which may be deployed already is taken for a new one.
func (t *stackReader) noteGeneratedName(r *resource, arn string) {
	cluster := t.evaluation[0].cluster
	if _, _, isGenerated := facts.GeneratedName(arn); isGenerated && cluster.Issuer != "" && !cluster.IsNew() {
		why := "it has no RoleName, so the template's role is not matched to an ARN that is written elsewhere"
		t.found.Objects.Unread = append(t.found.Objects.Unread, facts.Unread{What: "other uses of a role", Why: why, Listed: true, Origin: r.origin()})
	}
}

func (t *stackReader) edit(step merge.EditStep, policies facts.RolePolicies) {
	t.found.PolicyEdits = append(t.found.PolicyEdits, merge.PolicyEdit{Step: step, RolePolicies: policies})
}

func (t *stackReader) doubtPolicies(r *resource, roleARN, why string) {
	if why != "" {
		t.edit(merge.Doubt, facts.RolePolicies{RoleARN: roleARN, Gap: r.id + ": " + why, Origin: r.origin()})
	}
}

func (t *stackReader) ownPolicies(r *resource, arn, doubt string) {
	own := facts.RolePolicies{RoleARN: arn, Origin: r.origin()}
	attached, inline, tags := t.property(r, "ManagedPolicyArns"), t.property(r, "Policies"), t.property(r, "Tags")
	own.Attached = slices.DeleteFunc(textsOf(attached.Value), facts.IsUnresolved)
	doubt = cmp.Or(doubt, attached.whyUnknown)
	if inline.Is('"') {
		doubt = cmp.Or(doubt, inline.whyUnknown)
	}
	for _, item := range inline.Items() {
		if !item.Is('{') {
			doubt = cmp.Or(doubt, inline.whyUnknown)
			continue
		}
		policy := policyIn(r, setting{item.Members()["PolicyDocument"], inline.notes})
		policy.Name = textOf(item.Members()["PolicyName"])
		own.Inline = append(own.Inline, policy)
	}
	described := facts.RolePolicies{
		RoleARN: arn, Boundary: t.property(r, "PermissionsBoundary").Text(), Described: tags.whyUnknown == "", Tags: map[string]string{}, Origin: r.origin(),
	}
	for _, tag := range tags.Items() {
		described.Tags[secret.Redact(textOf(tag.Get("Key")))] = secret.Redact(textOf(tag.Get("Value")))
	}
	t.edit(merge.Create, own)
	t.edit(merge.Describe, described)
	t.doubtPolicies(r, arn, doubt)
}

// rolesOf returns the names of the roles that a policy is for.
func (t *stackReader) rolesOf(r *resource) setting {
	if r.kind == typeRolePolicy {
		return t.property(r, "RoleName")
	}
	return t.property(r, "Roles")
}

func (t *stackReader) attachPolicy(r *resource, doubt string) {
	given := facts.RolePolicies{Origin: r.origin()}
	policy := policyIn(r, t.property(r, "PolicyDocument"))
	if r.kind == typeManagedPolicy {
		policy.ARN = t.attribute(r, "")
		policy.Name, given.Attached = facts.RoleName(policy.ARN), []string{policy.ARN}
		if doubt != "" {
			policy.Document, policy.Gap = "", doubt
		}
		t.found.Objects.ManagedPolicies = append(t.found.Objects.ManagedPolicies, policy)
	} else {
		policy.Name = textOf(t.property(r, "PolicyName").Value)
		given.Inline = []facts.PermissionPolicy{policy}
	}
	roles := t.rolesOf(r)
	for _, name := range textsOf(roles.Value) {
		given.RoleARN = t.account().IAMARN("role/" + name)
		switch {
		case facts.IsUnresolved(name) && roles.whyUnknown != "":
			t.doubtPolicies(r, "", roles.whyUnknown)
		case doubt != "":
			t.doubtPolicies(r, given.RoleARN, doubt)
		default:
			t.edit(merge.Add, given)
		}
	}
}

func (t *stackReader) account() facts.Account {
	return facts.Account(t.compute(func(e *evaluator) document.Value { return document.Quoted(string(e.accountOf(t.stack))) }).Text())
}

func (t *stackReader) provider(r *resource, doubt string) {
	url, clientIDs := t.property(r, "Url"), t.property(r, "ClientIdList")
	provider := facts.Provider{
		Account: t.account(), URL: facts.IssuerKey(url.Text()), Described: true, ClientIDs: textsOf(clientIDs.Value),
		Assumed: t.assumedAccount(), Planned: true, Origin: r.originOf(clientIDs.Value),
	}
	if doubt != "" {
		provider.ClientIDs = []string{facts.AfterApply}
	}
	if url.whyUnknown != "" {
		provider.URL += t.evaluation[0].address(t.stack, r)
	}
	if !isOtherIssuer(url.Raw) {
		t.leaveUnread(r, cmp.Or(doubt, url.whyUnknown, clientIDs.whyUnknown))
	}
	t.found.Objects.Providers = append(t.found.Objects.Providers, provider)
}
