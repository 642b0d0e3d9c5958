package explain

import (
	"errors"
	"strings"
	"testing"
)

func TestSearch(t *testing.T) {
	const audience = "Incorrect token audience"
	for name, c := range map[string]struct{ log, want string }{
		"wrapped and in capitals":           {"INCORRECT token\n   audience", audience},
		"escaped":                           {`{"msg":"Incorrect\ntoken audience"}`, audience},
		"across two windows":                {strings.Repeat("x", 1<<20-10) + audience, audience},
		"a vague error alone":               {"Rate exceeded", "Too many requests"},
		"a vague error beside an exact one": {"Rate exceeded. " + audience, audience},
		"nothing known":                     {"all is well", ""},
	} {
		matches, err := Search(strings.NewReader(c.log))
		var got []string
		for _, match := range matches {
			got = append(got, match.Error)
		}
		if err != nil || strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := Search(strings.NewReader(" \n")); !errors.Is(err, ErrEmpty) {
		t.Errorf("white space gave %v", err)
	}
}

func TestEveryPhraseCanMatch(t *testing.T) {
	for _, known := range knownErrors {
		for _, phrase := range known.phrases {
			if normalise([]byte(phrase)) != strings.TrimSpace(phrase) {
				t.Errorf("no normalised text holds %q", phrase)
			}
		}
	}
}
