package live

import (
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/facts"
)

// Needs are the kinds of fact that a command wants read. Each only adds to the others.
//
// The roles, providers and service accounts that a chain leads to are read with
// it. To need one of those kinds is to need all of it, so that absence is proven.
// KindPolicies is every role, with its policies, in each account that is read.
type Needs []facts.Kind

// The usual needs.
var (
	// Issuer is who the cluster is, from whichever of the API server and EKS answers.
	Issuer = Needs{facts.KindIssuer}
	// Cluster adds EKS's description. With no Objects to report on, AWS must then answer.
	Cluster = Issuer.With(facts.KindCluster)
	// Objects are the pods and workloads in scope, with their service accounts.
	// They take a kubeconfig, which is otherwise optional, and by themselves no AWS call.
	Objects = Needs{facts.KindPods, facts.KindWorkloads}
	// Grants is what tells who is bound to which role.
	Grants = Objects.With(Cluster...).With(facts.KindAssociations)
	// Chains adds what bears on whether a pod is injected and served.
	Chains = Grants.With(facts.KindWebhooks, facts.KindNodes, facts.KindSecrets)
	// Placement is what would serve Pod Identity, even where nothing uses it yet.
	Placement = Needs{facts.KindAgents, facts.KindAddons, facts.KindFargateProfiles}
	// Evidence is what happened to the objects. Statuses and conditions come with those anyway.
	Evidence = Needs{facts.KindEvents, facts.KindLogs}
	// Network is what stands between a pod and its credentials.
	Network = Needs{facts.KindNetworkPolicies, facts.KindNetwork}
)

// With returns the needs and some more. It leaves n as it is.
func (n Needs) With(more ...facts.Kind) Needs { return slices.Concat(n, more) }

// Has reports whether a kind is needed.
func (n Needs) Has(kind facts.Kind) bool { return slices.Contains(n, kind) }

// HasObjects reports whether any of Objects is needed. They are read together.
func (n Needs) HasObjects() bool { return slices.ContainsFunc(Objects, n.Has) }

// Request says what to read of one cluster, and where to look.
type Request struct {
	Needs Needs

	Context   string
	Namespace string
	// AllNamespaces looks for the targets everywhere, not in the context's namespace.
	AllNamespaces bool
	// NewNamespace allows a Namespace that does not exist yet.
	NewNamespace bool
	Targets      []facts.Ref
	// Roles are further roles to read, by name or ARN; the value is true for those
	// that are reached through IRSA.
	Roles map[string]bool
	// BoundPolicies reads the permission policies of the roles that the identities in scope use, and of Roles.
	BoundPolicies bool
	// Issuers are other clusters' issuers whose providers to read.
	Issuers []string
	// Since is how far back events and logs are read. Zero sets no bound.
	Since time.Time
}

// targeted reports whether the targets are all in one namespace.
func (r *Request) targeted() bool {
	return len(r.Targets) > 0 && !r.AllNamespaces && !slices.ContainsFunc(r.Targets, func(t facts.Ref) bool { return t.Kind == facts.RoleKind })
}

// everyObject reports whether all the objects of the namespace, or of the cluster, are in question.
func (r *Request) everyObject() bool { return r.Needs.HasObjects() && len(r.Targets) == 0 }

// listsPolicies reports whether one listing is to give both the roles and their policies.
func (r *Request) listsPolicies() bool {
	return r.Needs.Has(facts.KindPolicies) || r.BoundPolicies && r.Needs.Has(facts.KindRoles)
}

func (r *Request) objectsOnly() bool { return r.Needs.HasObjects() && !r.Needs.Has(facts.KindIssuer) }

func (r *Request) requiresAWS() bool { return r.Needs.Has(facts.KindCluster) && !r.Needs.HasObjects() }

func (r *Request) needsTrustQuota() bool {
	return r.Needs.HasObjects() || r.Needs.Has(facts.KindQuotas)
}

// providerDepth is how much to read of any account's providers.
func (r *Request) providerDepth() aws.ProviderDepth {
	switch {
	case r.Needs.Has(facts.KindClientIDs):
		return aws.DescribeAll
	case r.Needs.Has(facts.KindProviders):
		return aws.ListAll
	}
	return aws.ListIfMissing
}

// homeProviderDepth is providerDepth for the cluster's own account, whose quota a report on every object checks.
func (r *Request) homeProviderDepth() aws.ProviderDepth {
	if r.everyObject() {
		return max(aws.ListAll, r.providerDepth())
	}
	return r.providerDepth()
}
