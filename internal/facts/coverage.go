package facts

import "slices"

// Kind is a sort of fact that can be listed or looked up.
type Kind string

// The kinds that a command can need, and that Coverage can speak of.
const (
	KindIssuer          Kind = "issuer"
	KindCluster         Kind = "cluster"  // the EKS description of the cluster
	KindClusters        Kind = "clusters" // OtherClusters; Name is the region
	KindNamespaces      Kind = "namespaces"
	KindServiceAccounts Kind = "serviceAccounts"
	KindWorkloads       Kind = "workloads" // Name is a Ref's String, or a bare kind such as "CronJob"
	KindPods            Kind = "pods"      // Name is the String of the target whose pods were read
	KindAgents          Kind = "agents"    // the Pod Identity agent's DaemonSets and pods, on every node in use
	KindNodes           Kind = "nodes"
	KindWebhooks        Kind = "webhooks"
	KindSecrets         Kind = "secrets"
	KindAssociations    Kind = "associations" // Name is the ServiceAccount
	KindAddons          Kind = "addons"
	KindFargateProfiles Kind = "fargateProfiles"
	KindRoles           Kind = "roles"     // Name is the role's name, without its path
	KindProviders       Kind = "providers" // Name is the issuer, without its scheme
	KindClientIDs       Kind = "clientIDs" // of every provider; Coverage has them under KindProviders
	KindQuotas          Kind = "quotas"
	KindFiles           Kind = "files"     // a file, or a part of one, that cannot be used; Name is its path
	KindResources       Kind = "resources" // custom resources that can borrow a token; Name is the plural and the group
	KindVolumes         Kind = "persistentVolumes"
	KindControllers     Kind = "controllers" // the workloads and pods of one controller, in every namespace; Name is the Controller
	KindRBAC            Kind = "rbac"        // the roles and bindings that could let a token be minted in Namespace
	KindLogs            Kind = "logs"        // Name is the pod
	KindEvents          Kind = "events"
	KindNetworkPolicies Kind = "networkPolicies"
	KindNetwork         Kind = "network" // the pods of the cluster's DNS, and a workload or a pod of its CNI
	KindCloudTrail      Kind = "cloudTrail"
	KindPermissions     Kind = "permissions" // the policy simulator's answers
	KindPolicies        Kind = "policies"    // RolePolicies, with the ManagedPolicies that they name; Name is the role's
)

// Coverage records one listing or look-up. With no Gap it is complete: whatever
// falls within it and is not in the snapshot does not exist. An empty Namespace
// or Name means all of them; an empty Account, on a Gap, means any account.
type Coverage struct {
	Kind      Kind    `json:"kind"`
	Account   Account `json:"account,omitempty"`
	Namespace string  `json:"namespace,omitempty"`
	Name      string  `json:"name,omitempty"`

	// Gap says why this could not be read, and what would let it be, such as
	// "iam:ListRoles was denied".
	Gap string `json:"gap,omitempty"`
	// Failed marks a Gap that is a fault of the moment, not a right that is missing.
	Failed bool `json:"failed,omitzero"`
	// Essential marks a Gap in the cluster or namespace that the user asked
	// about. The run then exits 3 even under --allow-unknown.
	Essential bool `json:"essential,omitzero"`
	// Assumed is what had to be taken for granted to call this complete.
	Assumed string `json:"assumed,omitempty"`
	// Deleted marks a named object that a plan destroys.
	Deleted bool   `json:"deleted,omitzero"`
	Origin  Origin `json:"origin,omitzero"`
}

// Scope is the part of a Coverage that says what it is about.
type Scope struct {
	Kind      Kind
	Account   Account
	Namespace string
	Name      string
}

// CoverageIndex answers, in constant time, whether absence means anything.
type CoverageIndex struct {
	complete, gaps map[Scope]Coverage
}

// IndexCoverage indexes records. Of two with one scope, the later wins.
func IndexCoverage(records []Coverage) CoverageIndex {
	index := CoverageIndex{complete: map[Scope]Coverage{}, gaps: map[Scope]Coverage{}}
	for _, record := range records {
		scope := Scope{record.Kind, record.Account, record.Namespace, record.Name}
		if record.Gap == "" {
			index.complete[scope] = record
		} else {
			index.gaps[scope] = record
		}
	}
	return index
}

// Covers reports whether scope was read completely. It returns the narrowest
// record that says so or, failing that, the narrowest that says why not.
func (x CoverageIndex) Covers(scope Scope) (Coverage, bool) {
	// The nameless record of resources is discovery's, and speaks only for the kinds that have none of their own.
	if scope.Kind == KindResources && scope.Name != "" {
		if record, complete := x.first(scope, Scope{Kind: scope.Kind, Name: scope.Name}); record.Kind != "" {
			return record, complete
		}
	}
	// A listing does not show that a ServiceAccount is missing if files may bring it.
	if scope.Kind == KindServiceAccounts && scope.Name != "" {
		if record, complete := x.first(scope); record.Kind != "" {
			return record, complete
		}
	}
	record, complete := x.first(scope, Scope{scope.Kind, scope.Account, scope.Namespace, ""}, Scope{scope.Kind, scope.Account, "", ""})
	if record.Kind == "" {
		return x.gaps[Scope{Kind: scope.Kind}], false
	}
	return record, complete
}

// first returns the first complete record of the scopes or, failing that, the first gap.
func (x CoverageIndex) first(widening ...Scope) (Coverage, bool) {
	for _, s := range widening {
		if record, ok := x.complete[s]; ok {
			return record, true
		}
	}
	for _, s := range widening {
		if record, ok := x.gaps[s]; ok {
			return record, false
		}
	}
	return Coverage{}, false
}

// Incomplete reports whether part of what the user asked about could not be read.
func (s *Snapshot) Incomplete() bool {
	return slices.ContainsFunc(s.Coverage, func(c Coverage) bool { return c.Essential }) ||
		slices.ContainsFunc(s.Unread, func(u Unread) bool { return u.Unreadable })
}
