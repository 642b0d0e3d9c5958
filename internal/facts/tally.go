package facts

// Tally merges evidence that has the same key. Its zero value is empty.
type Tally struct {
	// All are in the order in which they first came.
	All []Evidence
	at  map[Evidence]int
}

// Has reports whether evidence has been added under a key.
func (t *Tally) Has(key Evidence) bool {
	_, seen := t.at[key]
	return seen
}

// Add counts e, and keeps the time and the origin of the latest.
func (t *Tally) Add(key, e Evidence) {
	if i, seen := t.at[key]; seen {
		known := &t.All[i]
		known.Count += e.Count
		if e.Time.After(known.Time) {
			known.Time, known.Origin = e.Time, e.Origin
		}
		return
	}
	if t.at == nil {
		t.at = map[Evidence]int{}
	}
	t.at[key] = len(t.All)
	t.All = append(t.All, e)
}
