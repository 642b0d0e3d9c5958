package access

import (
	"cmp"
	"fmt"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

const howToSeePolicies = "allow iam:GetAccountAuthorizationDetails, or add the output of `aws iam get-account-authorization-details`"

// noteUnfollowed says where a path may go on unseen.
func (a *accessBuilder) noteUnfollowed(g *graph) {
	mayAssumeUnread := false
	for _, n := range g.reached {
		name := facts.RoleName(n.session.ARN)
		switch {
		case n.gap != "" && (n.undecided || a.isAudit):
			a.notePoliciesUnseen(n)
		case n.power.Privilege == "" && n.power.Doubt != "" && a.isAudit:
			entry := a.LeaveUnchecked("whether a role is privileged", n.power.Doubt)
			entry.HidesWarning, entry.Items = true, append(entry.Items, name)
		}
		for _, arn := range n.seen.Resources(policy.AssumeRole) {
			a.noteRoleUnseen(arn, facts.AccountOf(n.session.ARN))
			mayAssumeUnread = mayAssumeUnread || len(g.targets.unread) > 0 && len(matching(g.targets.unread, []string{arn})) > 0
		}
	}
	if mayAssumeUnread {
		a.Undecided = true
		a.LeaveUnchecked("hops to some roles", "their trust policies were not seen, or cannot be read").NotJudged = a.isAudit
	}
}

func (a *accessBuilder) notePoliciesUnseen(n *node) {
	record, _ := a.Index.Recorded(facts.Scope{Kind: facts.KindPolicies, Account: facts.AccountOf(n.session.ARN)})
	why := "they were not all seen, so what these roles may do and assume is not known; " + howToSeePolicies
	entry := a.LeaveUnchecked(assemble.KindName(facts.KindPolicies), cmp.Or(record.Gap, why))
	item := facts.RoleName(n.session.ARN)
	if a.Index.PoliciesOf(n.session.ARN) != nil {
		item += " (" + n.gap + ")"
	}
	a.Undecided, entry.NotJudged, entry.Items = true, a.isAudit, append(entry.Items, item)
}

// noteRoleUnseen is for a role, or a glob of them, that a policy lets a session assume.
// A glob of accounts is taken for the caller's own.
func (a *accessBuilder) noteRoleUnseen(arn string, own facts.Account) {
	account, name := facts.AccountOf(arn), facts.RoleName(arn)
	if policy.IsGlob(arn) && (account == "" || policy.IsGlob(string(account))) {
		account = own
	}
	if !facts.IsAccountID(account.ID()) || a.Index.Role(arn) != nil {
		return
	}
	if policy.IsGlob(arn) {
		name = ""
	}
	record, listed := a.Index.Recorded(facts.Scope{Kind: facts.KindRoles, Account: account, Name: name})
	if listed {
		return
	}
	why := fmt.Sprintf("a policy lets a role assume them, and they were not read; give --account %s=PROFILE, or add that account's `aws iam get-account-authorization-details`", account.ID())
	if account == a.Index.Cluster.Account {
		why = cmp.Or(record.Gap, "a policy lets a role assume them, and they were not read; "+howToSeePolicies)
	}
	entry := a.LeaveUnchecked("roles of account "+account.ID(), why)
	a.Undecided, entry.HidesWarning, entry.Items = true, true, append(entry.Items, facts.RoleName(arn))
}
