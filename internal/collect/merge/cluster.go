package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// Choice is what the flags say of the cluster that the files are about.
type Choice struct {
	Cluster facts.Cluster
	// AnyCluster allows files about several clusters, for questions about the account.
	AnyCluster bool
}

// ClusterMention is a cluster that a source describes or, if it has no Origin, only names.
type ClusterMention struct {
	Cluster facts.Cluster
	Layer   Layer
	// Incidental marks a name that counts only if nothing else gives one.
	Incidental bool
	Creation
}

func isSameCluster(a, b facts.Cluster) bool {
	agree := func(x, y string) bool {
		return x == "" || y == "" || x == y || facts.HasPending(x) || facts.HasPending(y)
	}
	issuersDiffer := a.Issuer != "" && b.Issuer != "" && !facts.SameIssuer(a.Issuer, b.Issuer)
	return agree(a.Name, b.Name) && agree(a.ARN, b.ARN) && agree(a.Region, b.Region) && !issuersDiffer
}

func isDescribed(cluster facts.Cluster) bool { return cluster.Origin != facts.Origin{} }

// identifyCluster decides which cluster is meant, and gathers what is known of it before
// any change. If a change creates that cluster, or replaces it, it returns the new one.
func identifyCluster(result *facts.Snapshot, mentions []ClusterMention, choice Choice) (created *ClusterMention, err error) {
	if !isSameCluster(result.Cluster, choice.Cluster) {
		return nil, fmt.Errorf("--cluster, --region or --issuer names another cluster than %s", cmp.Or(result.Cluster.Name, result.Cluster.Issuer))
	}
	mentions = slices.SortedStableFunc(slices.Values(mentions), func(a, b ClusterMention) int {
		return cmp.Or(cmp.Compare(len(b.Cluster.Issuer), len(a.Cluster.Issuer)), cmp.Compare(b.Layer, a.Layer))
	})
	known := choice.Cluster.Or(result.Cluster)
	mentions = adoptExisting(mentions, known)
	chosen, err := clusterIdentity(known, beforeChange(mentions, known), choice)
	if err != nil {
		return nil, err
	}
	for i, mention := range mentions {
		switch cluster := mention.Cluster; {
		case cluster.IsNew() && (facts.SameIssuer(cluster.Issuer, chosen.Issuer) || mention.takesPlaceOf(chosen)):
			created = cmp.Or(created, &mentions[i])
		case !isSameCluster(cluster, chosen) && cluster.Issuer != "":
			result.OtherClusters = append(result.OtherClusters, cluster)
		}
	}
	result.Cluster = chosen
	onlyFlagsNameIt := !isDescribed(chosen) && result.TakenAt.IsZero() && created == nil
	// An issuer that was not set aside is one that the input names too.
	at := slices.IndexFunc(result.OtherClusters, func(other facts.Cluster) bool { return !other.IsNew() || choice.Cluster.Issuer == "" })
	if at < 0 || !onlyFlagsNameIt || choice.AnyCluster {
		return created, nil
	}
	other := result.OtherClusters[at]
	err = fmt.Errorf("%s describes %s, which is not the cluster that --cluster, --region or --issuer names", other.Origin, describe(other))
	return nil, hint.With(err, "its issuer is "+other.Issuer)
}

// clusterIdentity adds to what is known the mentions that fit it. A cluster's
// own description counts before a mere mention of its name.
func clusterIdentity(known facts.Cluster, mentions []ClusterMention, choice Choice) (facts.Cluster, error) {
	var described, named, incidental []facts.Cluster
	for _, mention := range mentions {
		switch {
		case isDescribed(mention.Cluster):
			described = append(described, mention.Cluster)
		case mention.Incidental:
			incidental = append(incidental, mention.Cluster)
		default:
			named = append(named, mention.Cluster)
		}
	}
	for _, clusters := range [][]facts.Cluster{described, named, incidental} {
		merged := known
		for _, cluster := range clusters {
			switch {
			case !isSameCluster(cluster, known):
			case isSameCluster(cluster, merged):
				merged = merged.Or(cluster)
			case !choice.AnyCluster:
				err := fmt.Errorf("the input is about more than one cluster: %s and %s", describe(merged), describe(cluster))
				return known, DisagreementError{hint.With(err, "choose one with --cluster or --issuer"), [][2]facts.Origin{{merged.Origin, cluster.Origin}}, true}
			}
		}
		known = merged
	}
	return known, nil
}

func describe(cluster facts.Cluster) string { return cmp.Or(cluster.ARN, cluster.Name, cluster.Issuer) }

// WhyElsewhere says why what is meant for a cluster has no part in a run about the chosen one, or is "".
func WhyElsewhere(meant, chosen facts.Cluster) string {
	if isSameCluster(meant, chosen) {
		return ""
	}
	return fmt.Sprintf("it is for the cluster %s, and this run is about %s; choose with --cluster",
		strings.TrimSpace(meant.Name+" "+meant.Region), cmp.Or(chosen.ARN, strings.TrimSpace(describe(chosen)+" "+chosen.Region)))
}
