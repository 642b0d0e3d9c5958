package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

// The messages are cut from the YAML library's own, which an upgrade may reword.
func TestAFaultInTheSettingsNamesItsLineAndNoGoType(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"fail-on: error\nfailon: never\n":  ":2: field failon not found",
		"allow-unknown: maybe\n":           ":1: cannot unmarshal !!str `maybe`",
		"ignore: trust-size\n":             ":1: cannot unmarshal !!str `trust-size`",
		"fail-on: error\nfail-on: never\n": `:2: mapping key "fail-on" already defined at line 1`,
		"fail-on: error\nignore: @x\n":     ":2: found character that cannot start any token",
		"fail-on: *level\n":                ": unknown anchor 'level' referenced",
		"ignore:\n  - check: trust-size\n": ":2: the ignore of trust-size has no reason",
		"fail-on: always\n":                `: fail-on takes error, warning, never, not "always"`,
	} {
		golden.Must(t, os.WriteFile(configName, []byte(text), 0o600))
		a := &app{}
		a.obeyed = configName
		if err := a.loadSettings(); err == nil || err.Error() != configName+want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAMistypedCommandGetsCobrasSuggestionAsAHint(t *testing.T) {
	if _, stderr, exit := printedBy(t, "docter"); exit != finding.ExitFailed || !strings.Contains(stderr, "hint: a command with a similar name exists: doctor") {
		t.Errorf("got exit %d and %s", exit, stderr)
	}
}
