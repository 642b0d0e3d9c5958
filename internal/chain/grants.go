package chain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/sets"
)

// AcceptedAudiences returns those that a pod could choose to get past an account's
// provider, and what is in doubt about them.
func AcceptedAudiences(ix *index.Index, token policy.WebIdentity, parsed *policy.Policy) ([]string, string) {
	provider := ix.Provider(token.Account, token.Issuer)
	record, complete := ix.Covers(facts.Scope{Kind: facts.KindProviders, Account: token.Account, Name: facts.IssuerKey(token.Issuer)})
	switch {
	case provider == nil && complete:
		return nil, ""
	case provider == nil:
		return AudiencesIn(parsed), record.Gap
	case !provider.Described:
		return AudiencesIn(parsed), "the provider's client ids were not seen"
	}
	return provider.ClientIDs, ""
}

// ClusterTokens returns a token of the cluster or, if its issuer is not known, of each cluster that the policy names.
func ClusterTokens(ix *index.Index, role *facts.Role, parsed *policy.Policy) []policy.WebIdentity {
	token := ix.TokenFor(role)
	return slices.DeleteFunc(possibleTokens(role, parsed, token), func(t policy.WebIdentity) bool {
		return token.Issuer == "" && !parsed.IsKubernetesIssuer(t.Issuer)
	})
}

// Reach returns the roles that admit each set of subjects through a provider and an audience.
func Reach(ix *index.Index, account facts.Account, issuer, audience string) map[policy.Subjects][]string {
	reach := map[policy.Subjects][]string{}
	for i := range ix.Roles {
		role := &ix.Roles[i]
		if parsed, err := ix.Policy(role); err == nil && facts.AccountOf(role.ARN) == account && parsed.MayTrustTokens() {
			for _, grant := range parsed.Grants(policy.WebIdentity{Account: account, Issuer: issuer, Audience: audience, Now: ix.Now}) {
				reach[grant.Subjects] = append(reach[grant.Subjects], role.ARN)
			}
		}
	}
	return reach
}

// AudiencesIn returns the usual audience and those that the policy asks for.
func AudiencesIn(parsed *policy.Policy) []string {
	audiences := []string{facts.STSAudience}
	for _, s := range parsed.Statements {
		for _, c := range s.Conditions {
			if strings.HasSuffix(strings.ToLower(c.Key), ":aud") {
				audiences = append(audiences, policy.Texts(c.Values)...)
			}
		}
	}
	return sets.Sorted(audiences)
}

// GrantsFor joins the grants for each audience, since a pod chooses its own.
func GrantsFor(parsed *policy.Policy, token policy.WebIdentity, audiences []string) []policy.Grant {
	best := map[policy.Subjects]policy.Grant{}
	for _, token.Audience = range audiences {
		for _, grant := range parsed.Grants(token) {
			if grant.Allowed > best[grant.Subjects].Allowed {
				best[grant.Subjects] = grant
			}
		}
	}
	return slices.SortedFunc(maps.Values(best), func(a, b policy.Grant) int { return cmp.Compare(a.String(), b.String()) })
}

// JudgeGrant returns the verdict of a grant, and its caveat.
func JudgeGrant(grant policy.Grant) (finding.Verdict, string) {
	switch {
	case grant.Allowed == policy.Maybe:
		return finding.Unknown, grant.Doubt
	case grant.Excepting:
		return finding.OK, "a Deny or a negated condition leaves some out"
	}
	return finding.OK, ""
}
