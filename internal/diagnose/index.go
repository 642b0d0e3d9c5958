package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Facts is a snapshot arranged so that each question about it takes constant time.
type Facts struct {
	*facts.Snapshot
	now      time.Time
	coverage facts.CoverageIndex

	accounts     map[facts.Key]*facts.ServiceAccount
	associations map[facts.Key]*facts.Association
	workloads    map[objectKey]*facts.Workload
	envSources   map[objectKey]*facts.EnvSource
	namespaces   map[string]*facts.Namespace
	nodes        map[string]*facts.Node
	roles        map[facts.RoleKey]*facts.Role
	providers    map[facts.Account]map[string]*facts.Provider
	permissions  map[permissionKey]*facts.Permission
	policies     map[*facts.Role]parsedPolicy
	breadths     map[breadthKey]Finding
	trustQuotas  map[facts.Account]Quota

	// agents are the Pod Identity agent's pods, by node.
	agents        map[string][]*facts.Pod
	agentDeployed bool
	agentComing   bool
	hasAutoNode   bool
	// associatedNames are the names of the associations' ServiceAccounts.
	associatedNames map[string]bool
	// unnamedRoles are planned roles whose names are not known yet.
	unnamedRoles      []*facts.Role
	vagueAssociations []facts.Key
	nearMissBudget    int
	webhookAudience   string
	// podGaps say why a namespace's pods, or under "" every namespace's, were not all listed.
	podGaps      map[string]string
	earlier      *earlier
	everySubject map[facts.Key]*subject
	// idleRoles are the planned roles that nothing is bound to, by name or prefix.
	idleRoles map[string]*facts.Role
}

type objectKey struct {
	namespace string
	ref       facts.Ref
}

type permissionKey struct{ role, action, resource string }

type parsedPolicy struct {
	policy *policy.Policy
	err    error
}

func indexBy[K comparable, V any](items []V, key func(*V) K) map[K]*V {
	index := make(map[K]*V, len(items))
	for i := range items {
		index[key(&items[i])] = &items[i]
	}
	return index
}

// Index prepares a snapshot for judging at a moment in time.
func Index(s *facts.Snapshot, now time.Time) *Facts {
	f := &Facts{
		Snapshot:     s,
		now:          now,
		coverage:     facts.IndexCoverage(s.Coverage),
		accounts:     indexBy(s.ServiceAccounts, func(a *facts.ServiceAccount) facts.Key { return a.Key }),
		associations: indexBy(s.Associations, func(a *facts.Association) facts.Key { return a.Key }),
		workloads: indexBy(s.Workloads, func(w *facts.Workload) objectKey {
			return objectKey{w.Namespace, facts.Ref{Kind: w.Kind, Name: w.Name}}
		}),
		envSources: indexBy(s.EnvSources, func(e *facts.EnvSource) objectKey {
			return objectKey{e.Namespace, facts.Ref{Kind: e.Kind, Name: e.Name}}
		}),
		namespaces: indexBy(s.Namespaces, func(n *facts.Namespace) string { return n.Name }),
		nodes:      indexBy(s.Nodes, func(n *facts.Node) string { return n.Name }),
		roles:      indexBy(s.Roles, func(r *facts.Role) facts.RoleKey { return facts.KeyOfRole(r.ARN) }),
		permissions: indexBy(s.Permissions, func(p *facts.Permission) permissionKey {
			return permissionKey{p.RoleARN, p.Action, p.Resource}
		}),
		providers:       map[facts.Account]map[string]*facts.Provider{},
		policies:        map[*facts.Role]parsedPolicy{},
		breadths:        map[breadthKey]Finding{},
		trustQuotas:     map[facts.Account]Quota{},
		agents:          map[string][]*facts.Pod{},
		associatedNames: map[string]bool{},
		nearMissBudget:  nearMissBudget,
	}
	for i := range s.Providers {
		provider := &s.Providers[i]
		if f.providers[provider.Account] == nil {
			f.providers[provider.Account] = map[string]*facts.Provider{}
		}
		f.providers[provider.Account][provider.URL] = provider
	}
	for i := range s.Roles {
		if facts.IsUnresolved(facts.RoleName(s.Roles[i].ARN)) {
			f.unnamedRoles = append(f.unnamedRoles, &s.Roles[i])
		}
	}
	for key := range f.associations {
		f.associatedNames[key.Name] = true
		if facts.IsUnresolved(key.String()) {
			f.vagueAssociations = append(f.vagueAssociations, key)
		}
	}
	f.indexAgents()
	f.indexPodGaps()
	f.webhookAudience = f.audienceOfInjectedPods()
	return f
}

// Role returns the role that has an ARN's name in its account, or nil.
func (f *Facts) Role(arn string) *facts.Role { return f.roles[facts.KeyOfRole(arn)] }

// Provider returns an account's provider for an issuer, or nil.
func (f *Facts) Provider(account facts.Account, issuer string) *facts.Provider {
	return f.providers[account][facts.IssuerKey(issuer)]
}

// Association returns a ServiceAccount's association, or nil.
func (f *Facts) Association(key facts.Key) *facts.Association { return f.associations[key] }

// ServiceAccount returns a ServiceAccount, or nil.
func (f *Facts) ServiceAccount(key facts.Key) *facts.ServiceAccount { return f.accounts[key] }

// Workload returns a workload, or nil.
func (f *Facts) Workload(namespace string, ref facts.Ref) *facts.Workload {
	return f.workloads[objectKey{namespace, ref}]
}

// Policy returns a role's trust policy, parsed once.
func (f *Facts) Policy(role *facts.Role) (*policy.Policy, error) {
	parsed, done := f.policies[role]
	if !done {
		if role.Trust == "" {
			parsed.err = fmt.Errorf("the trust policy was not seen: %s", cmp.Or(role.Gap, "it is not in the input"))
		} else {
			parsed.policy, parsed.err = policy.Parse(role.Trust)
		}
		f.policies[role] = parsed
	}
	return parsed.policy, parsed.err
}

// Covers reports whether scope was read completely and, if not, why not.
func (f *Facts) Covers(scope facts.Scope) (facts.Coverage, bool) {
	record, complete := f.coverage.Covers(scope)
	if !complete && record.Gap == "" {
		record.Gap = f.howToSupply(scope)
	}
	return record, complete
}

func (f *Facts) howToSupply(scope facts.Scope) string {
	elsewhere := ""
	if scope.Account != "" && f.Cluster.Account != "" && scope.Account != f.Cluster.Account {
		elsewhere = " from account " + scope.Account.ID()
	}
	switch scope.Kind {
	case facts.KindIssuer:
		return "the cluster's issuer is not in the input; give --issuer, or add the output of `aws eks describe-cluster`"
	case facts.KindRoles:
		return "the role is not in the input; add the output of `aws iam get-role` or `list-roles`" + elsewhere
	case facts.KindProviders:
		return "the provider is not in the input; add the output of `aws iam get-open-id-connect-provider`" + elsewhere
	case facts.KindAssociations:
		return "they are not in the input; add the output of `aws eks list-pod-identity-associations` and `describe-pod-identity-association`"
	case facts.KindQuotas:
		return "the account's quotas are not in the input"
	case facts.KindPermissions:
		return "only the IAM policy simulator can tell, on a live run"
	default:
		return "not in the input"
	}
}

// mayTrustTokens reports whether a role's policy, if it can be read, could admit an OIDC token.
func (f *Facts) mayTrustTokens(role *facts.Role) bool {
	parsed, err := f.Policy(role)
	return err == nil && parsed.MayTrustTokens()
}

// AssociationsKnown reports whether a ServiceAccount's lack of an association is a fact.
func (f *Facts) AssociationsKnown(key facts.Key) (facts.Coverage, bool) {
	switch {
	case f.Cluster.OutsideEKS():
		return facts.Coverage{}, true
	case slices.ContainsFunc(f.vagueAssociations, func(vague facts.Key) bool {
		return (vague.Name == key.Name || facts.IsUnresolved(vague.Name)) && (vague.Namespace == key.Namespace || facts.IsUnresolved(vague.Namespace))
	}):
		return facts.Coverage{Gap: "the plan has an association whose ServiceAccount is not known until apply"}, false
	}
	return f.Covers(facts.Scope{Kind: facts.KindAssociations, Namespace: key.Namespace, Name: key.Name})
}

func (f *Facts) issuerGap() string {
	record, _ := f.Covers(facts.Scope{Kind: facts.KindIssuer})
	return record.Gap
}
