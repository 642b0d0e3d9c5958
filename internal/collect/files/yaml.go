package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/irsactl/irsactl/internal/hint"
)

// batchSize is how much YAML is parsed at once. A parsed tree is some thirty
// times its text, so a large dump is cut between documents and List items.
const batchSize = 1 << 20

type yamlBatch struct {
	text      []byte
	firstLine int
	into      contents
	err       error
}

func (c *contents) readYAML(r io.Reader, file string) error {
	var batches []*yamlBatch
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	err := splitYAML(r, file, func(text []byte, firstLine int) {
		batch := &yamlBatch{text: text, firstLine: firstLine, into: contents{namespace: c.namespace}}
		batches = append(batches, batch)
		workers.Go(func() error {
			batch.err, batch.text = batch.read(file), nil
			return nil
		})
	})
	// The workers keep their errors, so that the first in the file is the one told.
	_ = workers.Wait()
	for _, batch := range batches {
		if batch.err != nil {
			return batch.err
		}
		c.add(&batch.into)
	}
	return err
}

func splitYAML(r io.Reader, file string, emit func(text []byte, firstLine int)) error {
	const listHead = "apiVersion: v1\nitems:\n"
	lines := bufio.NewReaderSize(r, 64<<10)
	var text []byte
	number, firstLine, inItems, lineStart := 1, 1, false, true
	for {
		line, err := lines.ReadSlice('\n')
		if lineStart && len(line) > 0 {
			isItem := bytes.HasPrefix(line, []byte("- "))
			switch full := len(text) > batchSize; {
			case full && inItems && isItem:
				emit(append(text, "kind: List\n"...), firstLine)
				text, firstLine = []byte(listHead), number-strings.Count(listHead, "\n")
			case full && bytes.Equal(bytes.TrimRight(line, " \r\n"), []byte("---")):
				emit(text, firstLine)
				text, firstLine = nil, number
			}
			if !isItem && !bytes.ContainsAny(line[:1], " #\r\n") {
				inItems = bytes.Equal(bytes.TrimSpace(line), []byte("items:"))
			}
		}
		if text = append(text, line...); len(text) > MaxYAMLObject {
			return value{file: file, line: number}.fault(fmt.Sprintf("one YAML object is larger than the limit of %d MiB; save it as JSON", MaxYAMLObject>>20))
		}
		if lineStart = err == nil; lineStart {
			number++
		}
		switch {
		case errors.Is(err, io.EOF):
			emit(text, firstLine)
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return value{file: file, line: number}.fault(err.Error())
		}
	}
}

func (b *yamlBatch) read(file string) error {
	decoder := yaml.NewDecoder(bytes.NewReader(b.text))
	w := jsonWriter{line: 1, budget: 16*len(b.text) + 1<<20}
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return b.into.readJSON(bytes.NewReader(w.text), file, b.firstLine, limit{})
		}
		if err == nil {
			err = w.node(&root, 0)
		}
		if err != nil {
			return b.malformed(file, err)
		}
		w.text = append(w.text, ' ')
	}
}

func (b *yamlBatch) malformed(file string, err error) error {
	if template := regexp.MustCompile(`(?m)^[^#\n]*?(?:^|[^$])\{\{`).FindIndex(b.text); template != nil {
		at := value{b.text, file, b.firstLine}.at(int64(template[1]))
		return unusable(at, "is a template that has not been rendered", renderHelm)
	}
	at, reason := value{file: file, line: b.firstLine}, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(reason); match != nil {
		line, _ := strconv.Atoi(match[1])
		at.line, reason = b.firstLine+line-1, match[2]
	}
	if strings.Contains(reason, "exceeded max depth") {
		reason = tooDeep
	}
	if strings.Contains(reason, "limit") {
		return at.fault(reason)
	}
	for _, slip := range []struct{ pattern, why string }{
		{"(?m)^```", "a Markdown fence is not YAML or JSON"},
		{`(?m)^\s*//`, "neither YAML nor JSON takes // comments"},
		{`(?m)^ *\t`, "YAML cannot be indented with tabs"},
		{`(?m)(^ *|:)\x{a0}`, "a no-break space stands where YAML needs a plain one"},
	} {
		if found := regexp.MustCompile(slip.pattern).FindIndex(b.text); found != nil {
			return syntaxError{value{b.text, file, b.firstLine}.at(int64(found[1])).fault("cannot read the YAML: " + slip.why)}
		}
	}
	return syntaxError{hint.With(at.fault("cannot read the YAML: "+reason), "check the indentation near that line, and that the file is whole")}
}

// jsonWriter writes YAML nodes as JSON, each on the line that it had.
type jsonWriter struct {
	text []byte
	line int
	// budget bounds what aliases may expand to.
	budget int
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
	switch n.Kind {
	case yaml.DocumentNode:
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
	// An account id with a leading zero is not a JSON number, and stays text.
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(n.Value).Kind() == '0' && jsontext.Value(n.Value).IsValid():
		w.text = append(w.text, n.Value...)
	default:
		w.text, _ = jsontext.AppendQuote(w.text, n.Value)
	}
}
