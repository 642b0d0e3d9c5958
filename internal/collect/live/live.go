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
	// objects is the pass over the cluster. It is nil if kube is.
	objects *kube.Reading
	// discovered is the API server's issuer, and session the credentials in use.
	discovered func() (string, error)
	session    func() (*aws.Client, error)
	caller     func() (facts.Account, *aws.Failure)
	identified func() clusterIdentity

	// associationsAsked has each facts.Key whose associations are being read.
	associationsAsked sync.Map

	// aside are the reads that no other waits for.
	aside sync.WaitGroup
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
	if r.everyObject() && r.Namespace == "" || r.Needs.Has(facts.KindPolicies) {
		// Any role of the account may admit a pod, whether or not one is bound to it.
		r.Needs = r.Needs.With(facts.KindRoles)
	}
	if r.targeted() || r.objectsOnly() {
		r.Namespace = cmp.Or(r.Namespace, r.kube.Namespace)
	}
	if r.objectsOnly() {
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
	if err := r.readCluster(); err != nil {
		return nil, err
	}
	session, err := r.session()
	if err != nil {
		return nil, err
	}
	if _, failed := r.caller(); failed != nil && r.requiresAWS() && !failed.TimedOut {
		return nil, hint.With(fmt.Errorf("cannot read AWS: %w", failed), "or read saved files with -f")
	}
	identified := r.identified()
	c.Progress("reading roles and providers")
	webhooks, activeCA := r.found.Webhooks, ""
	r.aside.Go(func() { activeCA = r.readActiveCA(identified, webhooks) })
	r.readAccounts(identified.cluster)
	r.tasks.Wait()
	r.readControllerHops(identified.cluster)
	r.aside.Wait()
	if r.objects != nil {
		r.objects.AddAside(&r.found)
	}
	identified.cluster.CA = activeCA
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
	case r.Needs.HasObjects() || !errors.Is(err, kube.ErrNoKubeconfig):
		return err
	}
	given := r.Cluster
	differs := func(flag, hinted string) bool { return flag != "" && flag != hinted }
	if differs(given.Name, r.hints.Cluster.Name) || differs(given.ARN, r.hints.Cluster.ARN) || differs(given.Region, r.hints.Cluster.Region) {
		r.hints.Cluster.ARN, r.hints.Guessed = "", r.hints.Guessed && given.Name == ""
		if given.Name != "" && !r.Needs.HasObjects() && r.Context == "" {
			// A question about a cluster named by flag is not about the current context.
			r.kube, r.hints = nil, kube.Hints{Profile: r.hints.Profile, Cluster: facts.Cluster{Region: r.hints.Cluster.Region}}
		}
	}
	if given.Issuer != "" && given.Name == "" && !r.Needs.HasObjects() && r.Context == "" {
		r.kube, r.hints = nil, kube.Hints{Profile: r.hints.Profile}
	}
	if r.kube == nil {
		r.discovered = func() (string, error) { return "", errors.New("there is no kubeconfig; give --cluster or --issuer") }
	}
	r.hints.Cluster = given.Or(r.hints.Cluster)
	r.session = sync.OnceValues(r.openSession)
	r.caller = sync.OnceValues(r.identifyCaller)
	r.identified = sync.OnceValue(r.identifyCluster)
	return nil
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
	if r.homeProviderDepth() >= aws.ListAll {
		session.PrefetchProviders()
	}
	if r.needsTrustQuota() {
		session.PrefetchSummary()
	}
	if r.listsPolicies() {
		session.StartPolicyListing()
	}
	if r.Needs.Has(facts.KindRoles) {
		session.StartRoleListing()
	}
	if r.Needs.Has(facts.KindClusters) && r.hints.Cluster.Region != "" {
		go func() { _, _ = session.In(r.hints.Cluster.Region).DescribeAll() }()
	}
	if cluster := r.identified().cluster; cluster.Issuer != "" && r.everyObject() {
		if home, _ := r.account(cluster.Account); home != nil {
			home.Providers(cluster.Account, []string{cluster.Issuer}, aws.ListIfMissing)
		}
	}
}

// sortFacts makes a snapshot independent of which call answered first.
func sortFacts(s *facts.Snapshot) {
	slices.SortStableFunc(s.Coverage, func(a, b facts.Coverage) int {
		order := cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		if order == 0 && a.Kind == facts.KindLogs {
			return cmp.Compare(a.Gap, b.Gap)
		}
		return order
	})
	slices.SortStableFunc(s.Evidence, func(a, b facts.Evidence) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Object.String(), b.Object.String()), cmp.Compare(a.Source, b.Source))
	})
	slices.SortFunc(s.NetworkPolicies, func(a, b facts.NetworkPolicy) int {
		return cmp.Or(facts.CompareKeys(a.Key, b.Key), cmp.Compare(a.Kind, b.Kind))
	})
	slices.Sort(s.AssumedAccounts)
	slices.SortStableFunc(s.Unread, func(a, b facts.Unread) int { return strings.Compare(a.What, b.What) })
	slices.SortStableFunc(s.Workloads, func(a, b facts.Workload) int { return strings.Compare(a.Kind, b.Kind) })
	slices.SortStableFunc(s.Resources, func(a, b facts.Resource) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), facts.CompareKeys(a.Key, b.Key))
	})
	slices.SortFunc(s.TokenRoles, func(a, b facts.TokenRole) int { return facts.CompareKeys(a.Key, b.Key) })
	slices.SortFunc(s.RoleBindings, func(a, b facts.RoleBinding) int { return facts.CompareKeys(a.Key, b.Key) })
	slices.SortStableFunc(s.Permissions, func(a, b facts.Permission) int {
		return cmp.Or(cmp.Compare(a.RoleARN, b.RoleARN), cmp.Compare(a.Resource, b.Resource))
	})
	sortPolicies(s)
	slices.SortFunc(s.Roles, func(a, b facts.Role) int { return strings.Compare(a.ARN, b.ARN) })
	s.Roles = slices.CompactFunc(s.Roles, func(a, b facts.Role) bool { return a.ARN == b.ARN })
}
