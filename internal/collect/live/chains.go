package live

import (
	"fmt"
	"slices"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// readCluster reads all that belongs to the cluster, from its API server and from EKS.
func (r *clusterRead) readCluster() error {
	if r.kube != nil {
		r.objects = r.kube.Begin(r.ctx, r.Targets...)
	}
	needs := r.Needs
	if needs.HasObjects() {
		if err := r.readChains(); err != nil {
			return err
		}
		needs = needs.With(r.podIdentityNeeds()...)
	} else if needs.Has(facts.KindAssociations) {
		r.readAssociations(facts.Key{})
	}
	r.start(afterChains, needs, &r.tasks)
	r.tasks.Wait()
	if r.objects != nil {
		r.noteConfinement()
		// The two largest lists are shared, not copied. The reads that are still under way only look at them.
		seen := *r.objects.Facts()
		r.found.Pods, r.found.Workloads, seen.Pods, seen.Workloads = seen.Pods, seen.Workloads, nil, nil
		r.keep(&seen)
	}
	return nil
}

// readChains reads the objects, their associations, and all that they lead to in the cluster.
func (r *clusterRead) readChains() error {
	onlyTargets := r.targeted() && !r.Needs.Has(facts.KindServiceAccounts)
	var reads sync.WaitGroup
	var namespaces []string
	var missing bool
	if r.Namespace != "" {
		reads.Go(func() { namespaces, missing = r.objects.MissingNamespace(r.Namespace) })
	}
	r.start(besideObjects, r.Needs, &r.aside)
	r.start(withObjects, r.Needs, &reads)
	if onlyTargets {
		r.objects.Targets(r.Namespace, r.Targets, r.readAssociations)
	} else {
		r.readAssociations(facts.Key{Namespace: r.Namespace})
		r.objects.All(r.Namespace)
	}
	r.start(afterObjects, r.Needs, &reads)
	reads.Wait()
	if missing && !r.NewNamespace {
		return &MissingNamespaceError{r.Namespace, namespaces}
	}
	r.objects.Follow(r.Namespace, r.readAssociations)
	if err := r.objects.Unreachable(); err != nil && (onlyTargets || r.identified().cluster.Origin.Call == "") {
		return hint.With(err, "check that `kubectl get serviceaccounts` works with this context")
	}
	r.start(besideAWS, r.Needs, &r.aside)
	r.tasks.Wait()
	r.found.Associations = withoutRepeats(r.found.Associations)
	return nil
}

// noteConfinement records that only the context's namespace could be read, and drops what is outside it.
func (r *clusterRead) noteConfinement() {
	confined := r.objects.ConfinedTo()
	if confined == "" {
		return
	}
	r.found.Associations = slices.DeleteFunc(r.found.Associations, func(a facts.Association) bool { return a.Namespace != confined })
	r.found.Coverage = append(r.found.Coverage, facts.Coverage{
		Kind: facts.KindNamespaces, Name: "*", Essential: true,
		Gap: fmt.Sprintf("only the context's namespace, %s, was examined; give -n %s to ask about it alone", confined, confined),
	})
}

// withoutRepeats drops the associations that both a ServiceAccount's listing and its namespace's found.
func withoutRepeats(associations []facts.Association) []facts.Association {
	seen := map[string]bool{}
	return slices.DeleteFunc(associations, func(a facts.Association) bool {
		repeated := seen[a.ID] && a.ID != ""
		seen[a.ID] = true
		return repeated
	})
}

// MissingNamespaceError is a -n that names no namespace.
type MissingNamespaceError struct {
	Name     string
	Existing []string
}

func (e *MissingNamespaceError) Error() string { return "the cluster has no namespace " + e.Name }

// podIdentityNeeds is what else a command that needs the nodes turns out to need, where Pod Identity is in use.
func (r *clusterRead) podIdentityNeeds() Needs {
	seen := r.objects.Facts()
	switch {
	case !r.Needs.Has(facts.KindNodes):
		return nil
	case len(r.found.Associations) == 0 && !slices.ContainsFunc(seen.Pods, callsAgent):
		return nil
	case r.hasUnplacedPodIdentity(seen):
		return Needs{facts.KindAgents, facts.KindFargateProfiles}
	}
	return Needs{facts.KindAgents}
}

func callsAgent(pod facts.Pod) bool { return pod.Spec.CallsAgent() }

// hasUnplacedPodIdentity reports whether a workload with an association has no
// pod on a node, so that only the Fargate profiles can tell where it would run.
func (r *clusterRead) hasUnplacedPodIdentity(seen *facts.Snapshot) bool {
	associated, placed := map[facts.Key]bool{}, map[string]bool{}
	for i := range r.found.Associations {
		associated[r.found.Associations[i].Key] = true
	}
	for i := range seen.Pods {
		if pod := &seen.Pods[i]; pod.Spec.Node != "" && associated[facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount}] {
			placed[pod.Namespace+"/"+pod.Owner.String()] = true
		}
	}
	return slices.ContainsFunc(seen.Workloads, func(w facts.Workload) bool {
		return !w.Finished && associated[facts.Key{Namespace: w.Namespace, Name: w.Template.ServiceAccount}] && !placed[w.Namespace+"/"+w.Kind+"/"+w.Name]
	})
}

// readAssociations starts on the kubeconfig's word for the cluster, and keeps the
// answer only if that turns out to be the right cluster.
func (r *clusterRead) readAssociations(of facts.Key) {
	_, allAsked := r.associationsAsked.Load(facts.Key{})
	_, namespaceAsked := r.associationsAsked.Load(facts.Key{Namespace: of.Namespace})
	if _, asked := r.associationsAsked.LoadOrStore(of, true); asked || allAsked || namespaceAsked {
		return
	}
	r.fetch(func() *facts.Snapshot {
		var early *facts.Snapshot
		if session, err := r.session(); err == nil && r.hints.Cluster.Name != "" {
			early = session.In(r.region(session)).Associations(r.hints.Cluster.Name, of)
		}
		switch identified := r.identified(); {
		case identified.eks == nil:
			return &facts.Snapshot{}
		case early != nil && identified.cluster.Name == r.hints.Cluster.Name:
			return early
		default:
			return identified.eks.Associations(identified.cluster.Name, of)
		}
	})
}
