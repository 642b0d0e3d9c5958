package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

func (w *walk) followPodIdentity(v variables) {
	w.follow(
		step{linkToken, func() { w.agentToken(v) }},
		step{linkAgent, w.agent},
		step{linkProxy, func() { w.proxy(v) }},
	)
	if association := w.subject.association; association != nil {
		w.followAssociation(association)
	}
}

// followAssociation judges the part of the chain that lies in AWS.
func (w *walk) followAssociation(association *facts.Association) {
	if w.chain.Effective == PodIdentity {
		w.chain.RoleARN = association.RoleARN
	}
	pod := policy.PodIdentity{Cluster: w.Cluster, ServiceAccount: w.subject.key, TagsDisabled: association.TagsDisabled, Now: w.now}
	var first, target *facts.Role
	w.follow(
		step{linkRole, func() { first = w.associatedRole(association) }},
		step{linkTrust, func() { w.serviceTrust(linkTrust, first, pod.Request(), pod.Narrowest()) }},
	)
	if association.TargetRoleARN == "" {
		return
	}
	var firstID string
	if first != nil {
		firstID = first.ID
	}
	externalID := cmp.Or(association.ExternalID, ExternalID(w.Cluster, w.subject.key))
	request := pod.TargetRequest(association.RoleARN, firstID, externalID)
	var result policy.Result
	w.follow(
		step{linkTargetRole, func() { target = w.role(linkTargetRole, association.TargetRoleARN) }},
		step{linkTargetTrust, func() {
			if facts.IsUnresolved(association.RoleARN) && first == nil {
				w.doubts(linkTargetTrust, "the first role's ARN is not known until apply")
			} else {
				result = w.serviceTrust(linkTargetTrust, target, request, pod.NarrowestForTarget(association.RoleARN, externalID)...)
			}
		}},
		step{linkPermission, func() { w.permission(association, request.Actions, result) }},
	)
}

// associatedRole judges an association's own role. EKS refuses one that is
// malformed or in another account, so those are only ever found in a plan.
func (w *walk) associatedRole(association *facts.Association) *facts.Role {
	arn, account := association.RoleARN, facts.AccountOf(association.RoleARN)
	switch {
	case arn == "":
		w.doubts(linkRole, "the association's role was not seen: "+cmp.Or(association.Gap, "add the output of `aws eks describe-pod-identity-association`"))
	case !facts.IsRoleARN(arn) && !facts.IsUnresolved(arn):
		w.breaks(linkRole, w.invalidARN(arn, "the role of the association of "+association.String()))
	case account != "" && w.Cluster.ARN != "" && account != w.Cluster.Account:
		w.breaks(linkRole, Finding{
			Check:    RoleARNInvalid,
			Message:  fmt.Sprintf("the association of %s names a role outside the cluster's account, which EKS refuses", association),
			Expected: Side{"cluster is in", string(w.Cluster.Account)},
			Found:    Side{"role is in", string(account)},
			RoleARN:  arn,
			Origin:   association.Origin,
			Help:     "associate a role of the cluster's account, and make this one its target role",
		})
	default:
		return w.role(linkRole, arn)
	}
	return nil
}

// ExternalID is what EKS sends to a target role, or "" if the cluster is not known.
func ExternalID(c facts.Cluster, account facts.Key) string {
	if c.Region != "" && c.Account != "" && c.Name != "" {
		return strings.Join([]string{c.Region, c.Account.ID(), c.Name, account.Namespace, account.Name}, "/")
	}
	return ""
}

func (w *walk) agentToken(v variables) {
	switch token := w.token(facts.EnvContainerToken, v.agentToken); {
	case token == nil:
	case token.Audience != facts.PodIdentityService:
		finding := w.unusableToken("the agent's token has another audience")
		finding.Expected, finding.Found = Side{"agent expects", facts.PodIdentityService}, Side{"token carries", cmp.Or(token.Audience, "(the API server's)")}
		w.breaks(linkToken, finding)
	default:
		w.chain.Audience = token.Audience
		if !w.hasLink(linkToken) {
			w.holds(linkToken, "projected for "+token.Audience)
		}
	}
}

// serviceTrust judges the trust of a role that EKS, or the first role, assumes.
func (w *walk) serviceTrust(link string, role *facts.Role, request policy.Request, allows ...policy.Allow) policy.Result {
	if role == nil {
		return policy.Result{}
	}
	parsed := w.readable(link, role)
	if parsed == nil {
		return policy.Result{}
	}
	result := parsed.Evaluate(request)
	if len(request.Actions) == 1 && result.Allowed == policy.Yes {
		tagging := request
		tagging.Actions = []string{policy.TagSession}
		if refusal := parsed.Evaluate(tagging).Refusal; refusal != nil {
			w.warns(link, Finding{
				Check:   TrustActionMissing,
				Message: fmt.Sprintf("%s does not allow %s, and AWS does not document whether disabling session tags makes it unnecessary", roleLabel(role), policy.TagSession),
				RoleARN: role.ARN,
				Origin:  LineOf(role, refusal.Line),
				Help:    "allow " + policy.TagSession + " too, as AWS's own examples do",
			})
			return result
		}
	}
	w.decide(link, role, request, result, allows)
	return result
}

// permission judges whether the first role's own policies let it assume the target.
func (w *walk) permission(association *facts.Association, actions []string, trust policy.Result) {
	first, target := association.RoleARN, association.TargetRoleARN
	sameAccount := facts.AccountOf(first) == facts.AccountOf(target)
	if sameAccount && trust.NamesCaller {
		w.holds(linkPermission, "not needed: the target is in the same account and names the first role")
		return
	}
	doubt := ""
	for _, action := range actions {
		switch answer := w.permissions[permissionKey{first, action, target}]; {
		case answer == nil:
			record, _ := w.Covers(facts.Scope{Kind: facts.KindPermissions, Account: facts.AccountOf(first)})
			doubt = "whether the first role may assume the target: " + record.Gap
		case answer.Doubt() != "":
			doubt = "whether the first role may assume the target: " + answer.Doubt()
		case answer.DeniedByBoundary:
			w.breaks(linkPermission, Finding{
				Check:   RolePermissionMissing,
				Message: fmt.Sprintf("the permissions boundary of role %s does not allow %s on role %s", facts.RoleName(first), action, facts.RoleName(target)),
				RoleARN: first,
				Origin:  answer.Origin,
				Help:    "allow sts:AssumeRole and sts:TagSession on the target in the boundary, and in a policy of the first role",
			})
			return
		case !answer.Allowed && sameAccount && trust.Allowed != policy.Yes:
			doubt = "the first role has no permission of its own, which it needs unless the target names it"
		case !answer.Allowed:
			w.breaks(linkPermission, Finding{
				Check:    RolePermissionMissing,
				Message:  fmt.Sprintf("role %s may not call %s on role %s", facts.RoleName(first), action, facts.RoleName(target)),
				RoleARN:  first,
				Origin:   answer.Origin,
				Notes:    []string{"the IAM policy simulator answers " + answer.Decision},
				Help:     "give the first role a policy that allows sts:AssumeRole and sts:TagSession on the target",
				Commands: []string{w.AllowChaining(first, target)},
			})
			return
		}
	}
	if doubt != "" {
		w.doubts(linkPermission, doubt)
		return
	}
	w.holds(linkPermission, "the policy simulator lets the first role assume the target")
}
