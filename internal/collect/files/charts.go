package files

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/irsactl/irsactl/internal/collect/given"
)

// The limits of the search for charts.
const (
	maxChartDepth   = 6
	maxChartFolders = 5000
	maxChartFile    = 1 << 20
)

// chartFinder finds a template's file. Helm names a chart by its name, which need not be its folder's.
type chartFinder struct {
	search sync.Once
	charts []chart
}

// chart is a folder and its Chart.yaml.
type chart struct {
	dir          string
	Name         string `yaml:"name"`
	Dependencies []struct {
		Name       string `yaml:"name"`
		Alias      string `yaml:"alias"`
		Repository string `yaml:"repository"`
	} `yaml:"dependencies"`
}

// fileOf returns "" unless exactly one chart, below the working folder or a given one, has the template.
func (f *chartFinder) fileOf(template string, folders []string) string {
	f.search.Do(func() { f.charts = findCharts(folders) })
	name, inside, _ := strings.Cut(template, "/")
	if !filepath.IsLocal(inside) {
		return ""
	}
	var found []string
	for _, c := range f.charts {
		if c.Name != name {
			continue
		}
		if file := c.fileOf(inside); file != "" {
			found = append(found, file)
		}
	}
	if len(found) != 1 {
		return ""
	}
	if relative, err := filepath.Rel(given.Resolve("."), found[0]); err == nil {
		return relative
	}
	return found[0]
}

func (c chart) fileOf(template string) string {
	if below, inSubchart := strings.CutPrefix(template, "charts/"); inSubchart {
		name, inside, _ := strings.Cut(below, "/")
		if subchart, found := c.subchart(name); found {
			return subchart.fileOf(inside)
		}
		return ""
	}
	file := filepath.Join(c.dir, template)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return file
}

// subchart finds one that is a folder. A packed one has no file to edit.
func (c chart) subchart(name string) (chart, bool) {
	for _, dependency := range c.Dependencies {
		if cmp.Or(dependency.Alias, dependency.Name) != name {
			continue
		}
		if dir, isFolder := strings.CutPrefix(dependency.Repository, "file://"); isFolder && !filepath.IsAbs(dir) {
			return readChart(filepath.Join(c.dir, dir))
		}
		name = dependency.Name
		break
	}
	for _, dir := range subfolders(filepath.Join(c.dir, "charts")) {
		if subchart, isChart := readChart(dir); isChart && subchart.Name == name {
			return subchart, true
		}
	}
	return chart{}, false
}

func readChart(dir string) (chart, bool) {
	file := filepath.Join(dir, "Chart.yaml")
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxChartFile {
		return chart{}, false
	}
	c := chart{dir: dir}
	text, err := os.ReadFile(file)
	return c, err == nil && yaml.Unmarshal(text, &c) == nil
}

// findCharts looks at the nearest folders first, and not inside a chart.
func findCharts(folders []string) []chart {
	level := append([]string{given.Resolve(".")}, folders...)
	var charts []chart
	seen := map[string]bool{}
	for range maxChartDepth + 1 {
		var next []string
		for _, dir := range level {
			if seen[dir] || len(seen) == maxChartFolders {
				continue
			}
			seen[dir] = true
			if c, isChart := readChart(dir); isChart {
				charts = append(charts, c)
			} else {
				next = append(next, subfolders(dir)...)
			}
		}
		level = next
	}
	return charts
}

// subfolders leaves out links, hidden folders, and those of other people's code.
func subfolders(dir string) []string {
	// A folder that cannot be read has no chart to name.
	entries, _ := os.ReadDir(dir)
	var dirs []string
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && !strings.HasPrefix(name, ".") && !slices.Contains([]string{"node_modules", "vendor"}, name) {
			dirs = append(dirs, filepath.Join(dir, name))
		}
	}
	return dirs
}
