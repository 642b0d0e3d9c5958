package terraform

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// mentionOf adds to a cluster what the plan says of its creation.
func (t *plan) mentionOf(r *resource, cluster facts.Cluster) merge.ClusterMention {
	// Evaluation may have stopped at a limit.
	if facts.HasAfterApply(cluster.Issuer) {
		cluster.Issuer = "https://oidc.eks." + cmp.Or(cluster.Region, facts.PendingRegion) + ".amazonaws.com/id/" + facts.Pending(r.address)
	}
	mention := merge.ClusterMention{Cluster: cluster, Layer: r.layer}
	if !cluster.IsNew() {
		return mention
	}
	// The provider leaves the whole block unknown when the source has none.
	if r.unknown.Get("compute_config").Is('t') {
		mention.Cluster.AutoMode = new(false)
	}
	mention.Replaces = r.before.Get("identity", "oidc", "issuer").Text()
	mention.MayInstallAgent = slices.ContainsFunc(t.resources, mayInstallAgent)
	return mention
}

// mayInstallAgent reports whether a resource, such as a Helm release, names the agent, or is an add-on that could be it.
func mayInstallAgent(r *resource) bool {
	if r.kind == tfAddon {
		return r.isUnknown("addon_name")
	}
	return !r.data && bytes.Contains(r.values.Raw, []byte("pod-identity-agent"))
}
