package cloudtrail

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

// MaxEvidence is how many different things are kept of one document, or of one cluster's look-ups.
const MaxEvidence = 1000

// tally merges equal evidence. Its zero value is empty.
type tally struct {
	at      map[facts.Evidence]int
	all     []facts.Evidence
	dropped bool
}

func identity(e facts.Evidence) facts.Evidence {
	e.Time, e.Count, e.Origin = time.Time{}, 0, facts.Origin{}
	return e
}

func (t *tally) add(e facts.Evidence) {
	if t.at == nil {
		t.at = map[facts.Evidence]int{}
	}
	if i, seen := t.at[identity(e)]; seen {
		first := &t.all[i]
		if first.Count += e.Count; e.Time.After(first.Time) {
			first.Time, first.Origin = e.Time, e.Origin
		}
		return
	}
	t.at[identity(e)], t.all = len(t.all), append(t.all, e)
	if len(t.all) >= 2*MaxEvidence {
		t.trim()
	}
}

// trim keeps the newest, whatever order the records came in.
func (t *tally) trim() {
	slices.SortStableFunc(t.all, func(a, b facts.Evidence) int { return b.Time.Compare(a.Time) })
	t.dropped = cmp.Or(t.dropped, len(t.all) > MaxEvidence)
	t.all = t.all[:min(len(t.all), MaxEvidence)]
	clear(t.at)
	for i, e := range t.all {
		t.at[identity(e)] = i
	}
}

func (t *tally) snapshot(origin facts.Origin) *facts.Snapshot {
	t.trim()
	found := &facts.Snapshot{Evidence: t.all}
	if t.dropped {
		found.Coverage = append(found.Coverage, gap(origin, fmt.Sprintf("only the newest %d different CloudTrail records were kept", MaxEvidence)))
	}
	return found
}

func gap(origin facts.Origin, why string) facts.Coverage {
	return facts.Coverage{Kind: facts.KindCloudTrail, Gap: why, Origin: origin}
}
