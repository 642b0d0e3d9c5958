package files

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
)

// heldFile was given by name, and is an error unless a release takes it as values.
type heldFile struct {
	path string
	err  error
}

// holdValuesFile returns the error of a file, unless the file may turn out to be values.
func (s *Set) holdValuesFile(path string, err error) error {
	unusable, isUnusable := errors.AsType[document.UnusableError](err)
	isYAML := filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml"
	if !isUnusable || !isYAML || unusable.Cause != helmValues && unusable.Cause != (document.Cause{}) {
		return err
	}
	s.held = append(s.held, heldFile{path, err})
	return nil
}

func (s *Set) refuseUnusedValues() error {
	for _, file := range s.held {
		if !s.given.IsUsed(file.path) {
			return file.err
		}
	}
	return nil
}

func isValuesWithBinding(path string, text []byte) bool {
	return strings.Contains(strings.ToLower(path), "values") && mention.Binding(text)
}
