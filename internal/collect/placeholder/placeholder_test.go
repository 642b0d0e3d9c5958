package placeholder

import (
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

func TestText(t *testing.T) {
	vars := Vars{"A": "a", "EMPTY": "", "LOOP": "${LOOP}"}
	for text, want := range map[string]string{
		"${A}-${A}": "a-a", "${EMPTY}": "", "${B}": facts.Placeholder("B"), "${LOOP}": "${LOOP}",
		"${A:=x}": "a", "${B:=x}": "x", "${EMPTY:-x}": "x", "${B:=${A}}": "a",
		"$${A}": "${A}", "$A": "$A", "${A": "${A",
		"${aws:PrincipalTag/A}": "${aws:PrincipalTag/A}", "$${aws:username}": "${aws:username}", "${*}": "${*}",
		"${B:0:3}": facts.Placeholder("B"), "${A/a/b}": facts.AfterApply,
	} {
		if got := vars.Text(text); got != want {
			t.Errorf("%s became %q, and not %q", text, got, want)
		}
	}
}

func TestAValueChangesNeitherStructureNorLines(t *testing.T) {
	vars := Vars{"A": "x\"\n, \"b\": 1", "OFF": "false"}
	got := vars.Value(document.Value{Raw: []byte("{\"a\": [\"${A}\"],\n\"create\": \"${OFF}\", \"${OFF}\": \"${OFF}\"}")})
	if want := `{"a": ["x\"\n, \"b\": 1"],` + "\n" + `"create": false, "false": "false"}`; string(got.Raw) != want {
		t.Errorf("got %s", got.Raw)
	}
}
