package document

import (
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

// collected keeps what a reader hands over.
type collected struct {
	objects []Object
	scalars []Value
}

func (c *collected) Object(doc Object) error {
	c.objects = append(c.objects, doc)
	return nil
}

func (c *collected) Scalar(v Value) error {
	c.scalars = append(c.scalars, v)
	return nil
}

func fromJSON(text string) (*collected, error) {
	found := &collected{}
	return found, ReadJSON(strings.NewReader(text), "f", NoLimit, found)
}

func fromYAML(text string) (*collected, error) {
	batches, err := ReadYAML(strings.NewReader(text), "f", func() *collected { return &collected{} })
	if err != nil {
		return nil, err
	}
	return batches[0], nil
}

func TestAValueKnowsItsLine(t *testing.T) {
	for _, test := range []struct {
		name, text string
		read       func(string) (*collected, error)
		line       int
	}{
		{"JSON", "{\n\"a\": {\n\n\"b\": \"x\"}}", fromJSON, 4},
		{"JSON on one line", `{"a":{"b":"x"}}`, fromJSON, 1},
		{"a second JSON document", "{}\n{\"a\":\n[{\"b\":\"x\"}]}", fromJSON, 3},
		{"an item of a JSON array", "[{},\n{\"a\":{\"b\":\"x\"}}]", fromJSON, 2},
		{"YAML below comments", "# one\n\na:\n  # two\n  b: x\n", fromYAML, 5},
		{"YAML after a block of text", "t: |\n  one\n  two\na:\n  b: x\n", fromYAML, 5},
		{"a second YAML document", "z: 1\n---\na:\n- b: x\n", fromYAML, 4},
		{"an alias, where it is used", "z: &z {b: x}\n\na: *z\n", fromYAML, 3},
		{"CRLF", "a:\r\n\r\n  b: x\r\n", fromYAML, 3},
	} {
		found, err := test.read(test.text)
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		last := found.objects[len(found.objects)-1]
		for _, got := range []Value{last.Members["a"].Get("b"), last.Whole().Get("a", "b")} {
			if got.Text() != "x" || got.Origin() != (facts.Origin{File: "f", Line: test.line}) {
				t.Errorf("%s: got %s at %s, want line %d", test.name, got.Raw, got.Origin(), test.line)
			}
		}
	}
}

func TestAListHandsOverItsItemsFirst(t *testing.T) {
	found, err := fromJSON(`{"kind":"PodList","items":[{"a":1},"bare"]}`)
	if err != nil || len(found.objects) != 2 || len(found.scalars) != 1 {
		t.Fatalf("got %+v, %v", found, err)
	}
	if item, list := found.objects[0], found.objects[1]; item.ListKind != "PodList" || item.HadItems || !list.HadItems {
		t.Errorf("got %+v and %+v", item, list)
	}
}

func TestYAMLScalarsAreReadAsKubernetesReadsThem(t *testing.T) {
	for yaml, want := range map[string]string{
		"yes": "true", `"yes"`: `"yes"`, "Off": "false", "~": "null", "12": "12", "012345678901": `"012345678901"`, "1.34": "1.34",
	} {
		found, err := fromYAML("a: " + yaml)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(found.objects[0].Members["a"].Raw); got != want {
			t.Errorf("%s: got %s, want %s", yaml, got, want)
		}
	}
}

// These cases hold the reader to the wording of the libraries' real errors, which it takes apart.
func TestAnErrorHasItsLineAndCause(t *testing.T) {
	for _, test := range []struct {
		text string
		read func(string) (*collected, error)
		want string
	}{
		{"a: 1\nb: 2\nc: d: e\n", fromYAML, "f:3: cannot read the YAML: mapping values are not allowed in this context"},
		{"a: 1\npassword: *hunter2\n", fromYAML, "f:2: cannot read the YAML: a value starts with *, and no anchor has that name"},
		{"a: " + strings.Repeat("[", 10_001), fromYAML, "f:1: nested deeper than the limit of 200 levels"},
		{"a:\n\tb: 1\n", fromYAML, "f:2: cannot read the YAML: YAML cannot be indented with tabs"},
		{"a: 1\n{{- if .Values.b }}\nb: 2\n", fromYAML, "f:2 is a template that has not been rendered"},
		{"a: '{{ $labels.pod }}'\nc: d: e\n", fromYAML, "f:2: cannot read the YAML: mapping values are not allowed in this context"},
		{"{\n\"a\": [1,\n", fromJSON, "f:3: the JSON is cut off"},
		{`{"a":` + strings.Repeat("[", 10_001), fromJSON, "f:1: nested deeper than the limit of 200 levels"},
	} {
		if _, err := test.read(test.text); err == nil || err.Error() != test.want {
			t.Errorf("%.40q: got %v, want %s", test.text, err, test.want)
		}
	}
}

func TestDecodeNamesTheFieldAndNotItsValue(t *testing.T) {
	var target struct {
		Labels map[string]string `json:"labels"`
	}
	err := Decode(Value{Raw: []byte("{\"labels\":\n{\"a/b\": 1234}}"), File: "f", Line: 7}, "metadata", &target)
	if want := "f:8: metadata.labels.a/b cannot be a number"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAPolicyInEachWrapping(t *testing.T) {
	for _, raw := range []string{`{"a":"b"}`, `"{\"a\":\"b\"}"`, `"%7B%22a%22%3A%22b%22%7D"`, "%7B%22a%22%3A\n%22b%22%7D\n"} {
		if got, err := PolicyText(Value{Raw: []byte(raw)}); err != nil || got != `{"a":"b"}` {
			t.Errorf("%s: got %s, %v", raw, got, err)
		}
	}
	if got, err := PolicyText(Value{Raw: []byte("%7B%2")}); err == nil {
		t.Errorf("a cut-off encoding gave %s", got)
	}
}
