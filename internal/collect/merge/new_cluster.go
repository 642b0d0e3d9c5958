package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Creation is what a change says of a cluster that it creates, beyond its description.
type Creation struct {
	// Replaces is the issuer of the cluster that goes in its favour, if any.
	Replaces string
	// MayInstallAgent is whether the change may bring the Pod Identity agent in a way that is not read.
	MayInstallAgent bool
}

// adoptExisting takes the issuer to come from each cluster that turns out to exist.
func adoptExisting(mentions []ClusterMention, known facts.Cluster) []ClusterMention {
	existing := []facts.Cluster{known}
	for _, mention := range mentions {
		if mention.Cluster.Issuer != "" && !mention.Cluster.IsNew() {
			existing = append(existing, mention.Cluster)
		}
	}
	mentions = slices.Clone(mentions)
	for i := range mentions {
		plain := withoutIssuer(mentions[i].Cluster)
		if plain.MayExist && slices.ContainsFunc(existing, func(c facts.Cluster) bool { return c.Issuer != "" && !c.IsNew() && isSameCluster(plain, c) }) {
			mentions[i].Cluster = plain
		}
	}
	return mentions
}

// takesPlaceOf reports whether a new cluster is what a known one turns into. No two clusters of a region share a name.
func (m ClusterMention) takesPlaceOf(known facts.Cluster) bool {
	if m.Replaces != "" && known.Issuer != "" {
		return facts.SameIssuer(m.Replaces, known.Issuer)
	}
	return known.Name != "" && known.Name == m.Cluster.Name && isSameCluster(withoutIssuer(m.Cluster), known)
}

func withoutIssuer(cluster facts.Cluster) facts.Cluster {
	cluster.Issuer = ""
	return cluster
}

// beforeChange leaves out, where a cluster that exists is known or described, each new one
// that takes its place, and the mere names of new ones, which would be taken for its own.
func beforeChange(mentions []ClusterMention, known facts.Cluster) []ClusterMention {
	existing := []facts.Cluster{known}
	var created []facts.Cluster
	for _, mention := range mentions {
		if mention.Cluster.IsNew() {
			created = append(created, mention.Cluster)
		} else if isDescribed(mention.Cluster) {
			existing = append(existing, mention.Cluster)
		}
	}
	existing = slices.DeleteFunc(existing, func(c facts.Cluster) bool { return c.Issuer == "" || c.IsNew() })
	return slices.DeleteFunc(slices.Clone(mentions), func(m ClusterMention) bool {
		if isDescribed(m.Cluster) {
			return m.Cluster.IsNew() && slices.ContainsFunc(existing, m.takesPlaceOf)
		}
		return len(existing) > 0 && isOfNewCluster(m.Cluster, created)
	})
}

// setAsideIssuer drops an --issuer that only stands in for that of a cluster to come. It
// keeps one that the input also names, since that is a cluster which exists.
func (in *Input) setAsideIssuer(base facts.Cluster, choice Choice) Choice {
	issuer := choice.Cluster.Issuer
	if issuer == "" || base != (facts.Cluster{}) {
		return choice
	}
	created := slices.IndexFunc(in.clusters, func(m ClusterMention) bool {
		return m.Cluster.IsNew() && !m.Cluster.MayExist && isSameCluster(m.Cluster, withoutIssuer(choice.Cluster))
	})
	if created < 0 || slices.ContainsFunc(in.clusters, func(m ClusterMention) bool {
		return facts.SameIssuer(m.Cluster.Issuer, issuer) || facts.SameIssuer(m.Replaces, issuer)
	}) {
		return choice
	}
	if choice.Cluster.Name != "" || !in.namesIssuer(issuer) {
		choice.Cluster.Issuer = ""
	}
	return choice
}

// namesIssuer reports whether a provider or a trust policy of the input is for an issuer.
func (in *Input) namesIssuer(issuer string) bool {
	layers, _ := in.layersFor(facts.Cluster{}, nil, in.defaultAccount(facts.Cluster{}))
	key := facts.IssuerKey(issuer)
	for i := range layers {
		if slices.ContainsFunc(layers[i].Providers, func(p facts.Provider) bool { return p.URL == key }) ||
			slices.ContainsFunc(layers[i].Roles, func(r facts.Role) bool { return strings.Contains(r.Trust, key) }) {
			return true
		}
	}
	return false
}

// startCluster makes s the view of a cluster that has just been created: it has no
// association, add-on or agent until the change gives it one.
func startCluster(s *facts.Snapshot, created *ClusterMention) {
	old := s.Cluster
	s.Cluster = facts.Cluster{Name: old.Name, ARN: old.ARN, Region: old.Region, Account: old.Account, Context: old.Context}.Or(created.Cluster)
	s.Cluster.MayExist = created.Cluster.MayExist
	issuerRegion, _, _ := facts.ParseEKSIssuer(s.Cluster.Issuer)
	if c, region := &s.Cluster, cmp.Or(s.Cluster.Region, issuerRegion); c.ARN == "" && c.Name != "" && c.Account != "" && region != "" {
		c.ARN = "arn:" + c.Account.Partition() + ":eks:" + region + ":" + c.Account.ID() + ":cluster/" + c.Name
	}
	// A snapshot may be of the new cluster itself.
	if s.TakenAt.IsZero() || old.Issuer != s.Cluster.Issuer {
		s.Associations, s.Addons = nil, nil
		s.Pods = slices.DeleteFunc(s.Pods, func(p facts.Pod) bool { return p.Spec.IsAgent() })
		s.Workloads = slices.DeleteFunc(s.Workloads, func(w facts.Workload) bool { return w.Template.IsAgent() && !w.Proposed })
	}
	empty := []facts.Kind{facts.KindAssociations, facts.KindAddons, facts.KindAgents}
	s.Coverage = slices.DeleteFunc(s.Coverage, func(c facts.Coverage) bool { return slices.Contains(empty, c.Kind) })
	for _, kind := range empty {
		if kind != facts.KindAgents || !created.MayInstallAgent {
			s.Coverage = append(s.Coverage, facts.Coverage{Kind: kind, Origin: s.Cluster.Origin, Assumed: "the new cluster gets only what the input gives it"})
		}
	}
}

// noteOtherNewClusters names each cluster that a change creates and may give an identity, while the run is about an old one.
func (in *Input) noteOtherNewClusters(s, change *facts.Snapshot) {
	for _, other := range s.OtherClusters {
		if !other.IsNew() || s.Cluster.IsNew() {
			continue
		}
		isTrusted := slices.ContainsFunc(change.Roles, func(r facts.Role) bool { return strings.Contains(r.Trust, facts.IssuerKey(other.Issuer)) })
		hasParts := slices.ContainsFunc(in.clusters, func(m ClusterMention) bool {
			return !isDescribed(m.Cluster) && isOfNewCluster(m.Cluster, []facts.Cluster{other})
		})
		mayHaveAccounts := slices.ContainsFunc(change.ServiceAccounts, func(a facts.ServiceAccount) bool { return a.Origin.File == other.Origin.File })
		s.Unread = append(s.Unread, facts.Unread{
			What: "a new cluster", NamesIdentity: isTrusted || hasParts || mayHaveAccounts, Origin: other.Origin,
			Why: "this run is about " + describe(s.Cluster) + "; to judge the new one, give its plan without --issuer, a snapshot or --live",
		})
	}
}

// isOfNewCluster reports whether an association or an add-on, which names its cluster so, is for a new one among others.
func isOfNewCluster(named facts.Cluster, others []facts.Cluster) bool {
	return named.Name != "" && named.ARN == "" && slices.ContainsFunc(others, func(other facts.Cluster) bool {
		return other.IsNew() && other.Name == named.Name && isSameCluster(other, named)
	})
}
