package files

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/secret"
	"github.com/irsactl/irsactl/internal/snapshot"
)

type savedSnapshot struct {
	facts *facts.Snapshot
	file  string
}

func (c *contents) snapshot(doc document) error {
	var version int
	if err := decode(doc.folded(snapshot.Marker), snapshot.Marker, &version); err != nil {
		return err
	}
	if version != snapshot.Version {
		return hint.With(doc.start.fault(fmt.Sprintf("the snapshot has format version %d, and this irsactl reads version %d", version, snapshot.Version)), "upgrade irsactl")
	}
	saved, body := savedSnapshot{&facts.Snapshot{}, doc.start.file}, doc.object["facts"]
	// A snapshot is a file like any other, and may hold a token.
	body.raw = []byte(secret.Redact(string(body.raw)))
	c.snapshots = append(c.snapshots, saved)
	return decode(body, "facts", saved.facts)
}
