package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// irsaUses are an identity's uses of a role under IRSA.
func irsaUses(identity *finding.Identity) []*assume.Use {
	var uses []*assume.Use
	for i := range identity.Chains {
		use := &identity.Chains[i].Use
		isSame := func(other *assume.Use) bool {
			return slices.EqualFunc(other.Roles, use.Roles, func(a, b assume.Hop) bool { return a.RoleARN == b.RoleARN })
		}
		if use.Mechanism == assume.IRSA && len(use.Roles) > 0 && !slices.ContainsFunc(uses, isSame) {
			uses = append(uses, use)
		}
	}
	return uses
}

// restsOnIssuer says which permission policy would stop matching once the token is no longer
// this cluster's, or is "". The next issuer is empty for a move to Pod Identity.
func restsOnIssuer(ix *index.Index, use *assume.Use, next string) string {
	role := ix.PermissionsOf(use.Roles[0].RoleARN)
	for _, document := range role.Documents() {
		if document.Policy == nil {
			continue
		}
		for _, key := range document.Policy.KeysUsed() {
			if !isLost(document.Policy, key.Text, ix.Cluster.Issuer, next) {
				continue
			}
			place := ""
			if document.Origin.File != "" {
				place = " (" + chain.LineIn(document, key.Line).String() + ")"
			}
			return fmt.Sprintf("%s of role %s rests on the key %s%s, which the move takes away or changes; edit that policy first",
				chain.DocumentLabel(document), facts.RoleName(role.ARN), key.Text, place)
		}
	}
	return ""
}

// isLost reports whether a key is one of the old issuer's, with no counterpart in the policy for what comes next.
func isLost(p *policy.Policy, key, old, next string) bool {
	if strings.EqualFold(key, "aws:FederatedProvider") {
		return next == "" || !testsProvider(p, old, next)
	}
	claim, isOld := strings.CutPrefix(strings.ToLower(key), strings.ToLower(facts.IssuerKey(old))+":")
	hasCounterpart := func(other policy.Value) bool { return strings.EqualFold(other.Text, facts.IssuerKey(next)+":"+claim) }
	return old != "" && isOld && (next == "" || !slices.ContainsFunc(p.KeysUsed(), hasCounterpart))
}

// testsProvider reports whether a policy's tests of aws:FederatedProvider take the next issuer wherever they take the old.
func testsProvider(p *policy.Policy, old, next string) bool {
	takes := func(issuer string) bool {
		for _, statement := range p.Statements {
			for _, condition := range statement.Conditions {
				matches := func(value policy.Value) bool {
					_, url, _ := strings.Cut(value.Text, ":oidc-provider/")
					return policy.Like(url, facts.IssuerKey(issuer)) || policy.Like(value.Text, facts.IssuerKey(issuer))
				}
				if strings.EqualFold(condition.Key, "aws:FederatedProvider") && slices.ContainsFunc(condition.Values, matches) {
					return true
				}
			}
		}
		return false
	}
	return takes(next) || !takes(old)
}

// review holds back each identity for which doubt gives a reason, and notes those whose policies were not all seen.
func (m *migration) review(ix *index.Index, what string, doubt func(*assume.Use) string) {
	var unseen []string
	for _, identity := range m.identities {
		if state := m.states[identity.Key()].state; state != Ready {
			continue
		}
		who := identity.Key().String()
		for _, use := range irsaUses(identity) {
			if why := doubt(use); why != "" {
				m.doubts[identity.Key()] = why
			}
			if !ix.PermissionsOf(use.Roles[0].RoleARN).AllSeen() && !slices.Contains(unseen[max(len(unseen)-1, 0):], who) {
				unseen = append(unseen, who)
			}
		}
	}
	if len(unseen) > 0 {
		m.unseen = []finding.Unchecked{{What: what, Why: "the role's permission policies were not all seen", ServiceAccounts: unseen}}
	}
}
