package document

import (
	"bytes"

	"github.com/irsactl/irsactl/internal/input"
)

// Rendered is a YAML document that Helm made from a template.
type Rendered struct {
	// Template starts with the chart's name, as in "api/templates/sa.yaml".
	Template            string
	FirstLine, LastLine int
}

// RenderedHandler is a Handler that is also told which documents Helm made.
type RenderedHandler interface {
	Rendered(file string, documents []Rendered)
}

const sourceComment = "# Source: "

var templateName = input.Pattern(`^[\w.+@/-]+/(?:templates|crds)/[\pL\pN_.+@/ -]+$`)

// renderedIn finds Helm's comments. Each counts until its document ends, or until the next.
func renderedIn(text []byte, firstLine int) []Rendered {
	if !bytes.Contains(text, []byte(sourceComment)) {
		return nil
	}
	var documents []Rendered
	number, isOpen := firstLine, false
	for line := range bytes.Lines(text) {
		name, isComment := bytes.CutPrefix(line, []byte(sourceComment))
		switch name = bytes.TrimSpace(name); {
		case isComment && templateName().Match(name):
			documents, isOpen = append(documents, Rendered{string(name), number, number}), true
		case bytes.HasPrefix(line, []byte("---")):
			isOpen = false
		case isOpen:
			documents[len(documents)-1].LastLine = number
		}
		number++
	}
	return documents
}
