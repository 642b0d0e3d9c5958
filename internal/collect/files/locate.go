package files

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// Rendered notes the documents of a file that Helm made.
func (c *contents) Rendered(file string, documents []document.Rendered) {
	if c.rendered == nil {
		c.rendered = map[string][]document.Rendered{}
	}
	c.rendered[file] = append(c.rendered[file], documents...)
}

// Locate returns the place to edit: in Terraform's source for a plan, and with its template for what Helm rendered.
// The environment may be nil.
func (s *Set) Locate(in *merge.Environment, origin facts.Origin, clue facts.Clue) facts.Origin {
	if in != nil {
		if moved := in.Own.Locate(origin, clue); moved != origin {
			return moved
		}
	}
	if origin.Address != "" {
		return s.shared.Locate(origin, clue)
	}
	documents := s.rendered[origin.File]
	at, _ := slices.BinarySearchFunc(documents, origin.Line, func(d document.Rendered, line int) int { return cmp.Compare(d.LastLine, line) })
	if at < len(documents) && documents[at].FirstLine <= origin.Line {
		origin.Template = documents[at].Template
		origin.TemplateFile = s.charts.fileOf(origin.Template, s.given.Folders())
	}
	return origin
}
