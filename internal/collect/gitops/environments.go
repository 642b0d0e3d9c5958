package gitops

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// sourcesOf gives each destination cluster an environment, and each of several declarations of one release.
func sourcesOf(declarations []*declaration) []merge.Source {
	destinations := map[string]bool{}
	claims := map[claim][]*declaration{}
	for _, d := range declarations {
		if d.doc.IsApplied() || !d.bearsOnIdentity() {
			continue
		}
		destinations[d.destination] = true
		for _, c := range d.claims() {
			if made := claims[c]; len(made) == 0 || made[len(made)-1] != d {
				claims[c] = append(made, d)
			}
		}
	}
	apart := placesOfRivals(claims)
	var sources []merge.Source
	for _, d := range declarations {
		source := merge.SourceOf(merge.Proposed, &d.found)
		switch {
		case d.doc.IsApplied():
			source = d.appliedSource()
		case apart[d] != "":
			source.Environment = apart[d]
		case len(destinations) > 0 && !destinations[d.destination]:
			// Its cluster has no identity, and its ServiceAccounts are not those of the clusters that have.
			source = merge.Source{}
		case len(destinations) > 1:
			source.Environment = cmp.Or(d.destination, inCluster)
		}
		sources = append(sources, source)
	}
	return sources
}

// claim is an object of which a cluster can have only one.
type claim struct {
	destination, kind string
	key               facts.Key
}

func (d *declaration) claims() []claim {
	var all []claim
	for _, account := range d.found.ServiceAccounts {
		if namesRole(account) {
			all = append(all, claim{d.destination, facts.ServiceAccountKind, account.Key})
		}
	}
	for _, workload := range d.found.Workloads {
		all = append(all, claim{d.destination, workload.Kind, workload.Key})
	}
	return all
}

// placesOfRivals names the declarations that make the same object by their folder, or else by their file, or else by their line.
func placesOfRivals(claims map[claim][]*declaration) map[*declaration]string {
	places := map[*declaration]string{}
	for _, rivals := range claims {
		if len(rivals) < 2 {
			continue
		}
		count := map[string]int{}
		for _, d := range rivals {
			count[filepath.Dir(d.doc.Start.File)]++
			count[d.doc.Start.File]++
		}
		for _, d := range rivals {
			place := d.doc.Start.Origin().String() + " " + d.key.Name
			for _, wider := range []string{d.doc.Start.File, filepath.Dir(d.doc.Start.File)} {
				if count[wider] == 1 {
					place = wider
				}
			}
			if len(place) > len(places[d]) {
				places[d] = place
			}
		}
	}
	return places
}

func namesRole(account facts.ServiceAccount) bool {
	return len(account.Annotations)+len(account.Strays) > 0
}

func (d *declaration) bearsOnIdentity() bool {
	return len(d.found.Unread)+len(d.found.Workloads)+len(d.found.Resources) > 0 || slices.ContainsFunc(d.found.ServiceAccounts, namesRole)
}

// appliedSource is for an object that a cluster has already acted on. Its values stand in only for ServiceAccounts that were not seen.
func (d *declaration) appliedSource() merge.Source {
	kept := facts.Snapshot{Unread: d.found.Unread}
	for _, account := range d.found.ServiceAccounts {
		switch {
		case !namesRole(account):
		case d.destination != "" || !account.FromValues():
			d.leaveUnread("give the service accounts that it made, from the cluster that has them", d.doc.Start)
			kept.Unread = d.found.Unread
		default:
			account.Proposed = false
			kept.ServiceAccounts = append(kept.ServiceAccounts, account)
		}
	}
	return merge.SourceOf(merge.Observed, &kept)
}
