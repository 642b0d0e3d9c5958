package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

func yamlAsJSON(text []byte) ([]byte, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	w := jsonWriter{line: 1, budget: 16*min(len(text), 2*batchSize) + len(text) + 1<<20}
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return w.text, nil
		}
		if err == nil {
			err = w.node(&root, 0)
		}
		if err != nil {
			return nil, err
		}
		w.text = append(w.text, ' ')
	}
}

// jsonWriter writes YAML nodes as JSON, each on the line that it had.
type jsonWriter struct {
	text []byte
	line int
	// budget bounds what aliases may expand to.
	budget int
	// inTemplate is whether the document in hand is a CloudFormation template.
	inTemplate bool
}

func (w *jsonWriter) moveTo(line int) {
	for ; w.line < line; w.line++ {
		w.text = append(w.text, '\n')
	}
}

func (w *jsonWriter) node(n *yaml.Node, depth int) error {
	if w.budget -= len(n.Value) + 1; w.budget < 0 {
		return fmt.Errorf("line %d: its aliases expand past the limit of 16 times its size", w.line)
	}
	if depth > MaxDepth {
		return fmt.Errorf("line %d: %s", n.Line, tooDeep)
	}
	if w.inTemplate && slices.Contains(shortTags, n.Tag) {
		return w.function(n, depth)
	}
	switch n.Kind {
	case yaml.DocumentNode:
		w.inTemplate = hasResources(n.Content[0])
		return w.node(n.Content[0], depth)
	case yaml.AliasNode:
		return w.node(n.Alias, depth+1)
	case yaml.MappingNode:
		w.moveTo(n.Line)
		w.text = append(w.text, '{')
		err := w.pairs(n, depth, nil)
		w.text = append(bytes.TrimSuffix(w.text, []byte{','}), '}')
		return err
	case yaml.SequenceNode:
		w.text = append(w.text, '[')
		for _, item := range n.Content {
			if err := w.node(item, depth+1); err != nil {
				return err
			}
			w.text = append(w.text, ',')
		}
		w.text = append(bytes.TrimSuffix(w.text, []byte{','}), ']')
	default:
		w.scalar(n)
	}
	return nil
}

// pairs writes a mapping's entries, but for those that a mapping which merges
// this one has already taken.
func (w *jsonWriter) pairs(n *yaml.Node, depth int, taken map[string]bool) error {
	if w.budget -= len(n.Content) + 1; w.budget < 0 || depth > MaxDepth {
		return w.node(n, depth)
	}
	var merged []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, child := n.Content[i], n.Content[i+1]
		switch {
		case key.Kind == yaml.MappingNode || key.Kind == yaml.SequenceNode:
			return fmt.Errorf("line %d: a key must be plain text", key.Line)
		case key.Tag == "!!merge" && child.Kind == yaml.SequenceNode:
			merged = append(merged, child.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, child)
		case !taken[key.Value]:
			w.budget -= len(key.Value)
			w.moveTo(key.Line)
			w.text, _ = jsontext.AppendQuote(w.text, key.Value)
			w.text = append(w.text, ':')
			if err := w.node(child, depth+1); err != nil {
				return err
			}
			w.text = append(w.text, ',')
		}
	}
	if taken == nil {
		if len(merged) == 0 {
			return nil
		}
		taken = map[string]bool{}
	}
	for i := 0; i < len(n.Content); i += 2 {
		taken[n.Content[i].Value] = true
	}
	for _, source := range merged {
		if source.Alias != nil {
			source = source.Alias
		}
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: << takes a map", source.Line)
		}
		if err := w.pairs(source, depth+1, taken); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) scalar(n *yaml.Node) {
	w.moveTo(n.Line)
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		w.text = append(w.text, "null"...)
	case tag == "!!bool":
		w.text = strconv.AppendBool(w.text, strings.EqualFold(n.Value, "true"))
	// Kubernetes reads YAML 1.1, which has more words for true and false.
	case n.Style == 0 && yaml11Booleans[n.Value] != "":
		w.text = append(w.text, yaml11Booleans[n.Value]...)
	// An account id with a leading zero is not a JSON number, and stays text.
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(n.Value).Kind() == '0' && jsontext.Value(n.Value).IsValid():
		w.text = append(w.text, n.Value...)
	case n.Style&yaml.LiteralStyle != 0:
		w.text = appendBlock(w.text, n.Value)
	default:
		w.text, _ = jsontext.AppendQuote(w.text, n.Value)
	}
}

var yaml11Booleans = map[string]string{
	"yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}
