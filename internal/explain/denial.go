package explain

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

const probeAction = probe + " --action ACTION --resource ARN"

// denial reasons from who called, what was asked for, and the layer that refused.
func denial(e facts.Evidence) Match {
	roleARN, name, isRole := facts.ParseSessionARN(e.Caller)
	role := facts.RoleName(roleARN)
	switch {
	case facts.IsNodeSession(name):
		return Match{"A call was made with the node's role", slices.Concat(ownChain(e.Library), noCredentials), doctor}
	case strings.Contains(e.Caller, ":user/"):
		return Match{"A call was made as an IAM user", []Cause{
			{finding.CredentialsShadowed, "a static key comes before the role"},
			{finding.RoleIgnored, "the image or the program's configuration holds a key"},
		}, doctor}
	case e.Action == "" && facts.IsRoleARN(e.Caller):
		return Match{"A service's own access control refused a role", []Cause{
			{finding.ActionDenied, "the role is not mapped in the service, as to a backend role in OpenSearch"},
			{finding.RoleIgnored, "the role in the message is the node's"},
		}, doctor}
	case e.Action == "sts:TagSession":
		return Match{"Not authorized to perform sts:TagSession", []Cause{{
			finding.TrustActionMissing,
			"Pod Identity's session tags pass on to a role that the program assumes itself; allow sts:TagSession on both sides. " + beforeDisablingTags,
		}}, "irsactl explain irsa-vs-pod-identity"}
	case e.Action == "sts:AssumeRole" && isRole && account(e.Caller) == account(e.Resource) &&
		(strings.HasSuffix(e.Resource, "/"+role) || strings.HasSuffix(e.Resource, ":role:"+role)):
		return Match{"A role tried to assume itself", []Cause{
			{finding.RoleAssumesItself, "the program is told to assume the role that it already has; take the role out of its own settings"},
		}, doctor}
	case e.DeniedBy != "" && e.DeniedBy != facts.IdentityPolicy:
		return Match{"A call was denied by a " + string(e.DeniedBy), []Cause{
			unseen("the chain works, and no change to the role's own policies will help; change the " + string(e.DeniedBy)),
		}, probeAction}
	case e.Action == "sts:AssumeRole":
		return Match{"A role may not assume another", []Cause{
			{finding.TrustPrincipalMismatch, "the second role does not trust the first, or asks for an external id"},
			{finding.ActionDenied, "the first role's policies do not allow sts:AssumeRole on the second"},
			{finding.RoleNotFound, "the second role does not exist"},
		}, "irsactl trust ROLE"}
	case e.Caller == "":
		return Match{"AWS denied a call, and the text does not say who made it", append(ownChain(e.Library),
			Cause{finding.ActionDenied, "the role's own policies do not allow the action"},
			Cause{finding.PodNotInjected, "the pod did not get its role, and called with the node's or with none"},
			unseen("the policy of the bucket or other resource, its key or a VPC endpoint denies the call"),
		), doctor}
	}
	return roleDenied(e)
}

func roleDenied(e facts.Evidence) Match {
	own := Cause{finding.ActionDenied, "the chain works, and the role's own policies do not allow the action"}
	if e.ExplicitDeny {
		own.Cause = "the chain works, and a Deny matches the call"
	}
	stale := Cause{finding.PodStaleRole, "the role in the message is not the one that you expect"}
	if e.DeniedBy == "" && strings.Contains(e.Resource, ":kms:") {
		key := unseen("the chain works, and the key's own policy allows neither the role nor its account")
		return Match{"A role was assumed, and may not use a KMS key", []Cause{key, own, stale}, probeAction}
	}
	return Match{"A role was assumed, and may not do something", []Cause{own, stale}, probeAction}
}

func account(arn string) string {
	if parts := strings.SplitN(arn, ":", 6); len(parts) == 6 {
		return parts[4]
	}
	return ""
}
