package awscli

import (
	"cmp"
	"path"
	"strconv"
	"time"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

const detailsCommand = "`aws iam get-account-authorization-details`"

// readDetails reads get-account-authorization-details.
func readDetails(doc document.Object) (merge.Source, error) {
	source, err := readRoles(doc)
	if err != nil {
		return source, err
	}
	found := &source.Facts[0].Objects
	for _, item := range doc.GetIgnoringCase("Policies").Items() {
		if managed := managedPolicy(item); managed.ARN != "" {
			found.ManagedPolicies = append(found.ManagedPolicies, managed)
		}
	}
	for _, item := range doc.GetIgnoringCase("RoleDetailList").Items() {
		if members := item.Members(); listsPolicies(members) {
			found.RolePolicies = append(found.RolePolicies, rolePolicies(members, item.Origin()))
		}
	}
	found.ManagedPolicies = append(found.ManagedPolicies, unlistedPolicies(found, whyNotListed(doc))...)
	if truncated(doc) {
		for _, record := range found.Coverage {
			record.Kind, record.Gap = facts.KindPolicies, whyNotListed(doc)
			found.Coverage = append(found.Coverage, record)
		}
	}
	return source, nil
}

// unlistedPolicies returns, with a gap, the managed policies that the roles name and the listing lacks.
func unlistedPolicies(found *facts.Snapshot, why string) []facts.PermissionPolicy {
	listed := map[string]bool{"": true}
	for _, managed := range found.ManagedPolicies {
		listed[managed.ARN] = true
	}
	var unlisted []facts.PermissionPolicy
	for i := range found.RolePolicies {
		role := &found.RolePolicies[i]
		for _, arn := range append([]string{role.Boundary}, role.Attached...) {
			if !listed[arn] {
				listed[arn] = true
				unlisted = append(unlisted, facts.PermissionPolicy{ARN: arn, Name: path.Base(arn), Gap: why, Origin: role.Origin})
			}
		}
	}
	return unlisted
}

func whyNotListed(doc document.Object) string {
	if truncated(doc) {
		return "the listing in the input is truncated; run " + detailsCommand + " without --max-items or --no-paginate"
	}
	return "it is not in the input; add the output of " + detailsCommand + " with no --filter"
}

// readRolePolicy reads get-role-policy, which names a role and not its account.
func readRolePolicy(doc document.Object) (merge.Source, error) {
	edit := merge.PolicyEdit{Step: merge.Confirm, RolePolicies: facts.RolePolicies{
		RoleARN: facts.NewAccount("aws", "").IAMARN("role/" + doc.GetIgnoringCase("RoleName").Text()),
		Inline:  []facts.PermissionPolicy{inlinePolicy(doc.Members, doc.Start.Origin())}, Origin: doc.Start.Origin(),
	}}
	return merge.Source{Facts: []merge.Facts{{Layer: merge.Observed, PolicyEdits: []merge.PolicyEdit{edit}}}}, nil
}

func listsPolicies(role document.Members) bool {
	return role.Has("RolePolicyList") || role.Has("AttachedManagedPolicies")
}

func rolePolicies(role document.Members, origin facts.Origin) facts.RolePolicies {
	policies := describedRole(role, origin)
	// The CLI prints both lists even when they are empty, so only --query leaves one out.
	if !role.GetIgnoringCase("RolePolicyList").Is('[') || !role.GetIgnoringCase("AttachedManagedPolicies").Is('[') {
		policies.Gap = "the input has only a part of its policies; add the output of " + detailsCommand + " with no --query"
		policies.Described = false
	}
	for _, item := range role.GetIgnoringCase("RolePolicyList").Items() {
		policies.Inline = append(policies.Inline, inlinePolicy(item.Members(), item.Origin()))
	}
	for _, item := range role.GetIgnoringCase("AttachedManagedPolicies").Items() {
		if arn := item.Members().GetIgnoringCase("PolicyArn").Text(); arn != "" {
			policies.Attached = append(policies.Attached, arn)
		} else {
			policies.Gap = "the attached policy at " + item.Origin().String() + " has no PolicyArn"
		}
	}
	return policies
}

// describedRole reads what get-role and get-account-authorization-details both tell of a role.
func describedRole(role document.Members, origin facts.Origin) facts.RolePolicies {
	policies := facts.RolePolicies{RoleARN: role.GetIgnoringCase("Arn").Text(), Described: true, Origin: origin}
	if boundary := role.GetIgnoringCase("PermissionsBoundary"); boundary.Present() {
		policies.Boundary = boundary.Members().GetIgnoringCase("PermissionsBoundaryArn").Text()
		policies.Described = policies.Boundary != ""
	}
	for key, value := range tagsOf(role) {
		if policies.Tags == nil {
			policies.Tags = map[string]string{}
		}
		policies.Tags[secret.Redact(key)] = secret.Redact(value)
	}
	if used := role.GetIgnoringCase("RoleLastUsed"); used.Is('{') {
		date := used.Members().GetIgnoringCase("LastUsedDate")
		// A date that cannot be read must not pass for a role that was never used.
		if lastUsed := timeOf(date); !lastUsed.IsZero() || !date.Present() {
			policies.Activity = &facts.RoleActivity{
				Created: timeOf(role.GetIgnoringCase("CreateDate")), LastUsed: lastUsed, Region: used.Members().GetIgnoringCase("Region").Text(),
			}
		}
	}
	return policies
}

func tagsOf(role document.Members) map[string]string {
	tags := map[string]string{}
	for _, item := range role.GetIgnoringCase("Tags").Items() {
		tag := item.Members()
		tags[tag.GetIgnoringCase("Key").Text()] = tag.GetIgnoringCase("Value").Text()
	}
	return tags
}

// timeOf reads a time as the CLI or an SDK prints it, and returns zero for anything else.
func timeOf(v document.Value) time.Time {
	if seconds, err := strconv.ParseFloat(string(v.Raw), 64); err == nil && seconds > 0 && seconds < 1e11 {
		return time.Unix(int64(seconds), 0).UTC()
	}
	for _, layout := range []string{time.RFC3339, time.DateTime + "Z07:00"} {
		if parsed, err := time.Parse(layout, v.Text()); err == nil {
			return parsed.UTC()
		}
	}
	return time.Time{}
}

func inlinePolicy(members document.Members, origin facts.Origin) facts.PermissionPolicy {
	inline := facts.PermissionPolicy{Name: members.GetIgnoringCase("PolicyName").Text(), Origin: origin}
	return withDocument(inline, members.GetIgnoringCase("PolicyDocument"))
}

func managedPolicy(v document.Value) facts.PermissionPolicy {
	members := v.Members()
	managed := facts.PermissionPolicy{ARN: members.GetIgnoringCase("Arn").Text(), Origin: v.Origin()}
	managed.Name = cmp.Or(members.GetIgnoringCase("PolicyName").Text(), path.Base(managed.ARN))
	defaultID := members.GetIgnoringCase("DefaultVersionId").Text()
	for _, item := range members.GetIgnoringCase("PolicyVersionList").Items() {
		version := item.Members()
		marked := version.GetIgnoringCase("IsDefaultVersion")
		if marked.Is('t') || !marked.Present() && defaultID != "" && version.GetIgnoringCase("VersionId").Text() == defaultID {
			return withDocument(managed, version.GetIgnoringCase("Document"))
		}
	}
	managed.Gap = "its default version is not in the input; add the output of " + detailsCommand
	return managed
}

// withDocument gives a policy its text. One that cannot be read is a gap, since most answers do not rest on it.
func withDocument(policy facts.PermissionPolicy, v document.Value) facts.PermissionPolicy {
	text, err := document.UnwrapPolicy(v)
	switch {
	case err != nil:
		policy.Gap = err.Error()
	case !v.Present() || text == "":
		policy.Gap = "it has no document at " + policy.Origin.String()
	default:
		policy.Document, policy.Origin = text, v.Origin()
	}
	return policy
}
