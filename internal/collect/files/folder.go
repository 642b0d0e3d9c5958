package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

func (s *Set) readFolder(root string) error {
	before := s.recognised
	var firstUnusable error
	// The final separator makes the walk follow a root that is a symbolic link.
	err := filepath.WalkDir(filepath.Clean(root)+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && filepath.Clean(path) != filepath.Clean(root) && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules")
		switch {
		case err != nil:
			return input.Unreadable(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case entry.IsDir():
			return nil
		case hidden || !isCandidate(path):
			s.layers[observed].Skipped.Files++
			return nil
		}
		err = s.readFile(path)
		recognised, isUnusable := errors.AsType[unusableError](err)
		if _, isForeign := errors.AsType[foreignError](err); !isUnusable && !isForeign {
			return err
		}
		s.layers[observed].Skipped.Files++
		if recognised.why != "" {
			s.layers[observed].Coverage = append(s.layers[observed].Coverage, facts.Coverage{Kind: facts.KindFiles, Name: path, Gap: err.Error()})
			if firstUnusable == nil {
				firstUnusable = err
			}
		}
		return nil
	})
	switch {
	case err != nil || s.recognised > before:
		return err
	case firstUnusable != nil:
		return firstUnusable
	}
	return hint.With(fmt.Errorf("the folder %s has no file that irsactl reads", root), readable)
}

// isCandidate leaves out documents, source code and backups, whose examples and
// old versions are not facts, and anything that is not a plain file.
func isCandidate(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (HasDataExtension(path) || filepath.Ext(path) == "")
}

// HasDataExtension reports whether a name ends as saved output usually does.
func HasDataExtension(path string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml", ".txt", ".out", ".tfplan", ".tfstate"}, strings.ToLower(filepath.Ext(path)))
}
