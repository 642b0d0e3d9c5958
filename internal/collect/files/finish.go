package files

import (
	"bytes"
	"os"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
)

// waitingDocument is one that its format reads once all files are in.
type waitingDocument struct {
	format string
	doc    document.Object
}

// finish reads the documents that waited, and then settles what they may have spoken for.
func (s *Set) finish() error {
	for _, format := range formats(s.options) {
		if err := s.finishFormat(format); err != nil {
			return err
		}
	}
	for _, folder := range s.folders {
		if err := folder.finish(); err != nil {
			return err
		}
	}
	for _, named := range s.namedAside {
		if len(s.waiting) == 0 {
			return document.Unusable(document.Value{File: named.path}, named.cause)
		}
		s.leaveUnread(named.path, facts.Unread{What: named.cause.What, Why: named.cause.Remedy, NamesIdentity: true})
	}
	s.noteChartTemplates()
	s.dropSpokenFor()
	s.waiting, s.consulted, s.folders = nil, nil, nil
	return nil
}

func (s *Set) finishFormat(format Format) error {
	var docs []document.Object
	for _, waiting := range s.waiting {
		if waiting.format == format.Name {
			docs = append(docs, waiting.doc)
		}
	}
	if len(docs) == 0 {
		return nil
	}
	for _, consulted := range s.consulted {
		if consulted.format == format.Name {
			docs = append(docs, consulted.doc)
		}
	}
	sources, err := format.Finish(docs, s.given)
	for _, source := range sources {
		s.input.Add(source)
	}
	return err
}

// dropSpokenFor forgets the files for which another speaks, as a plan does for its source.
func (s *Set) dropSpokenFor() {
	notes := s.notes()
	before := len(notes.Unread)
	notes.Unread = slices.DeleteFunc(notes.Unread, func(u facts.Unread) bool {
		return !u.Unreadable && s.given.IsUsed(u.Origin.File) ||
			slices.ContainsFunc(s.spokenFor[u.What], func(folder string) bool { return given.IsWithin(u.Origin.File, folder) })
	})
	notes.Skipped.Files += before - len(notes.Unread)
}

// asideFile is a file that only another document makes readable.
type asideFile struct {
	path  string
	cause document.Cause
}

// setNamedAside keeps a file that was given by name, and that is an error if no document comes for it.
func (s *Set) setNamedAside(path string, cause document.Cause) {
	s.given.Aside[cause] = append(s.given.Aside[cause], path)
	s.namedAside = append(s.namedAside, asideFile{path, cause})
}

func isZip(file *os.File) bool {
	head := make([]byte, 4)
	n, _ := file.ReadAt(head, 0)
	return tfsource.IsZip(head[:n])
}

// mayBeTemplate reports whether text has the marks of a template that Terraform fills in.
func mayBeTemplate(text []byte) bool {
	return (bytes.Contains(text, []byte("${")) || bytes.Contains(text, []byte("%{"))) && !bytes.Contains(text, []byte(`"format_version"`))
}
