package terraform

import (
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
)

// Finish reads the documents that IsShown knows, each with the source that the files have for it.
func Finish(docs []document.Object, files *given.Files) ([]merge.Source, error) {
	finder, err := tfsource.NewFinder(files, docs)
	if err != nil {
		return nil, err
	}
	var sources []merge.Source
	for _, doc := range docs {
		tree, unused, err := finder.Find(doc)
		if err != nil {
			return nil, err
		}
		source, err := readWithSource(doc, tree)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source, merge.SourceOf(merge.Proposed, &facts.Snapshot{Unread: unused}))
	}
	return sources, nil
}
