package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// breadth reports whom else an IRSA role admits.
func (w *walk) breadth(role *facts.Role, parsed *policy.Policy, token policy.WebIdentity) {
	key := breadthKey{role, token.Issuer, token.Audience}
	finding, done := w.breadths[key]
	if !done {
		finding = tooBroad(role, parsed.Grants(token), token.Issuer)
		w.breadths[key] = finding
	}
	if finding.Check != "" {
		w.reports(finding)
	}
}

type breadthKey struct {
	role             *facts.Role
	issuer, audience string
}

func tooBroad(role *facts.Role, grants []policy.Grant, issuer string) Finding {
	finding := Finding{Check: TrustTooBroad, RoleARN: role.ARN, Help: "name each service account in a StringEquals condition on " + facts.IssuerKey(issuer) + ":sub"}
	at := slices.IndexFunc(grants, func(g policy.Grant) bool { return strings.Trim(g.Namespace, "*?") == "" })
	if at >= 0 {
		whom := "every service account of the cluster"
		if name := grants[at].Name; name != "*" {
			whom = fmt.Sprintf("a service account named %s in any namespace", name)
		}
		finding.Severity, finding.Message = Warning, fmt.Sprintf("%s admits %s", roleLabel(role), whom)
	} else if at = slices.IndexFunc(grants, func(g policy.Grant) bool { return g.Name == "*" }); at >= 0 {
		finding.Severity, finding.Message = Note, fmt.Sprintf("%s admits every service account in namespace %s", roleLabel(role), grants[at].Namespace)
	} else {
		return Finding{}
	}
	grant := grants[at]
	finding.Origin, finding.Element = LineOf(role, grant.Statement.Line), element(grant.Statement, nil)
	if grant.Allowed == policy.Maybe {
		finding.Message = strings.Replace(finding.Message, " admits ", " may admit ", 1)
		finding.Notes = append(finding.Notes, grant.Doubt)
	}
	if grant.Excepting {
		finding.Notes = append(finding.Notes, "a Deny or a negated condition leaves some out")
	}
	for _, c := range grant.Statement.Conditions {
		if strings.Contains(c.Key, "/") && !strings.HasPrefix(strings.ToLower(c.Key), "aws:") && !strings.HasSuffix(c.Key, ":aud") && !strings.EqualFold(c.Key, facts.IssuerKey(issuer)+":sub") {
			finding.Notes = append(finding.Notes, fmt.Sprintf("tokens have no key %s, and %s holds for a missing key", c.Key, c.Operator))
		}
	}
	return finding
}
