package live

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/facts"
)

// clusterIdentity is who the cluster turned out to be.
type clusterIdentity struct {
	cluster facts.Cluster
	// eks is nil unless EKS's cluster of that name is this very cluster.
	eks      *aws.Region
	coverage []facts.Coverage
}

// lacksEKS records why EKS has nothing to say of the cluster, and so of its associations.
func (s *clusterIdentity) lacksEKS(record facts.Coverage) {
	record.Kind = facts.KindCluster
	s.coverage = append(s.coverage, record, facts.Coverage{Kind: facts.KindAssociations, Gap: record.Gap})
}

// issuerRegion waits for the API server only when nothing else names the region.
func (r *clusterRead) issuerRegion() string {
	if r.hints.Cluster.Region != "" {
		return r.hints.Cluster.Region
	}
	issuer := r.hints.Cluster.Issuer
	if issuer == "" {
		issuer, _ = r.discovered()
	}
	region, _, _ := facts.ParseEKSIssuer(issuer)
	return region
}

func (r *clusterRead) region(session *aws.Client) string {
	return cmp.Or(r.issuerRegion(), session.DefaultRegion())
}

// identifyCluster finds the cluster in EKS, and makes sure that it is the one that the
// kubeconfig reaches: a namesake would give faults that are not there.
func (r *clusterRead) identifyCluster() clusterIdentity {
	s := clusterIdentity{cluster: r.hints.Cluster}
	session, err := r.session()
	if err != nil {
		return s
	}
	region := session.In(r.region(session))
	go func() { _, _ = session.Identity() }()
	var described aws.Description
	if s.cluster.Name != "" {
		described = region.Describe(s.cluster.Name)
	}
	discovered, discoveryErr := r.discovered()
	if given := s.cluster.Issuer; given != "" && discovered != "" && !facts.SameIssuer(given, discovered) {
		return s.mismatched("--issuer gives " + given + ", and the API server's issuer is " + discovered)
	}
	s.cluster.Issuer = cmp.Or(s.cluster.Issuer, discovered)
	_, _, hosted := facts.ParseEKSIssuer(s.cluster.Issuer)
	unsure := s.cluster.Name == "" || r.hints.Guessed && described.Failed != nil
	if unsure && (hosted || s.cluster.Issuer == "" && r.hints.EKSHost != "") {
		described, unsure = r.search(region, s.cluster.Issuer, described), false
	}
	caller, callerFailed := r.caller()
	switch hinted := s.cluster.Account; {
	case unsure || r.hints.Guessed && s.cluster.Issuer != "" && !hosted:
		s.cluster.Name, s.cluster.Account = "", caller
		if s.cluster.Issuer == "" {
			s.lacksEKS(facts.Coverage{Gap: "the kubeconfig does not name the EKS cluster; give --cluster"})
		} else if r.Needs.HasObjects() {
			s.cluster.Version = r.kube.Version(r.ctx)
		}
	case hinted != "" && caller != "" && caller != hinted:
		why := fmt.Sprintf("the AWS credentials belong to account %s, and the cluster is in %s; choose others with --profile",
			caller.ID(), hinted.ID())
		s.lacksEKS(facts.Coverage{Gap: why})
	case described.Failed == nil:
		if why := r.whyAnother(described, s.cluster.Issuer); why != "" {
			return s.mismatched(why + "; check --cluster, --region and --profile")
		}
		described.Cluster.Issuer = cmp.Or(s.cluster.Issuer, described.Cluster.Issuer)
		described.Cluster.Endpoint = cmp.Or(s.cluster.Endpoint, described.Cluster.Endpoint)
		s.cluster, s.eks = described.Cluster.Or(s.cluster), region
	case described.Failed.NotFound():
		s.cluster.Account = cmp.Or(hinted, caller)
		why := fmt.Sprintf("account %s has no EKS cluster %s in %s; check --cluster, --region and --profile",
			caller.ID(), cmp.Or(s.cluster.Name, "with this issuer"), region.Name)
		s.lacksEKS(facts.Coverage{Gap: why})
	case s.cluster.Name == "":
		s.cluster.Account = caller
		why := "the kubeconfig does not name the EKS cluster, and " + described.Failed.Error() + "; give --cluster"
		s.lacksEKS(facts.Coverage{Gap: why, Essential: described.Failed.TimedOut || described.Failed.Total})
	default:
		s.cluster.Account, s.cluster.Region, s.eks = cmp.Or(hinted, caller), region.Name, region
		s.coverage = append(s.coverage, described.Failed.Gap(facts.Coverage{Kind: facts.KindCluster}))
	}
	if s.cluster.Issuer == "" {
		why := discoveryErr.Error()
		if failed := cmp.Or(described.Failed, callerFailed); failed != nil {
			why += ", and " + failed.Error()
		}
		s.coverage = append(s.coverage, facts.Coverage{Kind: facts.KindIssuer, Gap: "the cluster's issuer is not known: " + why})
	}
	return s
}

func (s clusterIdentity) mismatched(why string) clusterIdentity {
	s.cluster.Issuer, s.cluster.ARN = "", ""
	s.lacksEKS(facts.Coverage{Gap: why, Essential: true})
	s.coverage = append(s.coverage, facts.Coverage{Kind: facts.KindIssuer, Gap: why})
	return s
}

func (r *clusterRead) whyAnother(described aws.Description, issuer string) string {
	name, theirs := described.Cluster.Name, described.Cluster.Issuer
	switch {
	case issuer != "" && theirs != "":
		if !facts.SameIssuer(issuer, theirs) {
			return fmt.Sprintf("the EKS cluster %s has the issuer %s, and the API server has %s, so they are not the same cluster", name, theirs, issuer)
		}
	case r.hints.EKSHost != "" && described.Cluster.Endpoint != "" && !r.isEndpoint(described.Cluster.Endpoint):
		return fmt.Sprintf("the EKS cluster %s is at %s, and the kubeconfig points to %s", name, described.Cluster.Endpoint, r.hints.EKSHost)
	}
	return ""
}

func (r *clusterRead) isEndpoint(endpoint string) bool {
	return r.hints.EKSHost != "" && strings.EqualFold(strings.TrimPrefix(endpoint, "https://"), r.hints.EKSHost)
}

// search looks through the region for the cluster that has the issuer or endpoint.
func (r *clusterRead) search(region *aws.Region, issuer string, guess aws.Description) aws.Description {
	all, failed := region.DescribeAll()
	for _, described := range all {
		if issuer != "" && facts.SameIssuer(issuer, described.Cluster.Issuer) || r.isEndpoint(described.Cluster.Endpoint) {
			return described
		}
	}
	return aws.Description{Failed: cmp.Or(guess.Failed, failed, &aws.Failure{Code: "ResourceNotFoundException"})}
}
