package aws

import (
	"slices"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/irsactl/irsactl/internal/facts"
)

// Region reads EKS in one region of an account.
type Region struct {
	Name     string
	account  *Client
	client   *eks.Client
	calls    *service
	clusters memo[string, Description]
	all      func() ([]Description, *Failure)
}

// In returns the account's reader for a region.
func (c *Client) In(region string) *Region {
	return c.regions.get(region, func() *Region {
		r := &Region{Name: region, account: c, client: eks.NewFromConfig(c.configIn(region)), calls: c.newService("eks", eksPace)}
		r.all = sync.OnceValues(r.describeAll)
		return r
	})
}

// Description is DescribeCluster's answer.
type Description struct {
	Cluster facts.Cluster
	Failed  *Failure
	// activeCA is the id of the certificate authority that signs.
	activeCA *string
}

// Describe reads a cluster.
func (r *Region) Describe(name string) Description {
	return r.clusters.get(name, func() Description {
		out, failed := call(r.account.ctx, r.calls, "DescribeCluster", r.client.DescribeCluster, &eks.DescribeClusterInput{Name: &name})
		switch {
		case failed != nil:
			return Description{Failed: failed}
		case out.Cluster == nil:
			return Description{Failed: &Failure{why: "eks:DescribeCluster sent no cluster"}}
		}
		described := Description{Cluster: Cluster(out.Cluster, facts.Origin{Call: "eks:DescribeCluster"})}
		if authority := out.Cluster.CertificateAuthority; authority != nil && authority.Active != nil {
			described.activeCA = authority.Active.Id
		}
		return described
	})
}

// ActiveCA returns the fingerprint of the cluster's active certificate authority. The right is optional, so a failure gives "".
func (r *Region) ActiveCA(cluster string) string {
	input := &eks.DescribeCertificateAuthorityInput{ClusterName: &cluster, CertificateAuthorityId: r.Describe(cluster).activeCA}
	if input.CertificateAuthorityId == nil {
		return ""
	}
	out, failed := call(r.account.ctx, r.calls, "DescribeCertificateAuthority", r.client.DescribeCertificateAuthority, input)
	if failed != nil || out.CertificateAuthority == nil {
		return ""
	}
	return onlyCertificate(out.CertificateAuthority.Data)
}

// DescribeAll reads every cluster of the region. It fails if it may have missed one.
func (r *Region) DescribeAll() ([]Description, *Failure) { return r.all() }

func (r *Region) describeAll() ([]Description, *Failure) {
	return listAndDescribe(func(token *string) ([]string, *string, *Failure) {
		out, failed := call(r.account.ctx, r.calls, "ListClusters", r.client.ListClusters, &eks.ListClustersInput{NextToken: token})
		if failed != nil {
			return nil, nil, failed
		}
		return out.Clusters, out.NextToken, nil
	}, func(name string) (*Description, *Failure) {
		described := r.Describe(name)
		if described.Failed != nil {
			return nil, described.Failed
		}
		return &described, nil
	})
}

// Associations reads a cluster's associations: all, a namespace's, or one
// ServiceAccount's. Each page is described while the next is listed.
func (r *Region) Associations(cluster string, of facts.Key) *facts.Snapshot {
	in := &eks.ListPodIdentityAssociationsInput{ClusterName: &cluster, MaxResults: sdk.Int32(100)}
	if of.Namespace != "" {
		in.Namespace = &of.Namespace
	}
	if of.Name != "" {
		in.ServiceAccount = &of.Name
	}
	found, origin := &facts.Snapshot{}, facts.Origin{Call: "eks:ListPodIdentityAssociations"}
	listed := make(chan []ekstypes.PodIdentityAssociationSummary, 64)
	var describing sync.WaitGroup
	describing.Go(func() {
		for page := range listed {
			for _, one := range each(page, func(s ekstypes.PodIdentityAssociationSummary) *facts.Snapshot {
				return r.describeAssociation(cluster, s)
			}) {
				found.Add(one)
			}
		}
	})
	failed := pages(func(token *string) (*string, *Failure) {
		in.NextToken = token
		out, failed := call(r.account.ctx, r.calls, "ListPodIdentityAssociations", r.client.ListPodIdentityAssociations, in)
		if failed != nil {
			return nil, failed
		}
		listed <- out.Associations
		return out.NextToken, nil
	})
	close(listed)
	describing.Wait()
	nameless := func(a facts.Association) bool { return a.Namespace == "" || a.Name == "" }
	if failed == nil && slices.ContainsFunc(found.Associations, nameless) {
		failed = &Failure{why: "eks:ListPodIdentityAssociations sent an entry with no name"}
	}
	found.Associations = slices.DeleteFunc(found.Associations, nameless)
	record := failed.Gap(facts.Coverage{Kind: facts.KindAssociations, Namespace: of.Namespace, Name: of.Name, Origin: origin})
	// A listing that broke off hides identities, which a steady denial is known to do.
	record.Essential = record.Essential || failed != nil && in.NextToken != nil
	found.Coverage = append(found.Coverage, record)
	return found
}

func (r *Region) describeAssociation(cluster string, s ekstypes.PodIdentityAssociationSummary) *facts.Snapshot {
	out, failed := call(r.account.ctx, r.calls, "DescribePodIdentityAssociation", r.client.DescribePodIdentityAssociation,
		&eks.DescribePodIdentityAssociationInput{ClusterName: &cluster, AssociationId: s.AssociationId})
	switch {
	case failed.NotFound():
		// It was deleted a moment ago.
		return &facts.Snapshot{}
	case failed == nil && (out.Association == nil || out.Association.RoleArn == nil):
		failed = &Failure{why: "eks:DescribePodIdentityAssociation sent no role"}
	}
	association := facts.Association{
		Key: facts.Key{Namespace: sdk.ToString(s.Namespace), Name: sdk.ToString(s.ServiceAccount)},
		ID:  sdk.ToString(s.AssociationId), OwnerARN: sdk.ToString(s.OwnerArn), Origin: facts.Origin{Call: "eks:ListPodIdentityAssociations"},
	}
	found := &facts.Snapshot{}
	if failed != nil {
		association.Gap = failed.why
		if failed.TimedOut || failed.Total {
			found.Coverage = []facts.Coverage{failed.Gap(facts.Coverage{Kind: facts.KindAssociations, Namespace: association.Namespace, Name: association.Name})}
		}
	} else if described := Association(out.Association, facts.Origin{Call: "eks:DescribePodIdentityAssociation"}); described.Name != "" {
		association = described
	}
	found.Associations = []facts.Association{association}
	return found
}

// listAndDescribe reads every object of a kind that is listed by name only.
func listAndDescribe[T any](list func(token *string) ([]string, *string, *Failure), describe func(name string) (*T, *Failure)) ([]T, *Failure) {
	var names []string
	failed := pages(func(token *string) (*string, *Failure) {
		page, next, failed := list(token)
		names = append(names, page...)
		return next, failed
	})
	type answer struct {
		object *T
		failed *Failure
	}
	var objects []T
	for _, a := range each(names, func(name string) answer { object, failed := describe(name); return answer{object, failed} }) {
		if a.object != nil {
			objects = append(objects, *a.object)
		} else if failed == nil && !a.failed.NotFound() {
			failed = a.failed
		}
	}
	return objects, failed
}

// Addons reads a cluster's add-ons.
func (r *Region) Addons(cluster string) *facts.Snapshot {
	addons, failed := listAndDescribe(func(token *string) ([]string, *string, *Failure) {
		out, failed := call(r.account.ctx, r.calls, "ListAddons", r.client.ListAddons, &eks.ListAddonsInput{ClusterName: &cluster, NextToken: token})
		if failed != nil {
			return nil, nil, failed
		}
		return out.Addons, out.NextToken, nil
	}, func(name string) (*facts.Addon, *Failure) {
		out, failed := call(r.account.ctx, r.calls, "DescribeAddon", r.client.DescribeAddon, &eks.DescribeAddonInput{ClusterName: &cluster, AddonName: &name})
		if failed != nil || out.Addon == nil {
			return nil, failed
		}
		return new(Addon(out.Addon, facts.Origin{Call: "eks:DescribeAddon"})), nil
	})
	return &facts.Snapshot{Addons: addons, Coverage: []facts.Coverage{failed.Gap(facts.Coverage{Kind: facts.KindAddons})}}
}

// AddonVersions reads which ServiceAccounts each add-on's version takes
// associations for. The right is optional, since a script asks again before it acts.
func (r *Region) AddonVersions(addons []facts.Addon) []facts.AddonVersion {
	return slices.Concat(each(addons, func(addon facts.Addon) []facts.AddonVersion {
		out, failed := call(r.account.ctx, r.calls, "DescribeAddonConfiguration", r.client.DescribeAddonConfiguration,
			&eks.DescribeAddonConfigurationInput{AddonName: &addon.Name, AddonVersion: &addon.Version})
		if failed != nil {
			return nil
		}
		return []facts.AddonVersion{AddonVersion(addon.Name, addon.Version, out.PodIdentityConfiguration)}
	})...)
}

// FargateProfiles reads a cluster's Fargate profiles.
func (r *Region) FargateProfiles(cluster string) *facts.Snapshot {
	profiles, failed := listAndDescribe(func(token *string) ([]string, *string, *Failure) {
		out, failed := call(r.account.ctx, r.calls, "ListFargateProfiles", r.client.ListFargateProfiles, &eks.ListFargateProfilesInput{ClusterName: &cluster, NextToken: token})
		if failed != nil {
			return nil, nil, failed
		}
		return out.FargateProfileNames, out.NextToken, nil
	}, func(name string) (*facts.FargateProfile, *Failure) {
		out, failed := call(r.account.ctx, r.calls, "DescribeFargateProfile", r.client.DescribeFargateProfile,
			&eks.DescribeFargateProfileInput{ClusterName: &cluster, FargateProfileName: &name})
		if failed != nil || out.FargateProfile == nil {
			return nil, failed
		}
		return new(FargateProfile(out.FargateProfile, facts.Origin{Call: "eks:DescribeFargateProfile"})), nil
	})
	return &facts.Snapshot{FargateProfiles: profiles, Coverage: []facts.Coverage{failed.Gap(facts.Coverage{Kind: facts.KindFargateProfiles})}}
}

// NodeRole returns the IAM role of a managed node group's nodes.
func (r *Region) NodeRole(cluster, nodeGroup string) (string, *Failure) {
	out, failed := call(r.account.ctx, r.calls, "DescribeNodegroup", r.client.DescribeNodegroup, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &nodeGroup})
	if failed != nil || out.Nodegroup == nil {
		return "", failed
	}
	return sdk.ToString(out.Nodegroup.NodeRole), nil
}
