package access

import (
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/controller"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// holdingOf returns the grant of one role of a chain's use.
func holdingOf(path *finding.Chain, hop int) holding {
	use := &path.Use
	grant := finding.Grant{
		Namespace: use.ServiceAccount.Namespace, ServiceAccount: use.ServiceAccount.Name,
		RoleARN: use.Roles[hop].RoleARN, Mechanism: use.Mechanism, Bound: true,
	}
	for _, before := range use.Roles[:hop] {
		grant.Via, grant.Path = before.RoleARN, append(grant.Path, before.RoleARN)
	}
	grant.Verdict, grant.Caveat = path.UpTo(hop)
	held := holding{Grant: grant}
	// With a target role, the pod never gets the credentials of the first.
	if hop > 0 || use.Association == nil || use.Association.TargetRoleARN == "" {
		held.use = *use
		held.use.Roles = use.Roles[:hop+1]
	}
	return held
}

func (a *accessBuilder) associationGrants(s *index.ServiceAccountUsers) {
	trace := chain.NewTrace(s.Key, facts.Ref{})
	chain.Follow(a.Index, trace, assume.OfAssociation(s.Association))
	for hop := range trace.Chain.Use.Roles {
		grant := holdingOf(&trace.Chain, hop)
		grant.InUse, grant.isPattern = s.RunsWith(assume.PodIdentity, ""), s.Missing
		switch {
		case grant.RoleARN == "":
			a.Summary.Unknown++
			a.LeaveUnchecked(chain.LinkRole, grant.Caveat, s.Key)
		case grant.Verdict != finding.Broken:
			a.holdings = append(a.holdings, grant)
		}
	}
}

type grantKey struct {
	namespace, serviceAccount, roleARN, via string
	mechanism                               assume.Mechanism
}

func keyOf(g *finding.Grant) grantKey {
	return grantKey{g.Namespace, g.ServiceAccount, g.RoleARN, g.Via, g.Mechanism}
}

// borrowedGrants marks the roles that resources use, and adds those that they reach by further hops.
func (a *accessBuilder) borrowedGrants(usages []*controller.Usage) {
	position := map[grantKey]int{}
	for i := range a.holdings {
		if held := &a.holdings[i]; !held.isPattern {
			position[keyOf(&held.Grant)] = i
		}
	}
	for _, usage := range usages {
		if a.accounts[usage.ServiceAccount] == nil {
			continue
		}
		for hop := range usage.Chain.Use.Roles {
			grant := holdingOf(&usage.Chain, hop)
			grant.InUse = !usage.Through[0].Proposed
			switch at, listed := position[keyOf(&grant.Grant)]; {
			case grant.Verdict == finding.Broken:
			case listed:
				a.holdings[at].Bound = true
				a.holdings[at].InUse = a.holdings[at].InUse || grant.InUse
			default:
				position[keyOf(&grant.Grant)] = len(a.holdings)
				a.holdings = append(a.holdings, grant)
			}
		}
	}
}

// borrowers returns the usages in scope, with the targets that name one.
func borrowers(ix *index.Index, scope index.Scope) (usages []*controller.Usage, targets []facts.Ref) {
	for _, usage := range controller.Usages(ix) {
		if named, inScope := usage.InScope(ix, scope); inScope {
			usages, targets = append(usages, usage), append(targets, named...)
		}
	}
	return usages, targets
}
