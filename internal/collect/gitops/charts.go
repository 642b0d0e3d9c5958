package gitops

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/helmvalues"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// valuesDepth is how far below its chart a values file may be, as in env/prod/values.yaml.
const valuesDepth = 2

// IsChartValues knows a document of a chart's values that has the role annotation, or a try at it.
func IsChartValues(doc document.Object) bool {
	namesRole := slices.ContainsFunc(doc.Order, func(m document.Member) bool {
		text := bytes.ToLower(m.Raw)
		return bytes.Contains(text, []byte("amazonaws")) && bytes.Contains(text, []byte("role"))
	})
	return namesRole && chartOf(doc.Start.File) != ""
}

// chartOf returns the folder of the chart for which a file is values, or "". A subchart's values are its parent's to override.
func chartOf(file string) string {
	if extension := filepath.Ext(file); extension != ".yaml" && extension != ".yml" {
		return ""
	}
	folder, inside := filepath.Dir(file), filepath.Base(file)
	for range valuesDepth + 1 {
		if exists(filepath.Join(folder, chartFile)) {
			isSubchart := filepath.Base(filepath.Dir(folder)) == "charts" && exists(filepath.Join(folder, "..", "..", chartFile))
			if isSubchart || !strings.Contains(strings.ToLower(inside), "values") || strings.HasPrefix(filepath.ToSlash(inside), "templates/") {
				return ""
			}
			return folder
		}
		folder, inside = filepath.Join(folder, ".."), filepath.Join(filepath.Base(given.Resolve(folder)), inside)
	}
	return ""
}

// FinishCharts reads each values file that no release takes, as an environment of its own.
func (r Reader) FinishCharts(docs []document.Object, files *given.Files) ([]merge.Source, error) {
	var paths []string
	for _, doc := range docs {
		if path := filepath.Clean(doc.Start.File); !files.IsUsed(path) {
			paths = append(paths, deployedWith(path, files)...)
		}
	}
	slices.Sort(paths)
	repo := newRepository(files)
	var sources []merge.Source
	for _, path := range withoutLinks(slices.Compact(paths)) {
		d := r.readChartValues(path, repo)
		if d.bearsOnIdentity() {
			source := merge.SourceOf(merge.Proposed, &d.found)
			source.Environment = path
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// withoutLinks leaves out the links to others of the paths, such as a chart's ci folder has.
func withoutLinks(paths []string) []string {
	isLink := func(path string) bool {
		_, err := os.Readlink(path)
		return err == nil
	}
	isListed := map[string]bool{}
	for _, path := range paths {
		if !isLink(path) {
			isListed[given.Resolve(path)] = true
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return isLink(path) && isListed[given.Resolve(path)] })
}

// deployedWith returns the files with which a values file takes effect: for a chart's defaults
// the alternatives beside it, if it has any, and otherwise the file itself.
func deployedWith(path string, files *given.Files) []string {
	folder := chartOf(path)
	if path != filepath.Join(folder, defaultValues) {
		return []string{path}
	}
	names, _ := files.List(folder)
	var alternatives []string
	for _, name := range names {
		other := filepath.Join(folder, name)
		if other != path && strings.HasPrefix(name, "values") && chartOf(other) != "" && files.Has(other) {
			alternatives = append(alternatives, other)
		}
	}
	if len(alternatives) == 0 {
		return []string{path}
	}
	return alternatives
}

func (r Reader) readChartValues(path string, repo *repository) *declaration {
	folder, at := chartOf(path), document.Value{File: path}
	name := repo.chartName(folder)
	d := &declaration{doc: document.Object{Start: at}, vars: r.Vars}
	release := helmvalues.Release{Namespace: r.Namespace, Origin: facts.Origin{File: path}, ListsApps: true}
	// A file such as tempo-values-prod.yaml is for a chart that this one installs.
	if other, _, isForOther := strings.Cut(filepath.Base(path), "-values-"); isForOther && other != name {
		name = other
	} else if defaults := filepath.Join(folder, defaultValues); path != defaults {
		release.Layers = d.fileValues(repo, defaults, at, true)
	}
	release.Name, release.Chart, release.NameUnknown = name, name, true
	release.Layers = append(release.Layers, d.fileValues(repo, path, at, false)...)
	d.install(release)
	d.found.ServiceAccounts = slices.DeleteFunc(d.found.ServiceAccounts, func(account facts.ServiceAccount) bool {
		role, hasKey := account.Annotations[facts.RoleAnnotation]
		if !hasKey || role != "" {
			return false
		}
		d.found.Unread = append(d.found.Unread, facts.Unread{
			What: "Helm values", Why: "the role annotation is left empty for other values to set; give the release that installs the chart",
			NamesIdentity: true, Origin: account.Origin,
		})
		return true
	})
	return d
}
