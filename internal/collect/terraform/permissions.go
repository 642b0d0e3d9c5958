package terraform

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/collect/tfeval"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// The resource types that give a role its permission policies.
const (
	tfPolicy               = "aws_iam_policy"
	tfRolePolicy           = "aws_iam_role_policy"
	tfRoleAttachment       = "aws_iam_role_policy_attachment"
	tfPolicyAttachment     = "aws_iam_policy_attachment"
	tfExclusiveInline      = "aws_iam_role_policies_exclusive"
	tfExclusiveAttachments = "aws_iam_role_policy_attachments_exclusive"
)

var tfPermissionTypes = []string{tfPolicy, tfRolePolicy, tfRoleAttachment, tfPolicyAttachment, tfExclusiveInline, tfExclusiveAttachments}

const notKnown = "masked, or not known until apply"

// policyEdits returns what a resource does to the policies of roles. old is the
// resource as it was, if it changes.
func (t *plan) policyEdits(r, old *resource) []merge.PolicyEdit {
	switch r.kind {
	case tfRole:
		return t.roleEdits(r, old)
	case tfExclusiveInline, tfExclusiveAttachments:
		return t.exclusiveEdits(r)
	case tfRolePolicy, tfRoleAttachment, tfPolicyAttachment:
		if !r.changes() {
			return t.attachmentEdits(r, merge.Confirm)
		}
		return append(t.attachmentEdits(old, merge.Remove), t.attachmentEdits(r, merge.Add)...)
	}
	return nil
}

func (t *plan) attachmentEdits(r *resource, step merge.EditStep) []merge.PolicyEdit {
	if r == nil || !r.values.Present() {
		return nil
	}
	t.settle(r, "name", "role", "roles", "policy_arn")
	given := facts.RolePolicies{Origin: r.origin()}
	if r.kind == tfRolePolicy {
		inline := t.permissionPolicy(r, "policy")
		inline.Name = nameOf(r)
		given.Inline = []facts.PermissionPolicy{inline}
	} else {
		given.Attached = []string{policyARN(r.text("policy_arn"))}
	}
	names := []string{r.text("role")}
	if r.kind == tfPolicyAttachment {
		names = textsAt(r, "roles")
	}
	var edits []merge.PolicyEdit
	for _, name := range names {
		given.RoleARN = t.roleNamed(r, name)
		switch {
		case given.RoleARN == "":
			edits = append(edits, doubt("", r, "changes the policies of a role whose name is"))
		case slices.Contains(given.Attached, facts.AfterApply), r.text("name") == secret.Mask && step == merge.Remove:
			edits = append(edits, doubt(given.RoleARN, r, "gives or takes a policy that is"))
		default:
			edits = append(edits, merge.PolicyEdit{Step: step, RolePolicies: given})
		}
	}
	return edits
}

// exclusiveEdits reads the resources that take away what they do not list. Deleting one changes nothing.
func (t *plan) exclusiveEdits(r *resource) []merge.PolicyEdit {
	if !r.values.Present() {
		return nil
	}
	t.settle(r, "role_name", "policy_names")
	listed := facts.RolePolicies{RoleARN: t.roleNamed(r, r.text("role_name")), Origin: r.origin()}
	if listed.RoleARN == "" {
		return []merge.PolicyEdit{doubt("", r, "changes the policies of a role whose name is")}
	}
	var edits []merge.PolicyEdit
	var whole bool
	if r.kind == tfExclusiveAttachments {
		listed.Attached, whole = t.policyARNs(r, "policy_arns")
		edits = []merge.PolicyEdit{{Step: merge.Add, RolePolicies: listed}, {Step: merge.KeepAttached, RolePolicies: listed}}
	} else {
		names := textsAt(r, "policy_names")
		for _, name := range names {
			listed.Inline = append(listed.Inline, facts.PermissionPolicy{Name: name})
		}
		whole = !slices.ContainsFunc(names, facts.IsUnresolved)
		edits = []merge.PolicyEdit{{Step: merge.KeepInline, RolePolicies: listed}}
	}
	if !whole {
		edits = append(edits, doubt(listed.RoleARN, r, "lists a policy that is"))
	}
	return edits
}

func doubt(roleARN string, r *resource, what string) merge.PolicyEdit {
	gap := fmt.Sprintf("%s %s %s", r.address, what, notKnown)
	return merge.PolicyEdit{Step: merge.Doubt, RolePolicies: facts.RolePolicies{RoleARN: roleARN, Gap: gap, Origin: r.origin()}}
}

func textsAt(r *resource, attribute string) []string {
	return r.block(attribute).texts()
}

// roleNamed returns the ARN of the role that an attribute names, or "" if that cannot be told.
func (t *plan) roleNamed(r *resource, name string) string {
	if name == "" || facts.IsUnresolved(name) && !tfeval.HasOwnName(name, tfRole) {
		return ""
	}
	account, _ := t.account(r)
	// A customer managed policy attaches only within its own account.
	if owner := facts.AccountOf(r.text("policy_arn")); owner != "" {
		account = owner
	}
	return orUnknown(account).IAMARN("role/" + name)
}

// policyARN returns an ARN if it tells which policy is meant, or else AfterApply.
func policyARN(arn string) string {
	_, name, _ := strings.Cut(arn, ":policy/")
	if facts.IsUnresolved(cmp.Or(name, arn)) && !tfeval.HasOwnName(name, tfPolicy) {
		return facts.AfterApply
	}
	return arn
}

// policyARNs returns those of a list that can be told, and whether that is all of them.
func (t *plan) policyARNs(r *resource, attribute string) ([]string, bool) {
	t.settle(r, attribute)
	var arns []string
	listed := textsAt(r, attribute)
	for _, text := range listed {
		if arn := policyARN(text); arn != facts.AfterApply {
			arns = append(arns, arn)
		}
	}
	return arns, len(arns) == len(listed)
}

func (t *plan) managedPolicy(r *resource) facts.PermissionPolicy {
	managed := t.permissionPolicy(r, "policy")
	managed.ARN = t.iamARN(r, "policy")
	managed.Name = path.Base(managed.ARN)
	return managed
}

// sessionPolicy returns an association's policy. One that is not known yet must not pass for none.
func (t *plan) sessionPolicy(r *resource) string {
	if !r.isUnknown("policy") {
		return r.text("policy")
	}
	return cmp.Or(t.permissionPolicy(r, "policy").Document, facts.AfterApply)
}
