package live

import (
	"slices"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
)

// stage is when a reader runs. The readers of one stage run together.
type stage int

const (
	// withObjects does not wait for the pods and workloads.
	withObjects stage = iota
	// afterObjects has those of the scope.
	afterObjects
	// afterChains also has the associations, and all that resources lead to.
	afterChains
)

// readers has the kinds that are read only when needed. The first two stages
// run only with Objects; in the last r.objects is nil without a kubeconfig.
var readers = []struct {
	kind  facts.Kind
	stage stage
	read  func(*clusterRead)
}{
	{facts.KindNodes, withObjects, (*clusterRead).readAllNodes},
	{facts.KindWebhooks, withObjects, func(r *clusterRead) { r.objects.Webhooks() }},
	{facts.KindSecrets, afterObjects, func(r *clusterRead) { r.objects.OptionalSecrets() }},
	{facts.KindFargateProfiles, afterChains, (*clusterRead).readFargateProfiles},
	{facts.KindAddons, afterChains, (*clusterRead).readAddons},
	{facts.KindAgents, afterChains, (*clusterRead).readAgents},
}

// start runs, in reads, a stage's readers of the kinds that are needed.
func (r *clusterRead) start(now stage, needs Needs, reads *sync.WaitGroup) {
	for _, reader := range readers {
		if reader.stage == now && needs.Has(reader.kind) {
			reads.Go(func() { reader.read(r) })
		}
	}
}

// readAllNodes leaves a namespace's nodes to readAgents, since most runs never need them.
func (r *clusterRead) readAllNodes() {
	if r.Namespace == "" {
		r.objects.Nodes(nil)
	}
}

func (r *clusterRead) readFargateProfiles() {
	if identified := r.identified(); identified.eks != nil {
		r.keep(identified.eks.FargateProfiles(identified.cluster.Name))
	}
}

// readAddons reads the add-ons, and what the versions take of those that may get an association.
func (r *clusterRead) readAddons() {
	identified := r.identified()
	if identified.eks == nil {
		return
	}
	found := identified.eks.Addons(identified.cluster.Name)
	wanted := slices.DeleteFunc(slices.Clone(found.Addons), func(addon facts.Addon) bool {
		if r.Needs.HasObjects() {
			return addon.RoleARN == ""
		}
		// In a cluster that workloads are to move to, none need have a role yet.
		return addon.Name == facts.AgentName
	})
	found.AddonVersions = identified.eks.AddonVersions(wanted)
	r.keep(found)
}

// readAgents reads the Pod Identity agent, and the nodes on which it has to be.
func (r *clusterRead) readAgents() {
	if r.objects == nil {
		return
	}
	nodes := r.objects.NodesInUse()
	var reads sync.WaitGroup
	if r.Namespace != "" {
		reads.Go(func() { r.objects.Nodes(nodes) })
	}
	r.objects.Agents(nodes)
	reads.Wait()
}
