// Package formattest lets a format's tests read documents without the other formats.
package formattest

import (
	"errors"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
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
