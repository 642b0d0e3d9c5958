package files

import (
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/collect/placeholder"
)

// filling makes formats see manifests with their placeholders filled.
func filling(vars placeholder.Vars, formats []Format) []Format {
	for i, format := range formats {
		if format.FillsVars {
			continue
		}
		formats[i].Read = func(doc document.Object) (merge.Source, error) { return format.Read(vars.Manifest(doc)) }
		if format.Finish == nil {
			continue
		}
		formats[i].Finish = func(docs []document.Object, files *given.Files) ([]merge.Source, error) {
			filled := make([]document.Object, len(docs))
			for at, doc := range docs {
				filled[at] = vars.Manifest(doc)
			}
			return format.Finish(filled, files)
		}
	}
	return formats
}
