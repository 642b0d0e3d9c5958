package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/irsactl/irsactl/internal/hint"
)

// batchSize is how much YAML is parsed at once. A parsed tree is some thirty
// times its text, so a large dump is cut between documents and List items.
const batchSize = 1 << 20

// maxWorkers bounds the trees that are in memory at once.
const maxWorkers = 4

type yamlBatch struct {
	text      []byte
	firstLine int
	into      contents
	err       error
}

func (c *contents) readYAML(r io.Reader, file string) error {
	var batches []*yamlBatch
	var workers errgroup.Group
	var failed atomic.Bool
	workers.SetLimit(min(maxWorkers, runtime.GOMAXPROCS(0)))
	err := splitYAML(r, file, func(text []byte, firstLine int) bool {
		batch := &yamlBatch{text: text, firstLine: firstLine, into: contents{namespace: c.namespace, objects: c.objects}}
		batches = append(batches, batch)
		workers.Go(func() error {
			batch.err, batch.text = batch.read(file), nil
			if batch.err != nil {
				failed.Store(true)
			}
			return nil
		})
		// One large object takes all the memory that may be spent at a time.
		if len(text) > 2*batchSize {
			_ = workers.Wait()
		}
		return !failed.Load()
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

func (b *yamlBatch) read(file string) error {
	if mostValues(b.text) > MaxValues {
		return value{file: file, line: b.firstLine}.fault(fmt.Sprintf("one YAML object has more than the limit of %d values; save it as JSON", MaxValues))
	}
	text, err := yamlAsJSON(b.text)
	if err != nil {
		return b.malformed(file, err)
	}
	return b.into.readJSON(bytes.NewReader(text), file, b.firstLine, limit{})
}

// mostValues counts, in a batch that is past its usual size, the characters that can begin a value.
func mostValues(text []byte) int {
	count := 0
	if len(text) > 2*batchSize {
		for _, mark := range []string{",", ": ", "- ", "\n"} {
			count += bytes.Count(text, []byte(mark))
		}
	}
	return count
}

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

var (
	templateStart  = pattern(`(?m)^[^#\n]*?(?:^|[^$])\{[{%]`)
	templateAction = pattern(`\{\{.*?\}\}|\{%.*?%\}|\{[{%].*`)
)

// isTemplate reports whether a template's actions are why the text does not
// parse. A sound manifest can have them in a string, for Prometheus or Argo.
func (b *yamlBatch) isTemplate(err error) bool {
	_, without := yamlAsJSON(templateAction().ReplaceAllLiteral(b.text, []byte("x")))
	return without == nil || without.Error() != err.Error() || actionLine().Match(b.text)
}

// actionLine is how Helm's templates switch lines on and off, which no string needs.
var actionLine = pattern(`(?m)^\{[{%]|\{\{-? *(?:include|toYaml|tpl|template|with \.Values|if \.Values|\.Values|\.Release)\b`)

func (b *yamlBatch) malformed(file string, err error) error {
	if action := templateStart().FindIndex(b.text); action != nil && b.isTemplate(err) {
		return unusable(value{b.text, file, b.firstLine}.at(int64(action[1])), template)
	}
	at, reason := value{file: file, line: b.firstLine}, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(reason); match != nil {
		line, _ := strconv.Atoi(match[1])
		at.line, reason = b.firstLine+line-1, match[2]
	}
	// The library would repeat the value, which is most often a password.
	if _, name, isAlias := strings.Cut(reason, "unknown anchor '"); isAlias {
		name, _, _ = strings.Cut(name, "'")
		at = value{b.text, file, b.firstLine}.at(int64(max(0, bytes.Index(b.text, []byte("*"+name)))))
		return syntaxError{hint.With(at.fault("cannot read the YAML: a value starts with *, and no anchor has that name"), "put the value in quotes")}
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
	// Kubernetes reads YAML 1.1, which has more words for true and false.
	case n.Style == 0 && yaml11Booleans[n.Value] != "":
		w.text = append(w.text, yaml11Booleans[n.Value]...)
	// An account id with a leading zero is not a JSON number, and stays text.
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(n.Value).Kind() == '0' && jsontext.Value(n.Value).IsValid():
		w.text = append(w.text, n.Value...)
	default:
		w.text, _ = jsontext.AppendQuote(w.text, n.Value)
	}
}

var yaml11Booleans = map[string]string{
	"yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}
