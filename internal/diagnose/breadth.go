package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// checkTooBroad reports whom else an IRSA role admits.
func (a *attempt) checkTooBroad(role *facts.Role, token policy.WebIdentity) {
	if fault := tooBroad(role, a.ix.Grants(role, token), token.Issuer); fault.Check != "" {
		a.Report(fault)
	}
}

// checkUnboundRole reports whom a role admits that no ServiceAccount is bound to.
// Any pod can project a token and name it, for any audience that the provider takes.
func checkUnboundRole(b *builder, role *facts.Role) {
	parsed, err := b.Index.Policy(role)
	switch {
	case b.irsaUsers[role] != nil:
		return
	case err != nil && (role.Federated || role.Trust != ""):
		entry := b.LeaveUnchecked("whom a role admits", err.Error())
		entry.hidesWarning, entry.Items = true, append(entry.Items, strings.TrimPrefix(roleLabel(role), "role "))
		return
	case err != nil || !parsed.MayTrustTokens():
		return
	// A repeated key is the one cause, where a chain has reported it.
	case len(parsed.Duplicates) > 0 && slices.ContainsFunc(b.Report.Findings, func(f Finding) bool { return f.Check == TrustDuplicateKey && f.RoleARN == role.ARN }):
		return
	}
	for _, token := range clusterTokens(b.Index, role, parsed) {
		audiences, _ := acceptedAudiences(b.Index, token, parsed)
		if fault := tooBroad(role, grantsFor(parsed, token, audiences), token.Issuer); fault.Check != "" {
			b.Add(fault)
		}
	}
}

// clusterTokens returns a token of the cluster or, if its issuer is not known, of each cluster that the policy names.
func clusterTokens(ix *Index, role *facts.Role, parsed *policy.Policy) []policy.WebIdentity {
	token := ix.tokenFor(role)
	return slices.DeleteFunc(possibleTokens(role, parsed, token), func(t policy.WebIdentity) bool {
		return token.Issuer == "" && !parsed.IsKubernetesIssuer(t.Issuer)
	})
}

// Reach returns the roles that admit each set of subjects through a provider and an audience.
func Reach(ix *Index, account facts.Account, issuer, audience string) map[policy.Subjects][]string {
	reach := map[policy.Subjects][]string{}
	for i := range ix.Roles {
		role := &ix.Roles[i]
		if parsed, err := ix.Policy(role); err == nil && facts.AccountOf(role.ARN) == account && parsed.MayTrustTokens() {
			for _, grant := range parsed.Grants(policy.WebIdentity{Account: account, Issuer: issuer, Audience: audience, Now: ix.now}) {
				reach[grant.Subjects] = append(reach[grant.Subjects], role.ARN)
			}
		}
	}
	return reach
}

func tooBroad(role *facts.Role, grants []policy.Grant, issuer string) Finding {
	fault := Finding{Check: TrustTooBroad, RoleARN: role.ARN, Help: "name each service account in a StringEquals condition on " + facts.IssuerKey(issuer) + ":sub"}
	at := slices.IndexFunc(grants, func(g policy.Grant) bool { return strings.Trim(g.Namespace, "*?") == "" })
	var whom string
	if at >= 0 {
		whom = "every service account of the cluster"
		if name := grants[at].Name; name != "*" {
			whom = fmt.Sprintf("a service account named %s in any namespace", name)
		}
		fault.Severity = Warning
	} else if at = slices.IndexFunc(grants, func(g policy.Grant) bool { return g.Name == "*" }); at >= 0 {
		fault.Severity, whom = Note, "every service account in namespace "+grants[at].Namespace
	} else {
		return Finding{}
	}
	grant := grants[at]
	fault.Origin, fault.Element = LineOf(role, grant.Statement.Line), element(grant.Statement, nil)
	fault.Message = roleLabel(role) + " admits " + whom
	if grant.Allowed == policy.Maybe {
		fault.Message = roleLabel(role) + " may admit " + whom
		fault.Notes = append(fault.Notes, grant.Doubt)
	}
	if grant.Excepting {
		fault.Notes = append(fault.Notes, "a Deny or a negated condition leaves some out")
	}
	for _, c := range grant.Statement.Conditions {
		if strings.Contains(c.Key, "/") && !strings.HasPrefix(strings.ToLower(c.Key), "aws:") && !strings.HasSuffix(c.Key, ":aud") && !strings.EqualFold(c.Key, facts.IssuerKey(issuer)+":sub") {
			fault.Notes = append(fault.Notes, fmt.Sprintf("tokens have no key %s, and %s holds for a missing key", c.Key, c.Operator))
		}
	}
	return fault
}
