// Package merge makes one snapshot of many sources: it chooses their cluster and
// account, and lays their facts over one another. It knows no file format.
package merge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// Over returns the input's facts laid over base, which is a live snapshot or nil.
// It leaves the input as it was.
func (in *Input) Over(base *facts.Snapshot, choice Choice) (*facts.Snapshot, error) {
	result, err := in.startFrom(base)
	if err != nil {
		return nil, err
	}
	created, err := identifyCluster(result, in.clusters, in.setAsideIssuer(result.Cluster, choice))
	if err != nil {
		return nil, err
	}
	account := in.defaultAccount(result.Cluster)
	layers, edits := in.layersFor(result.Cluster, result.OtherClusters, account)
	result.Cluster.Account = cmp.Or(account.Account, pendingAccount(&layers[Proposed]))
	account.assignAccount(&layers[Observed], result)
	doubtShortListings(&layers[Observed])
	disputed := &disputes{ownFiles: in.ownFiles}
	for _, layer := range []Layer{Recorded, Observed} {
		disputed.layOver(result, &layers[layer])
		editPolicies(result, edits[layer])
	}
	if result.Before == nil {
		if result.Before = before(result, &layers[Prior], &layers[Proposed]); result.Before != nil {
			editPolicies(result.Before, edits[Prior])
		}
	}
	if created != nil {
		startCluster(result, created)
	}
	in.noteOtherNewClusters(result, &layers[Proposed])
	numberGeneratedNames(layers[Proposed].Workloads)
	disputed.layOver(result, &layers[Proposed])
	if err := in.settleDisputes(result, disputed.found); err != nil {
		return nil, err
	}
	editPolicies(result, edits[Proposed])
	for _, saved := range in.saved {
		doubtLeftOutTags(result, saved.Facts)
		for i := range layers {
			result.PoliciesAdded = result.PoliciesAdded || len(edits[i])+len(layers[i].RolePolicies)+len(layers[i].ManagedPolicies) > 0
		}
	}
	return result, nil
}

// startFrom returns a copy of the one whole view of the cluster, if there is any.
func (in *Input) startFrom(base *facts.Snapshot) (*facts.Snapshot, error) {
	for _, saved := range in.saved {
		if base != nil {
			err := fmt.Errorf("%s is a snapshot, and there is already another view of the cluster", in.saved[0].File)
			refusal := DisagreementError{error: hint.With(err, "give one snapshot, without --live"), OfClusters: true}
			for _, other := range in.saved[1:] {
				refusal.Pairs = append(refusal.Pairs, [2]facts.Origin{{File: in.saved[0].File}, {File: other.File}})
			}
			return nil, refusal
		}
		base = saved.Facts
	}
	if base == nil {
		return &facts.Snapshot{}, nil
	}
	result := &facts.Snapshot{
		TakenAt: base.TakenAt, Cluster: base.Cluster, Namespace: base.Namespace, Profiles: maps.Clone(base.Profiles), Before: base.Before,
		PoliciesAdded: base.PoliciesAdded,
	}
	result.Add(base)
	return result, nil
}

// layersFor returns a copy of the facts that concern the chosen cluster.
func (in *Input) layersFor(cluster facts.Cluster, others []facts.Cluster, account DefaultAccount) (*[layerCount]facts.Snapshot, layerEdits) {
	var layers [layerCount]facts.Snapshot
	var edits layerEdits
	for i := range layers {
		layers[i].Add(&in.layers[i])
		edits[i] = slices.Clone(in.edits[i])
	}
	add := func(all []Facts) {
		for i := range all {
			if isSameCluster(all[i].Cluster, cluster) && !isOfNewCluster(all[i].Cluster, others) {
				layers[all[i].Layer].Add(&all[i].Objects)
			}
		}
	}
	add(in.perCluster)
	for _, resolve := range in.deferred {
		resolved := resolve(account, cluster)
		add(resolved)
		for i := range resolved {
			edits[resolved[i].Layer] = append(edits[resolved[i].Layer], resolved[i].PolicyEdits...)
		}
	}
	return &layers, edits
}

// before returns how things stand without the change, or nil if there is no
// change or nothing is known of what it replaces.
func before(known, prior, change *facts.Snapshot) *facts.Snapshot {
	size := func(s *facts.Snapshot) int {
		inCluster := len(s.ServiceAccounts) + len(s.Workloads) + len(s.Pods) + len(s.Resources)
		return inCluster + len(s.Associations) + len(s.Roles) + len(s.Providers)
	}
	changes := size(change) + len(change.Coverage) + len(change.TokenRoles) + len(change.RoleBindings) + len(change.NetworkPolicies)
	if changes == 0 || size(known)+size(prior) == 0 {
		return nil
	}
	result := &facts.Snapshot{Cluster: known.Cluster}
	result.Add(known)
	// Two plans may disagree about the past. Either is good enough to compare with.
	new(disputes).layOver(result, prior)
	return result
}
