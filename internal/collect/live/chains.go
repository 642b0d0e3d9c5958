package live

import (
	"fmt"
	"slices"
	"sync"

	"github.com/irsactl/irsactl/internal/collect/kube"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// targeted reports whether only what the targets need is to be read.
func (r *clusterRead) targeted() bool {
	return len(r.Targets) > 0 && !r.AllNamespaces && !slices.ContainsFunc(r.Targets, func(t facts.Ref) bool { return t.Kind == facts.RoleKind })
}

func (r *clusterRead) readChains() error {
	reading := r.kube.Begin(r.ctx, r.Targets...)
	targeted := r.targeted() && !r.WholeNamespace
	var reads sync.WaitGroup
	var namespaces []string
	var missing bool
	if r.Namespace != "" {
		reads.Go(func() { namespaces, missing = reading.MissingNamespace(r.Namespace) })
	} else if !r.GrantsOnly {
		reads.Go(func() { reading.Nodes(nil) })
	}
	if !r.GrantsOnly {
		reads.Go(reading.Webhooks)
	}
	if targeted {
		reading.Targets(r.Namespace, r.Targets, r.readAssociations)
	} else {
		r.readAssociations(facts.Key{Namespace: r.Namespace})
		reading.All(r.Namespace)
	}
	if !r.GrantsOnly {
		reads.Go(reading.OptionalSecrets)
	}
	reads.Wait()
	if !missing || r.NewNamespace {
		reading.Follow(r.Namespace, r.readAssociations)
	}
	if missing && !r.NewNamespace {
		return &MissingNamespaceError{r.Namespace, namespaces}
	}
	if err := reading.Unreachable(); err != nil && (targeted || r.identified().cluster.Origin.Call == "") {
		return hint.With(err, "check that `kubectl get serviceaccounts` works with this context")
	}
	r.tasks.Wait()
	r.found.Associations = withoutRepeats(r.found.Associations)
	r.readPlacement(reading)
	if confined := reading.ConfinedTo(); confined != "" {
		r.found.Associations = slices.DeleteFunc(r.found.Associations, func(a facts.Association) bool { return a.Namespace != confined })
		r.found.Coverage = append(r.found.Coverage, facts.Coverage{
			Kind: facts.KindNamespaces, Name: "*", Essential: true,
			Gap: fmt.Sprintf("only the context's namespace, %s, was examined; give -n %s to ask about it alone", confined, confined),
		})
	}
	r.keep(reading.Facts())
	return nil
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

// readPlacement reads where pods run and what serves them there.
func (r *clusterRead) readPlacement(reading *kube.Reading) {
	seen, identified := reading.Facts(), r.identified()
	callsAgent := slices.ContainsFunc(seen.Pods, func(p facts.Pod) bool {
		return slices.ContainsFunc(p.Spec.Containers, func(c facts.Container) bool { _, set := c.Var(facts.EnvContainerURI); return set })
	})
	if r.GrantsOnly || !r.Placement && !callsAgent && len(r.found.Associations) == 0 {
		return
	}
	if identified.eks != nil && (r.Placement || r.hasUnplacedPodIdentity(seen)) {
		r.fetch(func() *facts.Snapshot { return identified.eks.FargateProfiles(identified.cluster.Name) })
	}
	if identified.eks != nil && r.Placement {
		r.fetch(func() *facts.Snapshot {
			return readAddons(identified, func(a facts.Addon) bool { return a.RoleARN != "" })
		})
	}
	nodes := reading.NodesInUse()
	var reads sync.WaitGroup
	if r.Namespace != "" {
		reads.Go(func() { reading.Nodes(nodes) })
	}
	reading.Agents(nodes)
	reads.Wait()
	r.tasks.Wait()
}

// readAddons reads the add-ons, and what the versions of the wanted ones take.
func readAddons(identified clusterIdentity, wanted func(facts.Addon) bool) *facts.Snapshot {
	found := identified.eks.Addons(identified.cluster.Name)
	found.AddonVersions = identified.eks.AddonVersions(slices.DeleteFunc(slices.Clone(found.Addons), func(a facts.Addon) bool { return !wanted(a) }))
	return found
}

// readDestination reads what a cluster needs in order to serve Pod Identity.
func (r *clusterRead) readDestination() {
	r.readAssociations(facts.Key{})
	if identified := r.identified(); identified.eks != nil {
		r.fetch(func() *facts.Snapshot {
			return readAddons(identified, func(a facts.Addon) bool { return a.Name != facts.AgentName })
		})
	}
	if r.kube != nil {
		reading := r.kube.Begin(r.ctx)
		reading.Agents(nil)
		r.keep(reading.Facts())
	}
	r.tasks.Wait()
}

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
