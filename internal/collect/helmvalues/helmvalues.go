// Package helmvalues infers from a Helm release's values the ServiceAccounts that its chart
// would create. It never sees the chart, and goes by the serviceAccount convention.
package helmvalues

import (
	"cmp"
	"path"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Release is a chart with its values.
type Release struct {
	Name, Namespace string
	// Chart is a name, a path or a URL.
	Chart  string
	Origin facts.Origin
	// Layers are the values, weakest first.
	Layers []Layer
	// Doubt says why the result may not be what the values say, as under a post-renderer.
	Doubt string
	// NameUnknown marks a Name that is only a label, and from which no other name follows.
	NameUnknown bool
	// ListsApps takes each item of a list that has a name and a role for the values of an application of its own.
	ListsApps bool
}

// Ref names the workload that stands for the release's pods.
func (r Release) Ref() facts.Ref { return facts.Ref{Kind: facts.ReleaseKind, Name: r.Name} }

// reader holds one release while it is read.
type reader struct {
	Release
	values *node
	into   *facts.Snapshot
	// absent says why some values were not at hand.
	absent string
}

// Read adds what the values say to a snapshot, as objects that are proposed.
func Read(release Release, into *facts.Snapshot) {
	r := &reader{Release: release, values: newMap(release.Origin), into: into}
	r.Chart = cmp.Or(path.Base(strings.TrimRight(r.Chart, "/")), r.Name)
	for _, layer := range r.Layers {
		if layer.isQuiet {
			r.absent = layer.unseen
			r.values.castDoubt(layer.unseen)
			continue
		}
		if layer.unseen != "" {
			r.leaveUnread(layer.unseen, layer.origin)
			r.Doubt = cmp.Or(r.Doubt, "some of the values of release "+r.Name+" were not read")
			continue
		}
		r.values.merge(layer.values)
	}
	for _, account := range r.accounts() {
		r.add(account)
	}
	if r.ListsApps {
		r.readApps(r.values)
	}
	r.readRest(r.values, "")
}

func (r *reader) leaveUnread(why string, origin facts.Origin) {
	release := facts.Key{Namespace: r.Namespace, Name: r.Name}
	r.into.Unread = append(r.into.Unread, facts.Unread{What: "Helm values", Why: why, Release: release, NamesIdentity: true, Origin: origin})
}
