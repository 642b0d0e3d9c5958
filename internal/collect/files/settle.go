package files

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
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

// Over returns the files' facts laid over base, which is a live snapshot or nil.
// It leaves the set as it was.
func (s *Set) Over(base *facts.Snapshot, choice Choice) (*facts.Snapshot, error) {
	result := &facts.Snapshot{}
	switch {
	case len(s.snapshots) > 1, len(s.snapshots) == 1 && base != nil:
		return nil, hint.With(fmt.Errorf("%s is a snapshot, and there is already another view of the cluster", s.snapshots[0].file), "give one snapshot, without --live")
	case len(s.snapshots) == 1:
		base = s.snapshots[0].facts
	}
	if base != nil {
		result.TakenAt, result.Cluster, result.Namespace = base.TakenAt, base.Cluster, base.Namespace
		result.Profiles, result.Before = maps.Clone(base.Profiles), base.Before
		result.Add(base)
	}
	var layers [layerCount]facts.Snapshot
	for i := range layers {
		layers[i].Add(&s.layers[i])
	}
	perCluster := slices.Clone(s.perCluster)
	for _, plan := range s.plans {
		perCluster = append(perCluster, plan.clusters()...)
	}
	if err := chooseCluster(result, perCluster, choice); err != nil {
		return nil, err
	}
	home := s.homeAccount(result.Cluster, &layers)
	for _, plan := range s.plans {
		perCluster = append(perCluster, plan.read(home, &layers)...)
	}
	for _, found := range perCluster {
		if isSameCluster(found.cluster, result.Cluster) {
			layers[found.layer].Add(&found.Snapshot)
		}
	}
	result.Cluster.Account = home.account
	home.adopt(&layers[observed], result)
	doubtShortListings(&layers[observed])
	if err := cmp.Or(layOver(result, &layers[recorded]), layOver(result, &layers[observed])); err != nil {
		return nil, err
	}
	if result.Before == nil {
		result.Before = before(result, &layers[prior], &layers[proposed])
	}
	numberGeneratedNames(layers[proposed].Workloads)
	if err := layOver(result, &layers[proposed]); err != nil {
		return nil, err
	}
	return result, nil
}

// before returns how things stand without the change, or nil if there is no
// change or nothing is known of what it replaces.
func before(known, prior, change *facts.Snapshot) *facts.Snapshot {
	size := func(s *facts.Snapshot) int {
		return len(s.ServiceAccounts) + len(s.Workloads) + len(s.Pods) + len(s.Associations) + len(s.Roles) + len(s.Providers)
	}
	if size(change)+len(change.Coverage) == 0 || size(known)+size(prior) == 0 {
		return nil
	}
	result := &facts.Snapshot{Cluster: known.Cluster}
	result.Add(known)
	// Two plans may disagree about the past. Either is good enough to compare with.
	_ = layOver(result, prior)
	return result
}

// numberGeneratedNames tells apart the manifests that share a generateName.
func numberGeneratedNames(workloads []facts.Workload) {
	counts := map[string]int{}
	for i := range workloads {
		if w := &workloads[i]; w.NameGenerated {
			name := w.Kind + " " + w.String()
			if counts[name]++; counts[name] > 1 {
				w.Name += strconv.Itoa(counts[name])
			}
		}
	}
}

func isSameCluster(a, b facts.Cluster) bool {
	agree := func(x, y string) bool { return x == "" || y == "" || x == y }
	sameIssuer := a.Issuer == "" || b.Issuer == "" || a.Issuer == facts.AfterApply || b.Issuer == facts.AfterApply || facts.SameIssuer(a.Issuer, b.Issuer)
	return agree(a.Name, b.Name) && agree(a.ARN, b.ARN) && agree(a.Region, b.Region) && sameIssuer
}

// chooseCluster settles which cluster is meant, and gathers what is known of it.
func chooseCluster(result *facts.Snapshot, found []clusterFacts, choice Choice) error {
	if !isSameCluster(result.Cluster, choice.Cluster) {
		return fmt.Errorf("--cluster, --region or --issuer names another cluster than %s", cmp.Or(result.Cluster.Name, result.Cluster.Issuer))
	}
	chosen := choice.Cluster.Or(result.Cluster)
	// A cluster's own description counts before a mere mention of its name.
	slices.SortStableFunc(found, func(a, b clusterFacts) int {
		return cmp.Or(cmp.Compare(len(b.cluster.Issuer), len(a.cluster.Issuer)), cmp.Compare(b.layer, a.layer))
	})
	for _, described := range []bool{true, false} {
		var fitting []facts.Cluster
		for _, f := range found {
			if (f.cluster.Origin != facts.Origin{}) == described && isSameCluster(f.cluster, chosen) {
				fitting = append(fitting, f.cluster)
			}
		}
		merged := chosen
		for _, cluster := range fitting {
			if !isSameCluster(cluster, merged) && !choice.AnyCluster {
				return hint.With(fmt.Errorf("the input is about more than one cluster: %s and %s", describe(merged), describe(cluster)), "choose one with --cluster or --issuer")
			}
			if isSameCluster(cluster, merged) {
				merged = merged.Or(cluster)
			}
		}
		chosen = merged
	}
	for _, f := range found {
		switch {
		case !isSameCluster(f.cluster, chosen) && f.cluster.Issuer != "":
			result.OtherClusters = append(result.OtherClusters, f.cluster)
		case f.cluster.Issuer == facts.AfterApply && choice.Cluster.Issuer == "":
			chosen.Issuer = ""
			result.Coverage = append(result.Coverage, facts.Coverage{Kind: facts.KindIssuer, Gap: "the plan creates the cluster, so its issuer is not known until apply"})
		}
	}
	if len(result.OtherClusters) > 0 && chosen.Origin == (facts.Origin{}) && !choice.AnyCluster && result.TakenAt.IsZero() {
		other := result.OtherClusters[0]
		return hint.With(fmt.Errorf("%s describes %s, which is not the cluster that --cluster, --region or --issuer names", other.Origin, describe(other)), "its issuer is "+other.Issuer)
	}
	result.Cluster = chosen
	return nil
}

func describe(cluster facts.Cluster) string { return cmp.Or(cluster.ARN, cluster.Name, cluster.Issuer) }

// home is the account of files that name none.
type home struct {
	account facts.Account
	why     string
}

func (h home) assumption(file string) string {
	if h.account == "" {
		return ""
	}
	return fmt.Sprintf("%s is about account %s, %s", facts.Origin{File: file}, h.account.ID(), h.why)
}

func (s *Set) homeAccount(cluster facts.Cluster, layers *[layerCount]facts.Snapshot) home {
	if cluster.Account != "" {
		return home{cluster.Account, "which is the cluster's"}
	}
	// An account that AWS's own output names is better evidence than an annotation,
	// which may be the very thing that is wrong.
	described, mentioned := map[facts.Account]bool{}, map[facts.Account]bool{}
	iamARN := regexp.MustCompile(`arn:aws[a-z-]*:iam::\d{12}:`)
	for _, caller := range s.callers {
		described[caller] = true
	}
	for i := range layers {
		for _, role := range layers[i].Roles {
			described[facts.AccountOf(role.ARN)] = true
		}
		for _, provider := range layers[i].Providers {
			described[provider.Account] = true
		}
		for arn := range layers[i].RolesInUse() {
			mentioned[facts.AccountOf(arn)] = true
		}
	}
	planned := map[facts.Account]bool{}
	for _, plan := range s.plans {
		for _, r := range plan.resources {
			for _, arn := range iamARN.FindAll(r.values.raw, -1) {
				planned[facts.AccountOf(string(arn))] = true
			}
		}
	}
	for _, accounts := range []map[facts.Account]bool{described, planned, mentioned} {
		if delete(accounts, ""); len(accounts) == 1 {
			return home{slices.Collect(maps.Keys(accounts))[0], "the only one that the ARNs name"}
		} else if len(accounts) > 1 {
			break
		}
	}
	return home{}
}

// adopt gives an account to the AWS CLI outputs that name none.
func (h home) adopt(layer, base *facts.Snapshot) {
	for i := range layer.Coverage {
		if record := &layer.Coverage[i]; record.Account == "" && (record.Kind == facts.KindRoles || record.Kind == facts.KindProviders) {
			record.Account = h.account
			record.Assumed = strings.TrimSuffix(record.Assumed+", and that "+h.assumption(record.Origin.File), ", and that ")
		}
	}
	for i := range layer.Quotas {
		layer.Quotas[i].Account = cmp.Or(layer.Quotas[i].Account, h.account)
	}
	listing, descriptions := map[string][]facts.Account{}, map[string][]facts.Provider{}
	for _, provider := range slices.Concat(layer.Providers, base.Providers) {
		if provider.Account == "" {
			descriptions[provider.URL] = append(descriptions[provider.URL], provider)
		} else if !slices.Contains(listing[provider.URL], provider.Account) {
			listing[provider.URL] = append(listing[provider.URL], provider.Account)
		}
	}
	layer.Providers = slices.DeleteFunc(layer.Providers, func(p facts.Provider) bool { return p.Account == "" })
	for _, url := range slices.Sorted(maps.Keys(descriptions)) {
		layer.Providers = append(layer.Providers, h.place(descriptions[url], listing[url])...)
	}
}

// place decides whose providers the descriptions of one URL are, given the
// accounts that list that URL.
func (h home) place(descriptions []facts.Provider, listing []facts.Account) []facts.Provider {
	first := descriptions[0]
	alike := !slices.ContainsFunc(descriptions, func(p facts.Provider) bool { return !sameProvider(&p, &first) })
	var placed []facts.Provider
	switch {
	case len(listing) == 1, len(listing) > 1 && alike && len(descriptions) >= len(listing):
		for _, account := range listing {
			for _, provider := range descriptions {
				provider.Account = account
				placed = append(placed, provider)
			}
		}
	case alike && (len(listing) == 0 || slices.Contains(listing, h.account)):
		first.Account, first.Assumed = h.account, h.assumption(first.Origin.File)
		placed = append(placed, first)
	}
	return placed
}
