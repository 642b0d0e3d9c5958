package files

import (
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/secret"
	"github.com/irsactl/irsactl/internal/snapshot"
)

var snapshotKeys = [][]string{{strings.ToLower(snapshot.Marker)}}

func isSnapshot(doc document.Object) bool { return doc.Has(snapshot.Marker) }

func readSnapshot(doc document.Object) (merge.Source, error) {
	var version int
	if err := document.Decode(doc.GetIgnoringCase(snapshot.Marker), snapshot.Marker, &version); err != nil {
		return merge.Source{}, err
	}
	if version != snapshot.Version {
		why := fmt.Sprintf("the snapshot has format version %d, and this irsactl reads version %d", version, snapshot.Version)
		return merge.Source{}, hint.With(doc.Start.Fault(why), "upgrade irsactl")
	}
	body := doc.Members["facts"]
	// A snapshot is a file like any other, and may hold a token.
	body.Raw = []byte(secret.Redact(string(body.Raw)))
	saved := &merge.Saved{Facts: &facts.Snapshot{}, File: doc.Start.File}
	return merge.Source{Saved: saved}, document.Decode(body, "facts", saved.Facts)
}
