package kube

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/custom"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/parallel"
)

// Reading is one pass over a cluster. Its methods add to the same snapshot.
type Reading struct {
	client *Client
	ctx    context.Context

	mu       sync.Mutex
	found    facts.Snapshot
	answered bool
	// unreachable is the first failure that was not an answer about permissions.
	unreachable *facts.Coverage
	timedOut    bool
	// confinedTo is the context's namespace, when only that could be listed.
	confinedTo string

	// targets are what the user asked about, if anything.
	targets []facts.Ref
	// served asks, once, which kinds the cluster has.
	served func() (servedKinds, error)
	// listed has the resourceScope of each list of custom objects that was started.
	listed sync.Map
	// everywhere are the controllers whose resources are wanted from every namespace.
	everywhere map[facts.Controller]bool

	// aside is the evidence and the network, which join the rest at the end.
	aside facts.Snapshot
	// failedPods have failed for good. They are not judged, but their logs may speak for a target.
	failedPods []facts.Pod
}

// Begin starts a reading, which keeps a finished pod only if it is among the targets.
func (c *Client) Begin(ctx context.Context, targets ...facts.Ref) *Reading {
	served := sync.OnceValues(func() (servedKinds, error) { return c.discover(ctx) })
	return &Reading{client: c, ctx: ctx, targets: targets, served: served, everywhere: map[facts.Controller]bool{}}
}

// Facts returns what has been read. No read may be under way.
func (r *Reading) Facts() *facts.Snapshot { return &r.found }

// ConfinedTo is the one namespace that could be read in place of the cluster.
func (r *Reading) ConfinedTo() string { return r.confinedTo }

// Unreachable returns why the cluster gave no answer at all. Running out of time
// is not that: the report then says what it has.
func (r *Reading) Unreachable() error {
	if r.answered || r.timedOut || r.unreachable == nil {
		return nil
	}
	return errors.New(r.unreachable.Gap)
}

// keep files what a request found, and its coverage if it has a Kind. A failure
// other than a denial makes the run incomplete.
func (r *Reading) keep(found *facts.Snapshot, record facts.Coverage, action string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.found.Add(found)
	record.Origin = facts.Origin{Call: action}
	switch {
	case err == nil:
		r.answered, record.Essential = true, false
	// A list is not found on a server too old to have that API.
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		r.answered, record.Gap = true, Why(action, record.Namespace, err)
	default:
		record.Gap, record.Essential = Why(action, record.Namespace, err), true
		r.timedOut = r.timedOut || errors.Is(err, context.DeadlineExceeded)
		if r.unreachable == nil {
			r.unreachable = &record
		}
	}
	if record.Kind != "" {
		r.found.Coverage = append(r.found.Coverage, record)
	}
}

// keepOptional is keep for a read whose failure, whatever the cause, leaves the run complete.
func (r *Reading) keepOptional(found *facts.Snapshot, record facts.Coverage, action string, err error) {
	record.Origin = facts.Origin{Call: action}
	if err != nil {
		record.Gap = Why(action, record.Namespace, err)
		record.Failed = !apierrors.IsForbidden(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.found.Add(found)
	r.found.Coverage = append(r.found.Coverage, record)
}

type lister func(query) (*facts.Snapshot, error)

func (r *Reading) listPods(q query) (*facts.Snapshot, error) { return r.listPodsWithin(r.ctx, q) }

func (r *Reading) listPodsWithin(ctx context.Context, q query) (*facts.Snapshot, error) {
	return list(ctx, r.client, pods, q, func(page *corev1.PodList, into *facts.Snapshot) {
		for i := range page.Items {
			into.Evidence = append(into.Evidence, convert.PodEvidence(&page.Items[i], facts.Origin{Call: "list pods"})...)
			if pod, running := convert.Pod(&page.Items[i], facts.Origin{Call: "list pods"}); running {
				if last := len(into.Pods) - 1; last >= 0 {
					shareWithReplica(&pod.Spec, &into.Pods[last].Spec)
				}
				into.Pods = append(into.Pods, pod)
			} else if slices.Contains(r.targets, facts.Ref{Kind: facts.PodKind, Name: page.Items[i].Name}) {
				finished, _ := convert.FinishedPod(&page.Items[i], facts.Origin{Call: "list pods"})
				into.FinishedPods = append(into.FinishedPods, finished)
			} else if len(r.targets) > 0 && page.Items[i].Status.Phase == corev1.PodFailed {
				failed, _ := convert.FinishedPod(&page.Items[i], facts.Origin{Call: "list pods"})
				r.mu.Lock()
				r.failedPods = append(r.failedPods, failed)
				r.mu.Unlock()
			}
		}
	})
}

// shareWithReplica keeps one copy of what replicas, which are listed together, have in common.
func shareWithReplica(spec, previous *facts.PodSpec) {
	shared := *previous
	if shared.Node = spec.Node; reflect.DeepEqual(spec, &shared) {
		*spec = shared
	}
}

func (r *Reading) listAccounts(q query) (*facts.Snapshot, error) {
	return list(r.ctx, r.client, serviceAccounts, q, func(page *corev1.ServiceAccountList, into *facts.Snapshot) {
		for i := range page.Items {
			account := convert.ServiceAccount(&page.Items[i].ObjectMeta, facts.Origin{Call: "list serviceaccounts"})
			into.ServiceAccounts = append(into.ServiceAccounts, account)
		}
	})
}

func (r *Reading) listNamespaces() (*facts.Snapshot, error) {
	return list(r.ctx, r.client, namespaces, query{}, func(page *metav1.PartialObjectMetadataList, into *facts.Snapshot) {
		for i := range page.Items {
			addNamespace(&page.Items[i].ObjectMeta, facts.Origin{Call: "list namespaces"}, into)
		}
	})
}

func addNamespace(meta *metav1.ObjectMeta, origin facts.Origin, into *facts.Snapshot) {
	into.Namespaces = append(into.Namespaces, convert.Namespace(meta, origin))
	if choice, chooses := custom.ACKNamespace(meta.Name, meta.Annotations, origin); chooses {
		into.Resources = append(into.Resources, choice)
	}
}

// getNamespace looks up one Namespace, of which nothing needs the absence.
func (r *Reading) getNamespace(name string) error {
	object, err := get[metav1.PartialObjectMetadata](r.ctx, r.client, namespaces, "", name)
	if err == nil {
		found := &facts.Snapshot{}
		addNamespace(&object.ObjectMeta, facts.Origin{Call: "get namespaces"}, found)
		r.keep(found, facts.Coverage{}, "", nil)
	}
	return err
}

func (r *Reading) workloadLister(kind string) lister {
	return func(q query) (*facts.Snapshot, error) {
		if kind == facts.ReplicaSet {
			// Deployments speak for their ReplicaSets, old revisions included.
			q.labels = "!" + appsv1.DefaultDeploymentUniqueLabelKey
		}
		return workloadKinds[kind].list(r.ctx, r.client, q)
	}
}

// listIn lists a namespace or the cluster. If the cluster is forbidden, it lists
// the context's namespace.
func (r *Reading) listIn(namespace string, record facts.Coverage, name string, read lister) {
	found, err := read(query{namespace: namespace})
	record.Namespace = namespace
	r.keep(found, record, "list "+name, err)
	if namespace == "" && apierrors.IsForbidden(err) {
		r.listIn(r.client.Namespace, record, name, read)
		if record.Kind == facts.KindServiceAccounts {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.confinedTo = r.client.Namespace
		}
	}
}

// Webhooks reads the pod identity webhook's registrations.
func (r *Reading) Webhooks() {
	found, err := list(r.ctx, r.client, webhooks, query{}, func(page *admissionv1.MutatingWebhookConfigurationList, into *facts.Snapshot) {
		for i := range page.Items {
			into.Webhooks = append(into.Webhooks, convert.Webhooks(&page.Items[i], facts.Origin{Call: "list " + webhooks.name})...)
		}
	})
	r.keep(found, facts.Coverage{Kind: facts.KindWebhooks}, "list "+webhooks.name, err)
}

// All reads a namespace, or the cluster.
func (r *Reading) All(namespace string) {
	var reads sync.WaitGroup
	reads.Go(func() {
		r.listIn(namespace, facts.Coverage{Kind: facts.KindPods, Essential: true}, pods.name, r.listPods)
	})
	reads.Go(func() {
		r.listIn(namespace, facts.Coverage{Kind: facts.KindServiceAccounts, Essential: true}, serviceAccounts.name, r.listAccounts)
	})
	reads.Go(func() { r.listWorkloads(namespace, slices.Collect(maps.Keys(workloadKinds))...) })
	if namespace == "" {
		reads.Go(func() {
			found, err := r.listNamespaces()
			r.keep(found, facts.Coverage{Kind: facts.KindNamespaces}, "list namespaces", err)
		})
	}
	reads.Go(func() { r.customObjects(namespace) })
	reads.Wait()
	reads.Go(r.confirmDeployments)
	r.confirmAccounts()
	reads.Wait()
}

// confirmDeployments looks up the ReplicaSet of each pod whose Deployment was
// inferred and not found, since other controllers label their pods alike.
func (r *Reading) confirmDeployments() {
	r.mu.Lock()
	seen, doubted := map[facts.Key]bool{}, map[facts.Key]bool{}
	for i := range r.found.Workloads {
		if workload := &r.found.Workloads[i]; workload.Kind == facts.Deployment {
			seen[workload.Key] = true
		}
	}
	for i := range r.found.Pods {
		pod := &r.found.Pods[i]
		if pod.ReplicaSet != "" && !seen[facts.Key{Namespace: pod.Namespace, Name: pod.Owner.Name}] && len(doubted) < maxLookUps {
			doubted[facts.Key{Namespace: pod.Namespace, Name: pod.ReplicaSet}] = true
		}
	}
	r.mu.Unlock()
	inParallel(slices.Collect(maps.Keys(doubted)), func(key facts.Key) {
		if found, _, err := workloadKinds[facts.ReplicaSet].get(r.ctx, r.client, key.Namespace, key.Name); err == nil {
			r.keep(found, facts.Coverage{}, "", nil)
		}
	})
}

func (r *Reading) listWorkloads(namespace string, kinds ...string) {
	var reads sync.WaitGroup
	for _, kind := range kinds {
		reads.Go(func() {
			r.listIn(namespace, facts.Coverage{Kind: facts.KindWorkloads, Name: kind}, workloadKinds[kind].name, r.workloadLister(kind))
		})
	}
	reads.Wait()
}

// eachSpec visits the pods and templates read so far.
func (r *Reading) eachSpec(visit func(namespace string, spec *facts.PodSpec)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.found.Pods {
		visit(r.found.Pods[i].Namespace, &r.found.Pods[i].Spec)
	}
	for i := range r.found.FinishedPods {
		visit(r.found.FinishedPods[i].Namespace, &r.found.FinishedPods[i].Spec)
	}
	for i := range r.found.Workloads {
		visit(r.found.Workloads[i].Namespace, &r.found.Workloads[i].Template)
	}
}

// maxLookUps bounds the single GETs that stand in for a list.
const maxLookUps = 200

// confirmAccounts looks up each ServiceAccount that is used and was not listed:
// the list may be forbidden, or a moment older than the pod.
func (r *Reading) confirmAccounts() {
	missing := map[facts.Key]bool{}
	r.eachSpec(func(namespace string, spec *facts.PodSpec) {
		// A custom workload may leave it open, or have no namespace.
		if spec.ServiceAccount != "" && namespace != "" {
			missing[facts.Key{Namespace: namespace, Name: spec.ServiceAccount}] = true
		}
	})
	r.mu.Lock()
	coverage := facts.IndexCoverage(r.found.Coverage)
	for i := range r.found.ServiceAccounts {
		if account := &r.found.ServiceAccounts[i]; account.GeneratedBy.Name == "" {
			delete(missing, account.Key)
		}
	}
	r.mu.Unlock()
	maps.DeleteFunc(missing, func(key facts.Key, _ bool) bool {
		_, listed := coverage.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
		return listed && (key.Name == "default" || len(missing) > maxLookUps)
	})
	inParallel(slices.Collect(maps.Keys(missing)), func(key facts.Key) { _ = r.account(key) })
}

// account looks up one ServiceAccount.
func (r *Reading) account(key facts.Key) error {
	found, err := r.getAccount(key)
	record := facts.Coverage{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name, Essential: true}
	r.keep(found, record, "get serviceaccounts", unlessNotFound(err))
	return err
}

func (r *Reading) getAccount(key facts.Key) (*facts.Snapshot, error) {
	found := &facts.Snapshot{}
	object, err := get[corev1.ServiceAccount](r.ctx, r.client, serviceAccounts, key.Namespace, key.Name)
	if err == nil {
		found.ServiceAccounts = []facts.ServiceAccount{convert.ServiceAccount(&object.ObjectMeta, facts.Origin{Call: "get serviceaccounts"})}
	}
	return found, err
}

func unlessNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

const fanOut = 8

func inParallel[T any](items []T, do func(T)) {
	parallel.Each(items, fanOut, func(_ int, item T) { do(item) })
}

// MissingNamespace reports whether a namespace is known not to exist, and then
// returns those that do.
func (r *Reading) MissingNamespace(name string) (existing []string, missing bool) {
	if !apierrors.IsNotFound(r.getNamespace(name)) {
		return nil, false
	}
	return r.client.NamesOf(r.ctx, facts.Ref{Kind: "Namespace"}, ""), true
}

// NamesOf lists the names of the objects of ref's kind and group, for completion and near misses.
func (c *Client) NamesOf(ctx context.Context, ref facts.Ref, namespace string) []string {
	kind, known := kinds.Of(ref)
	if !known || kind.Name == facts.SecretKind {
		return nil
	}
	if kind.ClusterScoped {
		namespace = ""
	}
	versions := kind.Versions
	if !kind.IsBuiltIn() {
		served, _ := c.discover(ctx)
		versions = served.versionsOf(kind)
	}
	if len(versions) == 0 {
		return nil
	}
	r := resourceOf(kind, versions[0]).metadata()
	var names []string
	// With no answer there is nothing to offer, and no more to say.
	_, _ = list(ctx, c, r, query{namespace: namespace}, func(page *metav1.PartialObjectMetadataList, _ *facts.Snapshot) {
		for i := range page.Items {
			names = append(names, page.Items[i].Name)
		}
	})
	return names
}
