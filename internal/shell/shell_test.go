package shell

import (
	"slices"
	"testing"

	reader "mvdan.cc/sh/v3/shell"
)

func TestAShellReadsBackTheSameWords(t *testing.T) {
	for _, word := range []string{"plain", "", "a b", "it's", `"$HOME"`, "$(id)", "`id`", "a;b", "*", "~", "{a,b}", "#", "a\nb", `\`, "\x1b[31m"} {
		want := []string{"echo", word}
		if got, err := reader.Fields(Command(want...), func(string) string { return "expanded" }); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}
