// Package formattest lets a format's tests read documents without the other formats.
package formattest

import (
	"errors"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// Handler sends each document through one format.
type Handler struct {
	merge.Input
	Recognises func(document.Object) bool
	Read       func(document.Object) (merge.Source, error)
}

// Object fails for a document that is not of the format.
func (h *Handler) Object(doc document.Object) error {
	if !h.Recognises(doc) {
		return errors.New("not recognised")
	}
	source, err := h.Read(doc)
	h.Add(source)
	return err
}

// Scalar always fails.
func (h *Handler) Scalar(document.Value) error { return errors.New("not an object") }

// Finished reads YAML through a format that takes its documents together.
func Finished(finish func([]document.Object, *given.Files) ([]merge.Source, error), text string) (*facts.Snapshot, error) {
	values, err := document.Embedded(text)
	if err != nil {
		return nil, err
	}
	var docs []document.Object
	for _, value := range values {
		docs = append(docs, value.Object())
	}
	sources, err := finish(docs, given.New(nil))
	if err != nil {
		return nil, err
	}
	var input merge.Input
	for _, source := range sources {
		input.Add(source)
	}
	return input.Over(nil, merge.Choice{})
}
