package policy

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestAGlobMatchesAPendingNameOnlyIfAnyValueWould(t *testing.T) {
	role, other := "api-"+facts.Pending("aws_iam_role.api"), "api-"+facts.Pending("aws_iam_role.API")
	for _, c := range []struct {
		glob, value string
		want        Truth
	}{
		{"api-*", role, Yes},
		{role, role, Yes},
		{role + "*", role, Yes},
		{"api-2027*", role, Maybe},
		{"api-?*", role, Maybe},
		{"*new*", role, Maybe},
		{"api-20270102", role, No},
		{"api-*-prod", role, No},
		{"*aws_iam_role*", role, No},
		{"web-*", role, No},
		{other, role, No},
		{role, "api-20270102", No},
		{"iam::111122223333:root", "iam::" + facts.PendingAccountID + ":root", Maybe},
		{"iam::" + facts.PendingAccountID + ":root", "iam::111122223333:root", Maybe},
		{"iam::" + facts.PendingAccountID + ":root", "iam::aws:root", No},
		{"eks:eu-*:x", "eks:" + facts.PendingRegion + ":x", Maybe},
	} {
		if got := compile(c.glob).matchesPending(c.value); got != c.want {
			t.Errorf("%q against %q: got %v, want %v", c.glob, c.value, got, c.want)
		}
	}
}

func TestWhatIsDecidedOfAPendingNameHoldsAfterApply(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 2))
	text := func(letters string, least, most int) string {
		var out strings.Builder
		for range least + random.IntN(most-least+1) {
			out.WriteByte(letters[random.IntN(len(letters))])
		}
		return out.String()
	}
	for range 20_000 {
		// The value is too long for a glob to spell by chance.
		glob, before, after, chosen := text("a1-*?*", 0, 6), text("a1-", 0, 2), text("a1-", 0, 2), text("a1", 7, 9)
		planned := compile(glob).matchesPending(before + facts.Pending("x") + after)
		if applied := truth(Like(glob, before+chosen+after)); planned != Maybe && planned != applied {
			t.Fatalf("%q is %v for %q…%q, and %v with %q", glob, planned, before, after, applied, chosen)
		}
	}
}
