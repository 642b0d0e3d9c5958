package policy

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Providers returns the OIDC provider ARNs that the Allow statements name.
func (p *Policy) Providers() []string {
	var arns []string
	for _, s := range p.Statements {
		for _, principal := range s.Principals {
			if !s.Deny && principal.Type == Federated && strings.Contains(principal.Text, ":oidc-provider/") {
				arns = append(arns, principal.Text)
			}
		}
	}
	slices.Sort(arns)
	return slices.Compact(arns)
}

// Issuers returns every issuer that a principal or a condition key mentions.
func (p *Policy) Issuers() []string {
	var issuers []string
	for _, s := range p.Statements {
		for _, principal := range s.Principals {
			if _, url, ok := facts.ParseProviderARN(principal.Text); ok {
				issuers = append(issuers, url)
			}
		}
		for _, c := range s.Conditions {
			if colon := strings.LastIndex(c.Key, ":"); colon > 0 && !isGlobalKey(strings.ToLower(c.Key)) {
				issuers = append(issuers, facts.IssuerKey(c.Key[:colon]))
			}
		}
	}
	slices.Sort(issuers)
	return slices.Compact(issuers)
}

// NamesPrincipal reports whether an Allow statement has a principal for which is holds.
func (p *Policy) NamesPrincipal(is func(Principal) bool) bool {
	return slices.ContainsFunc(p.Statements, func(s Statement) bool { return !s.Deny && slices.ContainsFunc(s.Principals, is) })
}

// TrustsPodIdentity reports whether the policy names EKS Pod Identity.
func (p *Policy) TrustsPodIdentity() bool {
	return p.NamesPrincipal(func(principal Principal) bool { return principal.Text == facts.PodIdentityService })
}

// MayTrustTokens reports whether an Allow could apply to some OIDC token.
func (p *Policy) MayTrustTokens() bool {
	return slices.ContainsFunc(p.Statements, func(s Statement) bool {
		return !s.Deny && s.coversAction(AssumeWithWebIdentity) != No && slices.ContainsFunc(s.Principals, func(principal Principal) bool {
			return principal.Type == Federated || principal.Text == "*"
		})
	})
}

// NamesAudience reports whether a condition asks for the audience.
func (p *Policy) NamesAudience(audience string) bool {
	return slices.ContainsFunc(p.Statements, func(s Statement) bool {
		return !s.Deny && slices.ContainsFunc(s.Conditions, func(c Condition) bool {
			return !c.operator.negated && strings.HasSuffix(strings.ToLower(c.Key), ":aud") && slices.Contains(Texts(c.Values), audience)
		})
	})
}

// IsKubernetesIssuer tells a cluster's issuer from one such as GitHub's, whose
// tokens have no ServiceAccounts.
func (p *Policy) IsKubernetesIssuer(issuer string) bool {
	_, _, hosted := facts.ParseEKSIssuer(issuer)
	return hosted || slices.ContainsFunc(p.Statements, func(s Statement) bool {
		return slices.ContainsFunc(s.Conditions, func(c Condition) bool {
			return strings.EqualFold(c.Key, issuer+":sub") && strings.Contains(strings.Join(Texts(c.Values), " "), "system:")
		})
	})
}

// KeysUsed returns the condition keys that a policy tests or puts into a variable, each with its line.
func (p *Policy) KeysUsed() []Value {
	var keys []Value
	inVariables := func(values []Value) {
		for _, value := range values {
			for _, variable := range variablesIn(value.Text) {
				keys = append(keys, Value{variableKey(variable), value.Line})
			}
		}
	}
	for _, s := range p.Statements {
		inVariables(s.Resources)
		for _, c := range s.Conditions {
			keys = append(keys, Value{c.Key, c.Line})
			inVariables(c.Values)
		}
	}
	return keys
}
