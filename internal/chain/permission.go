package chain

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// permission judges whether the caller's own policies let it assume the next role.
func (a *attempt) permission(link, first string, actions []string, trust policy.Result) {
	target := a.hop.RoleARN
	sameAccount := facts.AccountOf(first) == facts.AccountOf(target)
	if sameAccount && trust.NamesCaller {
		a.OK(link, "not needed: the target is in the same account and names the first role")
		return
	}
	doubt := ""
	for _, action := range actions {
		switch answer := a.ix.Permission(first, action, target); {
		case answer == nil:
			record, _ := a.ix.Covers(facts.Scope{Kind: facts.KindPermissions, Account: facts.AccountOf(first)})
			doubt = "whether the first role may assume the target: " + record.Gap
		case answer.Doubt() != "":
			doubt = "whether the first role may assume the target: " + answer.Doubt()
		case answer.DeniedByBoundary:
			a.Fail(link, finding.Finding{
				Check:   finding.RolePermissionMissing,
				Message: fmt.Sprintf("the permissions boundary of role %s does not allow %s on role %s", facts.RoleName(first), action, facts.RoleName(target)),
				RoleARN: first,
				Origin:  answer.Origin,
				Help:    "allow sts:AssumeRole and sts:TagSession on the target in the boundary, and in a policy of the first role",
			})
			return
		case !answer.Allowed && sameAccount && trust.Allowed != policy.Yes:
			doubt = "the first role has no permission of its own, which it needs unless the target names it"
		case !answer.Allowed:
			a.Fail(link, finding.Finding{
				Check:    finding.RolePermissionMissing,
				Message:  fmt.Sprintf("role %s may not call %s on role %s", facts.RoleName(first), action, facts.RoleName(target)),
				RoleARN:  first,
				Origin:   answer.Origin,
				Notes:    []string{"the IAM policy simulator answers " + answer.Decision},
				Help:     "give the first role a policy that allows sts:AssumeRole and sts:TagSession on the target",
				Commands: []string{a.ix.Commands.AllowChaining(first, target)},
			})
			return
		}
	}
	if doubt != "" {
		a.Unknown(link, doubt)
		return
	}
	a.OK(link, "the policy simulator lets the first role assume the target")
}
