package cloudtrail

import (
	"fmt"
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

// MaxEvidence is how many different things are kept of one document, or of one cluster's look-ups.
const MaxEvidence = 1000

// tally merges equal evidence, wherever it was found. Its zero value is empty.
type tally struct {
	facts.Tally
	dropped bool
}

func identity(e facts.Evidence) facts.Evidence {
	e.Time, e.Count, e.Origin = time.Time{}, 0, facts.Origin{}
	return e
}

func (t *tally) add(e facts.Evidence) {
	t.Add(identity(e), e)
	if len(t.All) >= 2*MaxEvidence {
		t.trim()
	}
}

// trim keeps the newest, whatever order the records came in.
func (t *tally) trim() {
	slices.SortStableFunc(t.All, func(a, b facts.Evidence) int { return b.Time.Compare(a.Time) })
	t.dropped = t.dropped || len(t.All) > MaxEvidence
	newest := t.All[:min(len(t.All), MaxEvidence)]
	t.Tally = facts.Tally{}
	for _, e := range newest {
		t.Add(identity(e), e)
	}
}

func (t *tally) snapshot(origin facts.Origin) *facts.Snapshot {
	t.trim()
	found := &facts.Snapshot{Evidence: t.All}
	if t.dropped {
		found.Coverage = append(found.Coverage, gap(origin, fmt.Sprintf("only the newest %d different CloudTrail records were kept", MaxEvidence)))
	}
	return found
}

func gap(origin facts.Origin, why string) facts.Coverage {
	return facts.Coverage{Kind: facts.KindCloudTrail, Gap: why, Origin: origin}
}
