package merge

import "github.com/irsactl/irsactl/internal/facts"

// Layer orders the sources. Of two descriptions of one object the higher wins,
// so the order in which files are given never matters.
type Layer int

// The layers, lowest first.
const (
	Recorded Layer = iota // Terraform state
	Observed              // kubectl and AWS CLI output
	Proposed              // manifests and plans
	Prior                 // what a plan says that its resources were; only for comparison
	layerCount
)

// Source is what one document holds, before the cluster and the account are chosen.
type Source struct {
	// Environment, if set, is the only one for which the source counts.
	Environment string
	// Stack names a unit that describes a whole cluster. Of several, each is an environment.
	Stack string
	Facts []Facts
	// Clusters and Accounts are those that it names, besides the ones in Facts.
	Clusters []ClusterMention
	Accounts []AccountMention
	// Deferred gives the facts that depend on the account or the cluster that is chosen.
	// It may be called more than once, and concurrently.
	Deferred func(DefaultAccount, facts.Cluster) []Facts
	// Locate finds the places to edit, if the source is made from other files.
	Locate facts.Locator
	// Saved is a whole view of a cluster, over which the other sources are laid.
	Saved *Saved
}

// Facts are objects of one layer.
type Facts struct {
	Layer Layer
	// Cluster, if anything is known of it, is the only one for which they count.
	Cluster facts.Cluster
	Objects facts.Snapshot
	// PolicyEdits count for any cluster.
	PolicyEdits []PolicyEdit
}

// Saved is a snapshot from a file.
type Saved struct {
	Facts *facts.Snapshot
	File  string
}

// SourceOf is a source of objects that count for any cluster.
func SourceOf(layer Layer, objects *facts.Snapshot) Source {
	return Source{Facts: []Facts{{Layer: layer, Objects: *objects}}}
}

// Input gathers sources. Its zero value is empty.
type Input struct {
	// Tolerates, if set, picks the places that may disagree without stopping the run.
	Tolerates func(a, b facts.Origin) bool
	// ownFiles are those of the environment that it is the input of.
	ownFiles map[string]bool

	layers [layerCount]facts.Snapshot
	edits  layerEdits
	// perCluster holds EKS objects until it is known which cluster is meant.
	perCluster []Facts
	clusters   []ClusterMention
	accounts   []AccountMention
	deferred   []func(DefaultAccount, facts.Cluster) []Facts
	saved      []Saved
	locators   []facts.Locator
}

type layerEdits [layerCount][]PolicyEdit

// Add takes in a source. It keeps the objects and not the source, since a dump has one for each.
func (in *Input) Add(source Source) {
	for i := range source.Facts {
		found := &source.Facts[i]
		in.edits[found.Layer] = append(in.edits[found.Layer], found.PolicyEdits...)
		if found.Cluster == (facts.Cluster{}) {
			in.layers[found.Layer].Add(&found.Objects)
			continue
		}
		in.perCluster = append(in.perCluster, *found)
		in.clusters = append(in.clusters, ClusterMention{Cluster: found.Cluster, Layer: found.Layer})
	}
	in.clusters = append(in.clusters, source.Clusters...)
	in.accounts = append(in.accounts, source.Accounts...)
	if source.Deferred != nil {
		in.deferred = append(in.deferred, source.Deferred)
	}
	if source.Locate != nil {
		in.locators = append(in.locators, source.Locate)
	}
	if source.Saved != nil {
		in.saved = append(in.saved, *source.Saved)
	}
}

// Join takes in every source of another input.
func (in *Input) Join(other *Input) {
	for i := range in.layers {
		in.layers[i].Add(&other.layers[i])
		in.edits[i] = append(in.edits[i], other.edits[i]...)
	}
	in.perCluster = append(in.perCluster, other.perCluster...)
	in.clusters = append(in.clusters, other.clusters...)
	in.accounts = append(in.accounts, other.accounts...)
	in.deferred = append(in.deferred, other.deferred...)
	in.saved = append(in.saved, other.saved...)
	in.locators = append(in.locators, other.locators...)
}

// Locate asks each source for the place to edit.
func (in *Input) Locate(origin facts.Origin, clue facts.Clue) facts.Origin {
	for _, locate := range in.locators {
		if moved := locate(origin, clue); moved != origin {
			return moved
		}
	}
	return origin
}

// Layer returns, not as a copy, the objects of a layer that count for any cluster and account.
func (in *Input) Layer(layer Layer) *facts.Snapshot { return &in.layers[layer] }

// Snapshots counts the saved snapshots.
func (in *Input) Snapshots() int { return len(in.saved) }

// DescribesAWS reports whether a source describes anything in IAM, or waits for its account.
func (in *Input) DescribesAWS() bool {
	observed := &in.layers[Observed]
	return len(in.deferred)+len(observed.Roles)+len(observed.Providers)+len(observed.ManagedPolicies)+len(in.edits[Observed]) > 0
}
