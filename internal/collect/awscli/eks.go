package awscli

import (
	"cmp"
	"strings"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/go-json-experiment/json"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// decodeSDK reads the CLI's output into the SDK's own type, so that live and
// file input share one conversion. Times, which have several formats, are not read.
func decodeSDK[T any](v document.Value, field string, target *T) error {
	return document.Decode(v, field, target, json.MatchCaseInsensitiveNames(true), json.WithUnmarshalers(json.UnmarshalFunc(ignoreTime)))
}

func readEKSObject(doc document.Object) (merge.Source, error) {
	var described struct {
		Cluster        *ekstypes.Cluster
		Association    *ekstypes.PodIdentityAssociation
		Addon          *ekstypes.Addon
		FargateProfile *ekstypes.FargateProfile
	}
	if err := decodeSDK(doc.Whole(), "", &described); err != nil {
		return merge.Source{}, err
	}
	found, origin := merge.Facts{Layer: merge.Observed}, doc.Start.Origin()
	switch {
	case described.Cluster != nil:
		found.Cluster = aws.Cluster(described.Cluster, origin)
	case described.Association != nil:
		found.Cluster = clusterOf(described.Association.AssociationArn, described.Association.ClusterName)
		found.Objects.Associations = []facts.Association{aws.Association(described.Association, origin)}
	case described.Addon != nil:
		found.Cluster = clusterOf(described.Addon.AddonArn, described.Addon.ClusterName)
		found.Objects.Addons = []facts.Addon{aws.Addon(described.Addon, origin)}
	case described.FargateProfile != nil:
		found.Cluster = clusterOf(described.FargateProfile.FargateProfileArn, described.FargateProfile.ClusterName)
		found.Objects.FargateProfiles = []facts.FargateProfile{aws.FargateProfile(described.FargateProfile, origin)}
	}
	return merge.Source{Facts: []merge.Facts{found}}, nil
}

func readAddonVersion(doc document.Object) (merge.Source, error) {
	var accounts []ekstypes.AddonPodIdentityConfiguration
	err := decodeSDK(doc.GetIgnoringCase("podIdentityConfiguration"), "podIdentityConfiguration", &accounts)
	version := aws.AddonVersion(doc.GetIgnoringCase("addonName").Text(), doc.GetIgnoringCase("addonVersion").Text(), accounts)
	return observed(&facts.Snapshot{AddonVersions: []facts.AddonVersion{version}}), err
}

func clusterOf(arn, name *string) facts.Cluster {
	cluster, _ := facts.ClusterFromARN(*cmp.Or(arn, new("")))
	return cluster.Or(facts.Cluster{Name: strings.TrimSpace(*cmp.Or(name, new("")))})
}

func readAssociations(doc document.Object) (merge.Source, error) {
	found := merge.Facts{Layer: merge.Observed}
	found.Objects.Coverage = []facts.Coverage{listing(doc, facts.KindAssociations, "", "list-pod-identity-associations")}
	for _, item := range doc.GetIgnoringCase("associations").Items() {
		var association ekstypes.PodIdentityAssociation
		if err := decodeSDK(item, "associations", &association); err != nil {
			return merge.Source{}, err
		}
		found.Cluster = clusterOf(association.AssociationArn, association.ClusterName)
		found.Objects.Associations = append(found.Objects.Associations, aws.Association(&association, item.Origin()))
	}
	return merge.Source{Facts: []merge.Facts{found}}, nil
}

func ignoreTime([]byte, *time.Time) error { return nil }
