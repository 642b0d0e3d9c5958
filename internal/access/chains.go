package access

import (
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/controller"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// grantOf returns the grant of one role of a chain's use.
func grantOf(path *finding.Chain, hop int) finding.Grant {
	use := &path.Use
	grant := finding.Grant{
		Namespace: use.ServiceAccount.Namespace, ServiceAccount: use.ServiceAccount.Name,
		RoleARN: use.Roles[hop].RoleARN, Mechanism: use.Mechanism, Bound: true,
	}
	if hop > 0 {
		grant.Via = use.Roles[hop-1].RoleARN
	}
	grant.Verdict, grant.Caveat = path.UpTo(hop)
	return grant
}

func (a *accessBuilder) associationGrants(s *index.ServiceAccountUsers) {
	trace := chain.NewTrace(s.Key, facts.Ref{})
	chain.Follow(a.Index, trace, assume.OfAssociation(s.Association))
	for hop := range trace.Chain.Use.Roles {
		grant := grantOf(&trace.Chain, hop)
		grant.InUse = s.RunsWith(assume.PodIdentity, "")
		switch {
		case grant.RoleARN == "":
			a.Summary.Unknown++
			a.LeaveUnchecked(chain.LinkRole, grant.Caveat, s.Key)
		case grant.Verdict == finding.Broken || !a.wants(grant.RoleARN):
		case s.Missing:
			a.Patterns = append(a.Patterns, grant)
		default:
			a.Grants = append(a.Grants, grant)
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
	for i := range a.Grants {
		position[keyOf(&a.Grants[i])] = i
	}
	for _, usage := range usages {
		if a.accounts[usage.ServiceAccount] == nil {
			continue
		}
		for hop := range usage.Chain.Use.Roles {
			grant := grantOf(&usage.Chain, hop)
			grant.InUse = !usage.Through[0].Proposed
			switch at, listed := position[keyOf(&grant)]; {
			case grant.Verdict == finding.Broken || !a.wants(grant.RoleARN):
			case listed:
				a.Grants[at].Bound = true
				a.Grants[at].InUse = a.Grants[at].InUse || grant.InUse
			default:
				position[keyOf(&grant)] = len(a.Grants)
				a.Grants = append(a.Grants, grant)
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
