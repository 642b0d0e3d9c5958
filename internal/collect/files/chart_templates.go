package files

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
)

// isChartPart reports whether a folder is one that only Helm can read.
func isChartPart(folder string) bool {
	if !slices.Contains([]string{"templates", "crds", "charts"}, filepath.Base(folder)) {
		return false
	}
	_, err := os.Stat(filepath.Join(filepath.Dir(folder), "Chart.yaml"))
	return err == nil
}

// noteChartPart counts the files in such a folder, and looks in them for signs of an identity.
func (f *folderReading) noteChartPart(folder string) error {
	chart := filepath.Dir(folder)
	if f.chartTemplates == nil {
		f.chartTemplates = map[string]bool{}
	}
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return nil
		}
		if info, statErr := os.Stat(path); err == nil && (statErr != nil || !info.Mode().IsRegular()) {
			f.skipFile()
			return nil //nolint:nilerr // A dangling link is no template.
		}
		if err = cmp.Or(err, f.takeSample(path)); err != nil {
			f.cannotOpen(path, err)
			return nil
		}
		f.skipFile()
		f.firstUnusable = cmp.Or(f.firstUnusable, document.Unusable(document.Value{File: path}, document.Template))
		// A definition names the fields of an identity, and configures none.
		text, isDefinition := f.sample.Bytes(), filepath.Base(filepath.Dir(path)) == "crds"
		f.chartTemplates[chart] = f.chartTemplates[chart] || !isDefinition && (mention.Identity(text) || mention.ServiceAccount(text))
		f.hasChart = f.hasChart || f.chartTemplates[chart]
		return nil
	})
}

// noteChartTemplates names the charts that were not rendered: those that bear on an identity, or else all.
func (s *Set) noteChartTemplates() {
	rendered := map[string]bool{}
	for _, documents := range s.rendered {
		for _, doc := range documents {
			name, _, _ := strings.Cut(doc.Template, "/")
			rendered[name] = true
		}
	}
	folders := slices.DeleteFunc(slices.Sorted(maps.Keys(s.chartTemplates)), func(folder string) bool {
		chart, _ := readChart(folder)
		return rendered[chart.Name]
	})
	anyBears := slices.ContainsFunc(folders, func(folder string) bool { return s.chartTemplates[folder] })
	for _, folder := range folders {
		if s.chartTemplates[folder] == anyBears {
			s.leaveUnread(folder, facts.Unread{What: "chart templates", Why: document.Template.Remedy, NamesIdentity: anyBears, Listed: true})
		}
	}
}
