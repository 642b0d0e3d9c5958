package awscli

import (
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// PermissionsPolicy is the policy that users most often give in place of the trust policy.
var PermissionsPolicy = document.Cause{
	What: "permissions policy", Is: "is a permissions policy, not a trust policy",
	Remedy: "a role's trust policy is its AssumeRolePolicyDocument, which `aws iam get-role` prints",
}

// IsEncodedPolicy reports whether text starts as a percent-encoded policy does.
func IsEncodedPolicy(text string) bool { return strings.EqualFold(text[:min(3, len(text))], "%7B") }

// IsPolicyString reports whether a bare value holds a policy, as `aws --query` prints one.
func IsPolicyString(v document.Value) bool {
	text := strings.TrimSpace(v.Text())
	return strings.HasPrefix(text, "{") || IsEncodedPolicy(text)
}

// ReadPolicy reads a trust policy that stands alone, and so names no role.
func ReadPolicy(v document.Value) (merge.Source, error) {
	trust, err := document.PolicyText(v)
	if err != nil {
		return merge.Source{}, err
	}
	hasPrincipal := strings.Contains(strings.ToLower(trust), `principal"`)
	if !hasPrincipal && strings.Contains(trust, `Resource"`) {
		return merge.Source{}, document.Unusable(document.Value{File: v.File}, PermissionsPolicy)
	}
	v.Line = max(v.Line, 1)
	return merge.SourceOf(merge.Proposed, &facts.Snapshot{Roles: []facts.Role{{Trust: trust, Origin: v.Origin()}}}), nil
}
