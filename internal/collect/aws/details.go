package aws

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/irsactl/irsactl/internal/facts"
)

const detailsOperation = "GetAccountAuthorizationDetails"

var detailsOrigin = facts.Origin{Call: "iam:" + detailsOperation}

// accountDetails are the listings of GetAccountAuthorizationDetails. Each is made once, when first asked for.
type accountDetails struct {
	// started is whether the roles and the account's own policies are being listed.
	// everyRole is whether all of that is wanted, so that AWS's policies are worth reading ahead.
	started, everyRole atomic.Bool
	roles              func() roleDetails
	// localPolicies and awsPolicies are by ARN. A policy that they lack is looked up, which says why if it fails.
	localPolicies, awsPolicies func() map[string]facts.PermissionPolicy
}

type roleDetails struct {
	// byName has the names in lower case.
	byName map[string]roleAnswer
	// withinReach has AWS's managed policies of the roles that a pod may reach.
	withinReach map[string]bool
	failed      *Failure
}

func (c *Client) prepareDetails() {
	policiesOf := func(kind iamtypes.EntityType) func() map[string]facts.PermissionPolicy {
		return sync.OnceValue(func() map[string]facts.PermissionPolicy { return c.listManagedPolicies(kind) })
	}
	c.details.roles = sync.OnceValue(c.listRoleDetails)
	c.details.localPolicies = policiesOf(iamtypes.EntityTypeLocalManagedPolicy)
	c.details.awsPolicies = policiesOf(iamtypes.EntityTypeAWSManagedPolicy)
}

// StartPolicyListing begins to read every role with its policies. A listing of
// the roles that starts after it makes no call of its own, unless this one fails.
func (c *Client) StartPolicyListing() {
	c.details.everyRole.Store(true)
	c.startDetails()
}

func (c *Client) startDetails() {
	if !c.details.started.Swap(true) {
		go c.details.roles()
		go c.details.localPolicies()
	}
}

// listDetails hands over each page while the next is on its way.
func (c *Client) listDetails(kind iamtypes.EntityType, take func(*iam.GetAccountAuthorizationDetailsOutput)) *Failure {
	var failed *Failure
	arrived, client := make(chan *iam.GetAccountAuthorizationDetailsOutput, 1), c.patientIAM()
	go func() {
		defer close(arrived)
		failed = pages(func(marker *string) (*string, *Failure) {
			out, failed := call(c.ctx, c.iamCalls, detailsOperation, client.GetAccountAuthorizationDetails,
				&iam.GetAccountAuthorizationDetailsInput{Filter: []iamtypes.EntityType{kind}, Marker: marker, MaxItems: sdk.Int32(rolesPerPage)})
			if failed != nil {
				return nil, failed
			}
			arrived <- out
			return nextMarker(detailsOperation, out.IsTruncated, out.Marker)
		})
	}()
	for page := range arrived {
		take(page)
	}
	return failed
}

func (c *Client) listRoleDetails() roleDetails {
	details := roleDetails{byName: map[string]roleAnswer{}, withinReach: map[string]bool{}}
	failed := c.listDetails(iamtypes.EntityTypeRole, func(page *iam.GetAccountAuthorizationDetailsOutput) {
		var fresh []string
		for i := range page.RoleDetailList {
			detail := roleDetail(&page.RoleDetailList[i])
			name := strings.ToLower(facts.RoleName(detail.role.ARN))
			if earlier, repeated := details.byName[name]; repeated && earlier.role.ID == detail.role.ID {
				detail = joined(earlier, detail)
			}
			details.byName[name] = detail
			unseen := slices.DeleteFunc(managedARNs([]facts.RolePolicies{detail.policies}), func(arn string) bool {
				return !isAWSManaged(arn) || details.withinReach[arn]
			})
			if len(unseen) > 0 && mayAdmitPods(detail.role.Trust) {
				fresh = append(fresh, unseen...)
				for _, arn := range unseen {
					details.withinReach[arn] = true
				}
			}
		}
		if c.details.everyRole.Load() {
			go each(fresh, c.managedPolicy)
		}
	})
	if _, nameless := details.byName[""]; nameless {
		failed = cmp.Or(failed, notWhole(detailsOperation))
	}
	details.failed = failed
	return details
}

// joined is a role that was listed twice. IAM does not promise that a page holds all of a role's policies.
func joined(role, rest roleAnswer) roleAnswer {
	policies := &role.policies
	policies.Inline = slices.SortedStableFunc(slices.Values(slices.Concat(policies.Inline, rest.policies.Inline)), comparePolicyNames)
	policies.Inline = slices.CompactFunc(policies.Inline, func(a, b facts.PermissionPolicy) bool { return a.Name == b.Name })
	policies.Attached = slices.Compact(slices.Sorted(slices.Values(slices.Concat(policies.Attached, rest.policies.Attached))))
	policies.Boundary, policies.Gap = cmp.Or(policies.Boundary, rest.policies.Boundary), cmp.Or(policies.Gap, rest.policies.Gap)
	return role
}

func comparePolicyNames(a, b facts.PermissionPolicy) int { return strings.Compare(a.Name, b.Name) }

func roleDetail(detail *iamtypes.RoleDetail) roleAnswer {
	answer := describedRole(&iamtypes.Role{
		Arn: detail.Arn, RoleId: detail.RoleId, AssumeRolePolicyDocument: detail.AssumeRolePolicyDocument, CreateDate: detail.CreateDate,
		PermissionsBoundary: detail.PermissionsBoundary, RoleLastUsed: detail.RoleLastUsed, Tags: detail.Tags,
	}, detailsOrigin)
	policies := &answer.policies
	for _, inline := range detail.RolePolicyList {
		policies.Inline = append(policies.Inline, permissionPolicy("", sdk.ToString(inline.PolicyName), inline.PolicyDocument, detailsOrigin))
	}
	slices.SortFunc(policies.Inline, comparePolicyNames)
	attached, whole := attachedARNs(detail.AttachedManagedPolicies)
	if policies.Attached = attached; !whole {
		policies.Gap = notWhole(detailsOperation).why
	}
	return answer
}

func (c *Client) listManagedPolicies(kind iamtypes.EntityType) map[string]facts.PermissionPolicy {
	byARN := map[string]facts.PermissionPolicy{}
	_ = c.listDetails(kind, func(page *iam.GetAccountAuthorizationDetailsOutput) {
		for _, listed := range page.Policies {
			arn := sdk.ToString(listed.Arn)
			for _, version := range listed.PolicyVersionList {
				if version.IsDefaultVersion {
					byARN[arn] = permissionPolicy(arn, path.Base(arn), version.Document, detailsOrigin)
				}
			}
		}
	})
	return byARN
}
