package diagnose

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Index is a snapshot arranged so that each question about it takes constant time.
type Index struct {
	*facts.Snapshot
	// Commands word what a user is told to run.
	Commands *Commands
	now      time.Time
	coverage facts.CoverageIndex

	serviceAccounts map[facts.Key]*facts.ServiceAccount
	associations    map[facts.Key]*facts.Association
	workloads       map[objectKey]*facts.Workload
	envSources      map[objectKey]*facts.EnvSource
	namespaces      map[string]*facts.Namespace
	nodes           map[string]*facts.Node
	roles           map[facts.RoleKey]*facts.Role
	providers       map[facts.Account]map[string]*facts.Provider
	permissions     map[permissionKey]*facts.Permission
	policies        map[*facts.Role]parsedPolicy
	grants          map[grantsKey][]policy.Grant
	largestTrust    map[facts.Account]int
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
	podGaps  map[string]string
	earlier  *Earlier
	allUsers map[facts.Key]*ServiceAccountUsers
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

// NewIndex prepares a snapshot for judging at a moment in time.
func NewIndex(s *facts.Snapshot, now time.Time) *Index {
	ix := &Index{
		Snapshot:        s,
		now:             now,
		Commands:        For(s),
		coverage:        facts.IndexCoverage(s.Coverage),
		serviceAccounts: indexBy(s.ServiceAccounts, func(a *facts.ServiceAccount) facts.Key { return a.Key }),
		associations:    indexBy(s.Associations, func(a *facts.Association) facts.Key { return a.Key }),
		workloads: indexBy(s.Workloads, func(w *facts.Workload) objectKey {
			return objectKey{w.Namespace, w.Ref()}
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
		grants:          map[grantsKey][]policy.Grant{},
		agents:          map[string][]*facts.Pod{},
		associatedNames: map[string]bool{},
		nearMissBudget:  nearMissBudget,
	}
	for i := range s.Providers {
		provider := &s.Providers[i]
		if ix.providers[provider.Account] == nil {
			ix.providers[provider.Account] = map[string]*facts.Provider{}
		}
		ix.providers[provider.Account][provider.URL] = provider
	}
	for i := range s.Roles {
		if facts.IsUnresolved(facts.RoleName(s.Roles[i].ARN)) {
			ix.unnamedRoles = append(ix.unnamedRoles, &s.Roles[i])
		}
	}
	for key := range ix.associations {
		ix.associatedNames[key.Name] = true
		if facts.IsUnresolved(key.String()) {
			ix.vagueAssociations = append(ix.vagueAssociations, key)
		}
	}
	ix.indexAgents()
	ix.indexPodGaps()
	ix.webhookAudience = ix.audienceOfInjectedPods()
	return ix
}

// Role returns the role that has an ARN's name in its account, or nil.
func (ix *Index) Role(arn string) *facts.Role { return ix.roles[facts.KeyOfRole(arn)] }

// Provider returns an account's provider for an issuer, or nil.
func (ix *Index) Provider(account facts.Account, issuer string) *facts.Provider {
	return ix.providers[account][facts.IssuerKey(issuer)]
}

// Association returns a ServiceAccount's association, or nil.
func (ix *Index) Association(key facts.Key) *facts.Association { return ix.associations[key] }

// ServiceAccount returns a ServiceAccount, or nil.
func (ix *Index) ServiceAccount(key facts.Key) *facts.ServiceAccount { return ix.serviceAccounts[key] }

// Workload returns a workload, or nil.
func (ix *Index) Workload(namespace string, ref facts.Ref) *facts.Workload {
	return ix.workloads[objectKey{namespace, ref}]
}

// Policy returns a role's trust policy, parsed once.
func (ix *Index) Policy(role *facts.Role) (*policy.Policy, error) {
	parsed, done := ix.policies[role]
	if !done {
		if role.Trust == "" {
			parsed.err = fmt.Errorf("the trust policy was not seen: %s", cmp.Or(role.Gap, "it is not in the input"))
		} else {
			parsed.policy, parsed.err = policy.Parse(role.Trust)
		}
		ix.policies[role] = parsed
	}
	return parsed.policy, parsed.err
}

// Covers reports whether scope was read completely and, if not, why not.
func (ix *Index) Covers(scope facts.Scope) (facts.Coverage, bool) {
	record, complete := ix.coverage.Covers(scope)
	if !complete && record.Gap == "" {
		record.Gap = ix.howToSupply(scope)
	}
	return record, complete
}

func (ix *Index) howToSupply(scope facts.Scope) string {
	elsewhere := ""
	if scope.Account != "" && ix.Cluster.Account != "" && scope.Account != ix.Cluster.Account {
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
func (ix *Index) mayTrustTokens(role *facts.Role) bool {
	parsed, err := ix.Policy(role)
	return err == nil && parsed.MayTrustTokens()
}

// AssociationsKnown reports whether a ServiceAccount's lack of an association is a fact.
func (ix *Index) AssociationsKnown(key facts.Key) (facts.Coverage, bool) {
	switch {
	case ix.Cluster.OutsideEKS():
		return facts.Coverage{}, true
	case slices.ContainsFunc(ix.vagueAssociations, func(vague facts.Key) bool {
		return (vague.Name == key.Name || facts.IsUnresolved(vague.Name)) && (vague.Namespace == key.Namespace || facts.IsUnresolved(vague.Namespace))
	}):
		return facts.Coverage{Gap: "the plan has an association whose ServiceAccount is not known until apply"}, false
	}
	return ix.Covers(facts.Scope{Kind: facts.KindAssociations, Namespace: key.Namespace, Name: key.Name})
}

func (ix *Index) WhyIssuerUnknown() string {
	record, _ := ix.Covers(facts.Scope{Kind: facts.KindIssuer})
	return record.Gap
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

// Node returns a node, or nil.
func (ix *Index) Node(name string) *facts.Node { return ix.nodes[name] }

// NamespaceNamed returns a namespace, or nil.
func (ix *Index) NamespaceNamed(name string) *facts.Namespace { return ix.namespaces[name] }

// EnvSource returns a Secret or a ConfigMap, or nil.
func (ix *Index) EnvSource(namespace string, ref facts.Ref) *facts.EnvSource {
	return ix.envSources[objectKey{namespace, ref}]
}

// Permission returns the policy simulator's answer, or nil.
func (ix *Index) Permission(roleARN, action, resource string) *facts.Permission {
	return ix.permissions[permissionKey{roleARN, action, resource}]
}

// Recorded is Covers with no advice in place of a listing that was never tried.
func (ix *Index) Recorded(scope facts.Scope) (facts.Coverage, bool) { return ix.coverage.Covers(scope) }

// AccountsWithProviders returns the accounts in which a provider was seen.
func (ix *Index) AccountsWithProviders() iter.Seq[facts.Account] { return maps.Keys(ix.providers) }

// AgentsOn returns the Pod Identity agent's pods on a node.
func (ix *Index) AgentsOn(node string) []*facts.Pod { return ix.agents[node] }

// AllUsersOf returns a ServiceAccount with everything that runs as it, whatever the scope. It is shared, and must not be changed.
func (ix *Index) AllUsersOf(key facts.Key) *ServiceAccountUsers {
	if ix.allUsers == nil {
		ix.allUsers = map[facts.Key]*ServiceAccountUsers{}
		for _, s := range ix.ServiceAccountUsers(Scope{}) {
			ix.allUsers[s.Key] = s
		}
	}
	if users := ix.allUsers[key]; users != nil {
		return users
	}
	return ix.UsersOf(key)
}
