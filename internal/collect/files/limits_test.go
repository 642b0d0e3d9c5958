package files

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// counting repeats what a function gives for each number.
type counting struct {
	next    func(int) string
	count   int
	pending string
}

func (e *counting) Read(into []byte) (int, error) {
	filled := 0
	for filled < len(into) {
		if e.pending == "" {
			e.pending = e.next(e.count)
			e.count++
		}
		copied := copy(into[filled:], e.pending)
		filled, e.pending = filled+copied, e.pending[copied:]
	}
	return filled, nil
}

func TestAnEndlessStreamIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads up to each limit")
	}
	for start, next := range map[string]func(int) string{
		"{":             func(i int) string { return fmt.Sprintf(`"k%d":1,`, i) },
		"{}":            func(int) string { return "{}\n" },
		"kind: Other\n": func(int) string { return "---\nkind: Other\n" },
		"x:\n":          func(int) string { return "- a\n" },
	} {
		_, err := Read([]string{"-"}, io.MultiReader(strings.NewReader(start), &counting{next: next}), Options{})
		if err == nil || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("after %q, got %v", start, err)
		}
	}
}

func TestALargeListCanShareAnAnchor(t *testing.T) {
	var list strings.Builder
	list.WriteString("apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ServiceAccount, metadata: {name: first, annotations: &shared {a: b}}}\n")
	const more = 15_000
	for i := range more {
		fmt.Fprintf(&list, "- {apiVersion: v1, kind: ServiceAccount, metadata: {name: s%d, annotations: *shared}}\n", i)
	}
	set, err := Read([]string{"-"}, strings.NewReader(list.String()), Options{Namespace: "a"})
	if err != nil {
		t.Fatal(err)
	}
	if read, err := set.Over(nil, Choice{}); err != nil || len(read.ServiceAccounts) != more+1 {
		t.Errorf("want every item, got %v", err)
	}
}
