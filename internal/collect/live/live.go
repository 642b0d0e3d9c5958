// Package live joins a cluster and its AWS accounts into one snapshot. It decides
// what to read, in which order, and whether the two halves belong together.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/collect/kube"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// Options are the flags that say where to read.
type Options struct {
	Kubeconfig string
	// Cluster holds what --cluster, --region and --issuer say.
	Cluster facts.Cluster
	Profile string
	// Accounts maps an account id to a profile or to a role to assume.
	Accounts map[string]string
	// Progress is told of each stage, from any goroutine.
	Progress func(string)
	// Ask puts a question to the user. It is nil without a terminal.
	Ask func(question string) (string, error)
}

// Request says what to read of one cluster. The cluster's identity always is.
type Request struct {
	Context   string
	Namespace string
	// AllNamespaces looks for the targets everywhere, not in the context's namespace.
	AllNamespaces bool
	// NewNamespace allows a Namespace that does not exist yet.
	NewNamespace bool
	Targets      []facts.Ref

	// Chains reads the Kubernetes objects, the associations, and all that they lead
	// to. Without it, a kubeconfig is optional and AWS is not.
	Chains bool
	// ObjectsOnly stops Chains at the cluster's edge, and GrantsOnly spares it what
	// bears only on whether a pod is injected and served.
	ObjectsOnly, GrantsOnly bool
	// Roles are further roles to read, by name or ARN; the value is true for those
	// that are reached through IRSA.
	Roles map[string]bool
	// Issuers are other clusters' issuers whose providers to read.
	Issuers []string

	AllRoles, Providers, AllProviders, Quotas bool
	// Placement reads nodes, agents, add-ons and Fargate profiles even where
	// nothing uses Pod Identity yet.
	Placement bool
	// OtherClusters reads the clusters of each region that a provider names.
	OtherClusters bool
	// Destination reads the associations, add-ons and agent of a cluster that workloads are to move to.
	Destination bool
	// WholeNamespace reads all of the targets' namespace, so that absence there is proven.
	WholeNamespace bool
	// AWSOptional lets a request without Chains go on when AWS does not answer.
	AWSOptional bool
}

// Result is a snapshot, with the clients that filled it.
type Result struct {
	*facts.Snapshot
	// Scope is the namespace that the run was confined to, if any.
	Scope string
	// Kube is nil without a kubeconfig, and EKS when the cluster is not known there.
	Kube *kube.Client
	EKS  *aws.Region
	// Session has the credentials in use, whichever account they belong to.
	Session *aws.Client
	// Account returns the reader of an account, or why there is none.
	Account func(facts.Account) (*aws.Client, *aws.Failure)
}

// Collector reads clusters. Those that share an account share its answers.
type Collector struct {
	ctx context.Context
	Options
	// Fleet delays IAM calls until it is known whether another cluster has made them.
	Fleet bool

	mu        sync.Mutex
	opened    map[[2]string]*aws.Client
	byAccount map[facts.Account]*aws.Client
}

// New returns a collector whose calls end with ctx.
func New(ctx context.Context, options Options) *Collector {
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	return &Collector{ctx: ctx, Options: options, opened: map[[2]string]*aws.Client{}, byAccount: map[facts.Account]*aws.Client{}}
}

// clusterRead is the reading of one cluster.
type clusterRead struct {
	*Collector
	Request
	kube  *kube.Client
	hints kube.Hints
	// discovered is the API server's issuer, and session the credentials in use.
	discovered func() (string, error)
	session    func() (*aws.Client, error)
	caller     func() (facts.Account, *aws.Failure)
	identified func() clusterIdentity

	// associationsAsked has each facts.Key whose associations are being read.
	associationsAsked sync.Map

	tasks sync.WaitGroup
	mu    sync.Mutex
	found facts.Snapshot
}

func (r *clusterRead) keep(found *facts.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.found.Add(found)
}

func (r *clusterRead) fetch(read func() *facts.Snapshot) { r.tasks.Go(func() { r.keep(read()) }) }

// Collect reads one cluster.
func (c *Collector) Collect(request Request) (*Result, error) {
	r := &clusterRead{Collector: c, Request: request}
	if err := r.connect(); err != nil {
		return nil, err
	}
	// Any role of the account may admit a pod, whether or not one is bound to it.
	r.AllRoles = r.AllRoles || r.wholeCluster()
	if r.targeted() || r.ObjectsOnly {
		r.Namespace = cmp.Or(r.Namespace, r.kube.Namespace)
	}
	if r.ObjectsOnly {
		reading := r.kube.Begin(r.ctx)
		reading.Targets(r.Namespace, r.Targets, func(facts.Key) {})
		reading.Facts().Cluster = r.hints.Cluster
		return &Result{Snapshot: reading.Facts(), Scope: r.Namespace}, nil
	}
	// A login command may be asking for a code, which the progress line would wipe.
	go func() {
		if r.kube == nil || r.kube.Login(r.ctx) == nil {
			c.Progress("reading the cluster and AWS")
		}
	}()
	go r.prefetch()
	if r.Chains {
		if err := r.readChains(); err != nil {
			return nil, err
		}
	}
	if r.Destination {
		r.readDestination()
	}
	session, err := r.session()
	if err != nil {
		return nil, err
	}
	if _, failed := r.caller(); failed != nil && !r.Chains && !r.AWSOptional && !failed.TimedOut {
		return nil, hint.With(fmt.Errorf("cannot read AWS: %w", failed), "or read saved files with -f")
	}
	identified := r.identified()
	c.Progress("reading roles and providers")
	r.readAccounts(identified.cluster)
	r.tasks.Wait()
	r.simulateHops(identified.cluster)
	r.found.TakenAt, r.found.Cluster = time.Now().UTC().Truncate(time.Second), identified.cluster
	r.found.Coverage = append(r.found.Coverage, identified.coverage...)
	sortFacts(&r.found)
	return &Result{Snapshot: &r.found, Scope: r.Namespace, Kube: r.kube, EKS: identified.eks, Session: session, Account: r.account}, nil
}

func (r *clusterRead) connect() error {
	var err error
	switch r.kube, err = kube.Connect(r.Kubeconfig, r.Context); {
	case err == nil:
		r.hints = r.kube.Hints
		r.discovered = sync.OnceValues(func() (string, error) { return r.kube.Issuer(r.ctx) })
	case r.Chains || !errors.Is(err, kube.ErrNoKubeconfig):
		return err
	}
	given := r.Cluster
	differs := func(flag, hinted string) bool { return flag != "" && flag != hinted }
	if differs(given.Name, r.hints.Cluster.Name) || differs(given.ARN, r.hints.Cluster.ARN) || differs(given.Region, r.hints.Cluster.Region) {
		r.hints.Cluster.ARN, r.hints.Guessed = "", r.hints.Guessed && given.Name == ""
		if given.Name != "" && !r.Chains && r.Context == "" {
			// A question about a cluster named by flag is not about the current context.
			r.kube, r.hints = nil, kube.Hints{Profile: r.hints.Profile, Cluster: facts.Cluster{Region: r.hints.Cluster.Region}}
		}
	}
	if given.Issuer != "" && given.Name == "" && !r.Chains && r.Context == "" {
		r.kube, r.hints = nil, kube.Hints{Profile: r.hints.Profile}
	}
	if r.kube == nil {
		r.discovered = func() (string, error) { return "", errors.New("there is no kubeconfig; give --cluster or --issuer") }
	}
	r.hints.Cluster = given.Or(r.hints.Cluster)
	r.session, r.caller, r.identified = sync.OnceValues(r.openSession), sync.OnceValues(r.identifyCaller), sync.OnceValue(r.identifyCluster)
	return nil
}

func (r *clusterRead) wholeCluster() bool {
	return r.Chains && r.Namespace == "" && len(r.Targets) == 0
}

// prefetch starts, before the cluster has answered, the AWS calls that will
// most likely be wanted.
func (r *clusterRead) prefetch() {
	go func() { _, _ = r.discovered() }()
	go r.identified()
	session, err := r.session()
	if err != nil {
		return
	}
	if r.Fleet {
		caller, _ := r.caller()
		if session, _ = r.account(caller); session == nil {
			return
		}
	}
	session.Prefetch(r.Providers || r.AllProviders || r.Chains && len(r.Targets) == 0, r.Chains || r.Quotas)
	if r.AllRoles {
		session.StartRoleListing()
	}
	if cluster := r.identified().cluster; cluster.Issuer != "" && r.Chains && len(r.Targets) == 0 {
		if home, _ := r.account(cluster.Account); home != nil {
			home.Providers(cluster.Account, []string{cluster.Issuer}, false, false)
		}
	}
}

func compareKeys(a, b facts.Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// sortFacts makes a snapshot independent of which call answered first.
func sortFacts(s *facts.Snapshot) {
	slices.SortStableFunc(s.Coverage, func(a, b facts.Coverage) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	slices.Sort(s.AssumedAccounts)
	slices.SortStableFunc(s.Unread, func(a, b facts.Unread) int { return strings.Compare(a.What, b.What) })
	slices.SortStableFunc(s.Workloads, func(a, b facts.Workload) int { return strings.Compare(a.Kind, b.Kind) })
	slices.SortStableFunc(s.Resources, func(a, b facts.Resource) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), compareKeys(a.Key, b.Key))
	})
	slices.SortFunc(s.TokenRoles, func(a, b facts.TokenRole) int { return compareKeys(a.Key, b.Key) })
	slices.SortFunc(s.RoleBindings, func(a, b facts.RoleBinding) int { return compareKeys(a.Key, b.Key) })
	slices.SortStableFunc(s.Permissions, func(a, b facts.Permission) int {
		return cmp.Or(cmp.Compare(a.RoleARN, b.RoleARN), cmp.Compare(a.Resource, b.Resource))
	})
	slices.SortFunc(s.Roles, func(a, b facts.Role) int { return strings.Compare(a.ARN, b.ARN) })
	s.Roles = slices.CompactFunc(s.Roles, func(a, b facts.Role) bool { return a.ARN == b.ARN })
}
