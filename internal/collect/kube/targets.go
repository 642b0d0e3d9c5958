package kube

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

// Targets reads only what the targets need, so that the cost does not grow with
// the cluster. It calls named, once each, as soon as a ServiceAccount is known.
func (r *Reading) Targets(namespace string, targets []facts.Ref, named func(facts.Key)) {
	t := targetReading{Reading: r, namespace: namespace, named: named}
	inParallel(targets, t.target)
	t.pending.Wait()
	// In the middle of a rollout, pods may run as another ServiceAccount than their template's.
	others := map[string]bool{}
	r.mu.Lock()
	for i := range r.found.Pods {
		others[r.found.Pods[i].Spec.ServiceAccount] = !t.lost.Load() && !t.wholeRead.Load()
	}
	r.mu.Unlock()
	for name, wanted := range others {
		if wanted {
			t.use(name)
		}
	}
	t.pending.Wait()
}

type targetReading struct {
	*Reading
	namespace string
	named     func(facts.Key)
	pending   sync.WaitGroup
	seen      sync.Map
	whole     sync.Once
	// lost is whether a target pod was not found, so that the pods read are only its neighbours.
	lost atomic.Bool
	// wholeRead is whether the whole namespace was read.
	wholeRead atomic.Bool
}

// use reads a ServiceAccount in the background.
func (t *targetReading) use(name string) {
	if _, seen := t.seen.LoadOrStore(name, true); seen {
		return
	}
	key := facts.Key{Namespace: t.namespace, Name: name}
	t.named(key)
	t.pending.Go(func() {
		if apierrors.IsNotFound(t.account(key)) {
			t.neighbours(t.listAccounts, name)
		}
	})
}

// neighbours reads what a name that was not found may have been meant for: the
// namespace's other objects of that kind, and namesakes elsewhere.
func (t *targetReading) neighbours(read lister, name string) {
	inParallel([]query{{namespace: t.namespace}, {fields: fields.OneTermEqualSelector("metadata.name", name).String()}}, func(q query) {
		if found, err := read(q); err == nil {
			t.keep(found, facts.Coverage{}, "", nil)
		}
	})
}

func (t *targetReading) podsOf(target facts.Ref, q query) {
	q.namespace = t.namespace
	found, err := t.listPods(q)
	t.keep(found, facts.Coverage{Kind: facts.KindPods, Namespace: t.namespace, Name: target.String(), Essential: true}, "list pods", err)
}

func runningAs(account string) query {
	return query{fields: fields.OneTermEqualSelector("spec.serviceAccountName", account).String()}
}

func (t *targetReading) target(target facts.Ref) {
	kind, _ := kinds.Of(target)
	switch {
	case kind.Name == facts.ServiceAccountKind:
		t.use(target.Name)
		t.pending.Go(func() { t.customObjects(t.namespace) })
		t.pending.Go(func() { t.podsOf(target, runningAs(target.Name)) })
		t.listWorkloads(t.namespace, slices.Collect(maps.Keys(workloadKinds))...)
	case kind.Name == facts.PodKind:
		t.pod(target)
	case kind.Category == kinds.BuiltInWorkload:
		t.workload(target)
	case kind.ClusterScoped && kind.Category != kinds.Other:
		// It belongs to no namespace, and Follow reads it.
	default:
		// Only an operator knows which pods are its own, and any workload may be what a resource is for.
		t.whole.Do(func() {
			t.named(facts.Key{Namespace: t.namespace})
			t.All(t.namespace)
			t.wholeRead.Store(true)
		})
	}
}

func (t *targetReading) pod(target facts.Ref) {
	found := &facts.Snapshot{}
	object, err := get[corev1.Pod](t.ctx, t.client, pods, t.namespace, target.Name)
	pod, running := convert.Pod(object, facts.Origin{Call: "get pods"})
	if err == nil {
		found.Evidence = convert.PodEvidence(object, facts.Origin{Call: "get pods"})
		if running {
			found.Pods = []facts.Pod{pod}
		} else {
			pod, _ = convert.FinishedPod(object, facts.Origin{Call: "get pods"})
			found.FinishedPods = []facts.Pod{pod}
		}
		t.use(pod.Spec.ServiceAccount)
		// The template tells variables that were set by hand from injected ones.
		if kind, known := workloadKinds[pod.Owner.Kind]; known && pod.Owner.Group == "" {
			owner, _, err := kind.get(t.ctx, t.client, t.namespace, pod.Owner.Name)
			if apierrors.IsNotFound(err) && pod.ReplicaSet != "" {
				owner, _, _ = workloadKinds[facts.ReplicaSet].get(t.ctx, t.client, t.namespace, pod.ReplicaSet)
			}
			found.Add(owner)
		} else if kind, _ := kinds.Of(pod.Owner); kind.Category == kinds.CustomWorkload {
			t.listKind(kind, t.namespace)
		}
	}
	t.keep(found, facts.Coverage{Kind: facts.KindPods, Namespace: t.namespace, Name: target.String(), Essential: true}, "get pods", unlessNotFound(err))
	if apierrors.IsNotFound(err) {
		t.lost.Store(true)
		t.neighbours(t.listPods, target.Name)
	}
}

func (t *targetReading) workload(target facts.Ref) {
	kind := workloadKinds[target.Kind]
	found, selector, err := kind.get(t.ctx, t.client, t.namespace, target.Name)
	t.keep(found, facts.Coverage{Kind: facts.KindWorkloads, Namespace: t.namespace, Name: target.String(), Essential: true}, "get "+kind.name, unlessNotFound(err))
	if apierrors.IsNotFound(err) {
		t.neighbours(t.workloadLister(target.Kind), target.Name)
		for _, other := range []string{facts.Deployment, facts.StatefulSet, facts.DaemonSet, facts.CronJob} {
			t.pending.Go(func() {
				if namesake, _, err := workloadKinds[other].get(t.ctx, t.client, t.namespace, target.Name); err == nil {
					t.keep(namesake, facts.Coverage{}, "", nil)
				}
			})
		}
	}
	if len(found.Workloads) == 0 {
		return
	}
	account := found.Workloads[0].Template.ServiceAccount
	t.use(account)
	if labels, err := metav1.LabelSelectorAsSelector(selector); selector != nil && err == nil {
		t.podsOf(target, query{labels: labels.String()})
		return
	}
	// A CronJob's pods are known by their Jobs.
	t.pending.Go(func() { t.listWorkloads(t.namespace, facts.Job) })
	t.podsOf(target, runningAs(account))
}
