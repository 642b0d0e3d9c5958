package standin_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/standin"
	"github.com/irsactl/irsactl/internal/facts"
)

func TestStandInsHaveTheRealShapeAndDifferEverywhere(t *testing.T) {
	sets, seen := standin.Pair(), map[string]bool{}
	for i := range 700 {
		address := fmt.Sprintf("aws_eks_cluster.this[%d]", i)
		for shape, of := range map[string]func(*standin.Set) string{
			`^[0-9A-F]{32}$`: func(s *standin.Set) string {
				return strings.TrimPrefix(s.Issuer(address, "eu-west-1"), "https://oidc.eks.eu-west-1.amazonaws.com/id/")
			},
			`^\d{18}[0-9a-f]{8}$`: func(s *standin.Set) string { return s.Suffix(address) },
		} {
			a, b := of(sets[0]), of(sets[1])
			if !regexp.MustCompile(shape).MatchString(a) || !regexp.MustCompile(shape).MatchString(b) || seen[a] || a != of(sets[0]) {
				t.Fatalf("%s has %s and %s", address, a, b)
			}
			seen[a] = true
			for at := range len(a) {
				if a[at] == b[at] {
					t.Fatalf("%s and %s agree at %d", a, b, at)
				}
			}
		}
	}
}

func TestBothSetsRevealTheSameText(t *testing.T) {
	sets := standin.Pair()
	text := func(s *standin.Set) string {
		return s.AccountID() + " " + s.Issuer("c", s.Region()) + ":sub api-" + s.Suffix("r") + s.Suffix("c") + "2"
	}
	want := facts.PendingAccountID + " https://oidc.eks." + facts.PendingRegion + ".amazonaws.com/id/(new c):sub api-(new r)(new c)2"
	for i, set := range sets {
		if got := set.Reveal(text(set)); got != want {
			t.Errorf("set %d reveals %s", i, got)
		}
		if other := sets[1-i]; set.Twin(text(set)) != text(other) || !set.Holds(text(set)) || other.Holds(text(set)) {
			t.Errorf("set %d is mistaken for the other", i)
		}
		if part := set.Suffix("r")[:25]; set.Holds(part) || set.Reveal(part) != part {
			t.Errorf("set %d takes a part for a whole", i)
		}
	}
}
