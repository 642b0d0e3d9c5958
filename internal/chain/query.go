package chain

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// TrustQuery is a question put to one trust policy.
type TrustQuery struct {
	Role *facts.Role
	// ServiceAccount need not exist. Without one, the policy is only described.
	ServiceAccount facts.Key
	PodIdentity    bool
	// Token has the audience and, for a real token, the issuer and subject.
	Token policy.WebIdentity
}

// FollowQuery judges the trust link alone.
func FollowQuery(ix *index.Index, query TrustQuery) *Trace {
	use := assume.Use{ServiceAccount: query.ServiceAccount, Association: ix.Association(query.ServiceAccount)}
	a := &attempt{Trace: NewTrace(query.ServiceAccount, facts.Ref{}), ix: ix, use: use}
	token := query.Token
	token.Issuer, token.Now = cmp.Or(token.Issuer, ix.Cluster.Issuer), ix.Now
	if token.Subject == "" {
		token = token.For(query.ServiceAccount)
	}
	switch {
	case query.ServiceAccount == facts.Key{}:
		a.queryWithoutSubject(query, token)
		return a.Trace
	case query.PodIdentity:
		a.Chain.Effective = assume.PodIdentity
		a.serviceTrust(linkTrust, query.Role, use.Pod(ix.Cluster, ix.Now).Request())
	default:
		a.queryToken(query.Role, token)
	}
	a.Chain.RoleARN = query.Role.ARN
	for i := range a.Findings {
		fault := &a.Findings[i]
		fault.Related, fault.Commands = facts.Origin{}, nil
		if fault.Severity == finding.Error {
			fault.Commands = []string{a.generateCommand()}
		}
	}
	return a.Trace
}

func (a *attempt) queryToken(role *facts.Role, token policy.WebIdentity) {
	a.Chain.Effective, a.Chain.Audience = assume.IRSA, token.Audience
	if best, result, readable := a.evaluateToken(role, token); readable {
		a.decideToken(role, best, result)
	}
	if token.Issuer == "" {
		a.LeaveUnchecked("the cluster", "no issuer was given, so the policy was judged for the clusters that it names; give --issuer to judge it for one")
	}
}

func (a *attempt) queryWithoutSubject(query TrustQuery, token policy.WebIdentity) {
	parsed := a.readable(linkTrust, query.Role)
	if parsed == nil {
		return
	}
	for _, candidate := range possibleTokens(query.Role, parsed, token) {
		if parsed.IsKubernetesIssuer(candidate.Issuer) || candidate.Issuer == unknownIssuer || candidate.Issuer == token.Issuer {
			a.checkTooBroad(query.Role, candidate)
		}
	}
	if !query.PodIdentity {
		return
	}
	// With no name to go by, only a refusal of every ServiceAccount is a fault.
	request := policy.PodIdentity{Cluster: a.ix.Cluster, Now: a.ix.Now}.Request()
	if result := parsed.Evaluate(request); result.Allowed == policy.No {
		a.decide(linkTrust, query.Role, request, result, nil)
	}
}
