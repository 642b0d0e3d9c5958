package sets

import (
	"strings"
	"testing"
)

func TestSets(t *testing.T) {
	for _, c := range []struct {
		got  []string
		want string
	}{
		{AppendNew(nil, "a"), "a"},
		{AppendNew(strings.Fields("a b"), "b"), "a b"},
		{AppendNew(strings.Fields("a b"), "a"), "a b a"},
		{FirstOfEach(strings.Fields("b a b c a")), "b a c"},
		{Sorted(strings.Fields("b a b c a")), "a b c"},
	} {
		if strings.Join(c.got, " ") != c.want {
			t.Errorf("got %v, want %s", c.got, c.want)
		}
	}
}
