package aws

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/irsactl/irsactl/internal/facts"
)

// policiesAnswer is what the calls about one role told of its policies.
type policiesAnswer struct {
	policies facts.RolePolicies
	// failed is set if they told nothing, and denied if any of them was refused.
	failed *Failure
	denied bool
}

// lookUpPolicies makes each call as soon as it can. The managed policies are left in their memo.
func (c *Client) lookUpPolicies(name string) policiesAnswer {
	return c.rolePolicies.get(strings.ToLower(name), func() policiesAnswer {
		var reads sync.WaitGroup
		var inline []policyAnswer
		var attached []string
		var inlineFailed, attachedFailed *Failure
		reads.Go(func() { inline, inlineFailed = c.inlinePolicies(name) })
		reads.Go(func() {
			attached, attachedFailed = c.attachedPolicies(name)
			each(attached, c.managedPolicy)
		})
		described := c.getRole(name)
		if boundary := described.policies.Boundary; boundary != "" {
			reads.Go(func() { c.lookUpManaged(boundary) })
		}
		reads.Wait()

		answer := policiesAnswer{policies: described.policies}
		answer.policies.Attached, answer.policies.Origin = attached, facts.Origin{Call: "iam:ListRolePolicies"}
		for _, document := range inline {
			answer.policies.Inline = append(answer.policies.Inline, document.policy)
			answer.denied = answer.denied || document.failed.Denied()
		}
		failures := []*Failure{inlineFailed, attachedFailed, described.failed}
		answer.denied = answer.denied || slices.ContainsFunc(failures, (*Failure).Denied)
		switch gone, failed := slices.IndexFunc(failures, (*Failure).NotFound), cmp.Or(failures...); {
		case gone >= 0:
			answer.failed = failures[gone]
		case inlineFailed != nil && attachedFailed != nil:
			answer.failed = inlineFailed
		case failed != nil:
			answer.policies.Gap = failed.why
		}
		return answer
	})
}

type policyAnswer struct {
	policy facts.PermissionPolicy
	failed *Failure
}

func (c *Client) inlinePolicies(role string) ([]policyAnswer, *Failure) {
	var names []string
	failed := pages(func(marker *string) (*string, *Failure) {
		out, failed := call(c.ctx, c.iamCalls, "ListRolePolicies", c.iam.ListRolePolicies, &iam.ListRolePoliciesInput{RoleName: &role, Marker: marker})
		if failed != nil {
			return nil, failed
		}
		names = append(names, out.PolicyNames...)
		return nextMarker("ListRolePolicies", out.IsTruncated, out.Marker)
	})
	slices.Sort(names)
	answers := each(names, func(name string) policyAnswer {
		out, failed := call(c.ctx, c.iamCalls, "GetRolePolicy", c.iam.GetRolePolicy, &iam.GetRolePolicyInput{RoleName: &role, PolicyName: &name})
		if failed != nil {
			return policyAnswer{facts.PermissionPolicy{Name: name, Gap: failed.why}, failed}
		}
		return policyAnswer{policy: permissionPolicy("", name, out.PolicyDocument, facts.Origin{Call: "iam:GetRolePolicy"})}
	})
	// One that was deleted since the listing is no longer the role's.
	return slices.DeleteFunc(answers, func(a policyAnswer) bool { return a.failed.NotFound() }), failed
}

func (c *Client) attachedPolicies(role string) (arns []string, failed *Failure) {
	failed = pages(func(marker *string) (*string, *Failure) {
		out, failed := call(c.ctx, c.iamCalls, "ListAttachedRolePolicies", c.iam.ListAttachedRolePolicies,
			&iam.ListAttachedRolePoliciesInput{RoleName: &role, Marker: marker})
		if failed != nil {
			return nil, failed
		}
		listed, whole := attachedARNs(out.AttachedPolicies)
		if arns = append(arns, listed...); !whole {
			return nil, notWhole("ListAttachedRolePolicies")
		}
		return nextMarker("ListAttachedRolePolicies", out.IsTruncated, out.Marker)
	})
	slices.Sort(arns)
	return arns, failed
}

func isAWSManaged(arn string) bool { return strings.Contains(arn, ":iam::aws:policy/") }

func unreadPolicy(arn, why string) facts.PermissionPolicy {
	return facts.PermissionPolicy{ARN: arn, Name: path.Base(arn), Gap: why}
}

// managedPolicy returns a policy's default version: from the account's details if
// they are being read anyway, or if the look-up is denied.
func (c *Client) managedPolicy(arn string) facts.PermissionPolicy {
	listing := c.details.localPolicies
	if isAWSManaged(arn) {
		listing = c.details.awsPolicies
	} else if c.details.started.Load() && listing()[arn].Document != "" {
		return listing()[arn]
	}
	answer := c.lookUpManaged(arn)
	if answer.failed.Denied() && listing()[arn].Document != "" {
		return listing()[arn]
	}
	return answer.policy
}

// firstVersion is the only one that most of an account's own policies have.
const firstVersion = "v1"

func (c *Client) lookUpManaged(arn string) policyAnswer {
	return c.managedPolicies.get(arn, func() policyAnswer {
		first := sync.OnceValue(func() policyAnswer { return c.policyVersion(arn, firstVersion) })
		if !isAWSManaged(arn) {
			// Asking before the default is known saves a round trip.
			go first()
		}
		out, failed := call(c.ctx, c.iamCalls, "GetPolicy", c.iam.GetPolicy, &iam.GetPolicyInput{PolicyArn: &arn})
		if failed == nil && (out.Policy == nil || sdk.ToString(out.Policy.DefaultVersionId) == "") {
			failed = NewFailure("iam:GetPolicy named no default version")
		}
		switch {
		case failed != nil:
			return policyAnswer{unreadPolicy(arn, failed.why), failed}
		case *out.Policy.DefaultVersionId == firstVersion:
			return first()
		}
		return c.policyVersion(arn, *out.Policy.DefaultVersionId)
	})
}

func (c *Client) policyVersion(arn, version string) policyAnswer {
	out, failed := call(c.ctx, c.iamCalls, "GetPolicyVersion", c.iam.GetPolicyVersion, &iam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: &version})
	if failed == nil && out.PolicyVersion == nil {
		failed = NewFailure("iam:GetPolicyVersion sent no version")
	}
	if failed != nil {
		return policyAnswer{unreadPolicy(arn, failed.why), failed}
	}
	return policyAnswer{policy: permissionPolicy(arn, path.Base(arn), out.PolicyVersion.Document, facts.Origin{Call: "iam:GetPolicyVersion"})}
}
