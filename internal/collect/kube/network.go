package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

const (
	dnsSelector = "k8s-app in (kube-dns,node-local-dns)"
	cniSelector = "k8s-app in (aws-node,cilium,calico-node)"
)

// NetworkPolicies reads those of a namespace, or of the cluster.
func (r *Reading) NetworkPolicies(namespace string) { r.setAsideListed(namespace, r.networkPolicies) }

func (r *Reading) networkPolicies(namespace string) (*facts.Snapshot, []facts.Coverage, error) {
	ctx, cancel := r.briefly()
	defer cancel()
	kind, _ := kinds.Of(facts.Ref{Kind: kinds.NetworkPolicy})
	found, err := r.listObjects(ctx, kind, kind.Versions[0], namespace)
	record := outcome(facts.Coverage{Kind: facts.KindNetworkPolicies, Namespace: namespace}, "list "+kind.Resource(), err)
	// The other kinds matter only in that they may allow what these deny.
	if err == nil && len(found.NetworkPolicies) > 0 {
		others := slices.DeleteFunc(slices.Clone(kinds.OtherPolicies), func(k kinds.Kind) bool { return k.Group == kinds.CalicoViewGroup })
		failures := make([]error, len(others))
		var reads sync.WaitGroup
		for i, other := range others {
			reads.Go(func() {
				var listed *facts.Snapshot
				listed, failures[i] = r.listServed(ctx, other, namespace)
				r.setAside(listed)
			})
		}
		reads.Wait()
		if at := slices.IndexFunc(failures, func(err error) bool { return err != nil }); at >= 0 {
			record, err = outcome(record, "list "+others[at].Resource(), failures[at]), failures[at]
		}
	}
	// Policies add up, so some of them would seem to deny more than all do.
	if err != nil {
		found = &facts.Snapshot{}
	}
	return found, []facts.Coverage{record}, err
}

// FollowNetworkPolicies starts, in reads, on those of the controllers that serve a namespace from outside it.
func (r *Reading) FollowNetworkPolicies(namespace string, reads *sync.WaitGroup) {
	if namespace == "" {
		return
	}
	started := map[string]bool{namespace: true, "": true}
	r.eachSpec(func(home string, spec *facts.PodSpec) {
		if spec.Controller != nil && !started[home] {
			started[home] = true
			reads.Go(func() { r.NetworkPolicies(home) })
		}
	})
}

// NoteNetwork records that a read of every pod has those of the network among them.
func (r *Reading) NoteNetwork() {
	r.mu.Lock()
	pods, _ := facts.IndexCoverage(r.found.Coverage).Covers(facts.Scope{Kind: facts.KindPods})
	r.mu.Unlock()
	r.setAside(&facts.Snapshot{}, facts.Coverage{Kind: facts.KindNetwork, Gap: pods.Gap, Origin: pods.Origin})
}

// Network reads the DNS pods, their namespace and the CNI's DaemonSets, for a run that does not read the whole cluster.
func (r *Reading) Network() {
	ctx, cancel := r.briefly()
	defer cancel()
	var reads sync.WaitGroup
	var dnsErr, cniErr error
	reads.Go(func() {
		var found *facts.Snapshot
		found, dnsErr = r.listPodsWithin(ctx, query{namespace: agentNamespace, labels: dnsSelector})
		r.setAside(&facts.Snapshot{Pods: found.Pods})
	})
	reads.Go(func() { cniErr = r.cni(ctx, query{namespace: agentNamespace}) })
	// Cilium and Calico may live anywhere. Without the right to look, kube-system is all that is known.
	elsewhereErr := r.cniAndNamespace(ctx)
	reads.Wait()
	if apierrors.IsForbidden(elsewhereErr) {
		elsewhereErr = nil
	}
	record := facts.Coverage{Kind: facts.KindNetwork, Origin: facts.Origin{Call: "list pods"}}
	if err := cmp.Or(dnsErr, cniErr, elsewhereErr); err != nil {
		record.Gap = Why("list pods and daemonsets", agentNamespace, err)
	}
	r.setAside(&facts.Snapshot{}, record)
}

func (r *Reading) cniAndNamespace(ctx context.Context) error {
	var reads sync.WaitGroup
	defer reads.Wait()
	reads.Go(func() {
		// Its absence tells the judge that its labels are not known.
		if object, err := get[metav1.PartialObjectMetadata](ctx, r.client, namespaces, "", agentNamespace); err == nil {
			found := convert.Namespace(&object.ObjectMeta, facts.Origin{Call: "get namespaces"})
			r.setAside(&facts.Snapshot{Namespaces: []facts.Namespace{found}})
		}
	})
	return r.cni(ctx, query{labels: cniSelector})
}

func (r *Reading) cni(ctx context.Context, q query) error {
	found, err := workloadKinds[facts.DaemonSet].list(ctx, r.client, q)
	found.Workloads = slices.DeleteFunc(found.Workloads, func(w facts.Workload) bool { return w.Template.Network == "" })
	r.setAside(found)
	return err
}
