package index

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

type permissionKey struct{ role, action, resource string }

type parsedPolicy struct {
	policy *policy.Policy
	err    error
}

// TrustCache has the trust policies that were parsed, by their text. Indexes of much the same facts can share one.
type TrustCache map[string]parsedPolicy

// Parse is policy.Parse, once for each text.
func (c TrustCache) Parse(text string) (*policy.Policy, error) {
	parsed, done := c[text]
	if !done {
		parsed.policy, parsed.err = policy.Parse(text)
		c[text] = parsed
	}
	return parsed.policy, parsed.err
}

// Keep saves parsing a policy that an edit has made.
func (c TrustCache) Keep(edited *policy.Policy) {
	if _, done := c[edited.JSON()]; !done {
		c[edited.JSON()] = parsedPolicy{policy: edited}
	}
}

// Role returns the role that has an ARN's name in its account, or nil.
func (ix *Index) Role(arn string) *facts.Role { return ix.roles[facts.KeyOfRole(arn)] }

// Provider returns an account's provider for an issuer, or nil.
func (ix *Index) Provider(account facts.Account, issuer string) *facts.Provider {
	return ix.providers[account][facts.IssuerKey(issuer)]
}

// Policy returns a role's trust policy, parsed once.
func (ix *Index) Policy(role *facts.Role) (*policy.Policy, error) {
	parsed, done := ix.policies[role]
	if !done {
		if role.Trust == "" {
			parsed.err = fmt.Errorf("the trust policy was not seen: %s", cmp.Or(role.Gap, "it is not in the input"))
		} else {
			parsed.policy, parsed.err = ix.Trusts.Parse(role.Trust)
		}
		ix.policies[role] = parsed
	}
	return parsed.policy, parsed.err
}

// MayTrustTokens reports whether a role's policy, if it can be read, could admit an OIDC token.
func (ix *Index) MayTrustTokens(role *facts.Role) bool {
	parsed, err := ix.Policy(role)
	return err == nil && parsed.MayTrustTokens()
}

type grantsKey struct {
	role             *facts.Role
	issuer, audience string
}

// Grants returns whom a role whose policy can be read admits with such a token, worked out once.
func (ix *Index) Grants(role *facts.Role, token policy.WebIdentity) []policy.Grant {
	key := grantsKey{role, token.Issuer, token.Audience}
	grants, done := ix.grants[key]
	if !done {
		grants = ix.policies[role].policy.Grants(token)
		ix.grants[key] = grants
	}
	return grants
}

type tokenKey struct {
	role  *facts.Role
	token policy.WebIdentity
}

// Admits evaluates a token against a role whose policy can be read, once for all the pods that share it.
func (ix *Index) Admits(role *facts.Role, token policy.WebIdentity) policy.Result {
	key := tokenKey{role, token}
	result, done := ix.admissions[key]
	if !done {
		result = ix.policies[role].policy.Evaluate(token.Request())
		ix.admissions[key] = result
	}
	return result
}

// LargestTrust returns the size of the largest trust policy that IAM is known to have stored for an account.
func (ix *Index) LargestTrust(account facts.Account) int {
	if ix.largestTrust == nil {
		ix.largestTrust = map[facts.Account]int{}
		for i := range ix.Roles {
			role, owner := &ix.Roles[i], facts.AccountOf(ix.Roles[i].ARN)
			largest := max(ix.largestTrust[owner], role.PriorTrustSize)
			if !role.Planned && max(len(role.Trust), role.UnmaskedSize) > largest {
				largest = max(largest, role.Size())
			}
			ix.largestTrust[owner] = largest
		}
	}
	return ix.largestTrust[account]
}

// RoleByKey returns an account's role of a name, or nil.
func (ix *Index) RoleByKey(key facts.RoleKey) *facts.Role { return ix.roles[key] }

// ProvidersOf returns an account's providers by their URLs.
func (ix *Index) ProvidersOf(account facts.Account) map[string]*facts.Provider {
	return ix.providers[account]
}

// Permission returns the policy simulator's answer, or nil.
func (ix *Index) Permission(roleARN, action, resource string) *facts.Permission {
	return ix.permissions[permissionKey{roleARN, action, resource}]
}

// AccountsWithProviders returns the accounts in which a provider was seen.
func (ix *Index) AccountsWithProviders() iter.Seq[facts.Account] { return maps.Keys(ix.providers) }

// TokenFor returns the token that a pod of the cluster would send to a role, with no subject yet.
func (ix *Index) TokenFor(role *facts.Role) policy.WebIdentity {
	return policy.WebIdentity{Account: facts.AccountOf(role.ARN), Issuer: ix.Cluster.Issuer, Audience: cmp.Or(ix.WebhookAudience, facts.STSAudience), Now: ix.Now}
}

// MayBeRole reports whether a role that was not found may still be one of the input, once a Pending account or region is known.
func (ix *Index) MayBeRole(key facts.RoleKey) bool {
	inPendingAccount := facts.RoleKey{Account: facts.NewAccount(key.Account.Partition(), facts.PendingAccountID), Name: key.Name}
	return ix.roles[inPendingAccount] != nil || slices.ContainsFunc(ix.vagueRoleNames, func(name string) bool { return policy.MayBeLike(name, key.Name) })
}
