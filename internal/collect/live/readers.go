package live

import (
	"cmp"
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
	// besideObjects and besideAWS start as withObjects does and as the chains end. Only the end of the run waits for them.
	besideObjects
	besideAWS
)

// readers has the kinds that are read only when needed. All stages but afterChains
// run only with Objects; in that one r.objects is nil without a kubeconfig.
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
	{facts.KindEvents, besideObjects, func(r *clusterRead) { r.objects.Events(r.Namespace, r.Since) }},
	{facts.KindNetworkPolicies, besideObjects, func(r *clusterRead) { r.objects.NetworkPolicies(r.Namespace) }},
	{facts.KindNetwork, besideObjects, (*clusterRead).readNetwork},
	{facts.KindNetwork, besideAWS, (*clusterRead).noteNetwork},
	{facts.KindEvents, besideAWS, func(r *clusterRead) { r.objects.FollowEvents(r.Namespace, r.Since, &r.aside) }},
	{facts.KindNetworkPolicies, besideAWS, func(r *clusterRead) { r.objects.FollowNetworkPolicies(r.Namespace, &r.aside) }},
	{facts.KindLogs, besideAWS, func(r *clusterRead) { r.objects.Logs(r.Since, &r.aside) }},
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

func (r *clusterRead) readNetwork() {
	if r.Namespace != "" {
		r.objects.Network()
	}
}

func (r *clusterRead) noteNetwork() {
	if r.Namespace == "" {
		r.objects.NoteNetwork()
	}
}

// readActiveCA asks which authority is active only where a webhook's bundle could not otherwise be called current.
func (r *clusterRead) readActiveCA(identified clusterIdentity, webhooks []facts.Webhook) string {
	known := identified.cluster.CA
	isDoubted := func(w facts.Webhook) bool { return len(w.CA) > 0 && !slices.Contains(w.CA, known) }
	if identified.eks == nil || !slices.ContainsFunc(webhooks, isDoubted) {
		return known
	}
	return cmp.Or(identified.eks.ActiveCA(identified.cluster.Name), known)
}
