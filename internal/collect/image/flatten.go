package image

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/sdk"
)

// flatten returns the packages of the files that no higher layer hides. The lowest layer comes first.
func flatten(layers []*layer) ([]facts.Package, error) {
	var packages []facts.Package
	for i, l := range layers {
		for _, name := range slices.Sorted(maps.Keys(l.files)) {
			if slices.ContainsFunc(layers[i+1:], func(above *layer) bool { return above.covers(name) }) {
				continue
			}
			if err := l.files[name].err; err != nil {
				return nil, err
			}
			packages = append(packages, l.files[name].packages...)
		}
		if len(packages) > MaxPackages {
			return nil, pastLimit(MaxPackages, "packages")
		}
	}
	return tidy(packages), nil
}

// An image's author chooses these strings, and they end up in reports and scripts.
var (
	nameShape    = input.Pattern(`^[A-Za-z@][\w./:-]{0,99}$`)
	versionShape = input.Pattern(`^v?\d[\w.+-]{0,63}$`)
	notInPath    = input.Pattern(`[^\w./@+-]`)
)

const maxShownPath = 200

// tidy sorts packages, holds them to their shapes, and drops those that add nothing.
func tidy(packages []facts.Package) []facts.Package {
	packages = slices.DeleteFunc(packages, func(p facts.Package) bool { return !nameShape().MatchString(p.Name) })
	for i := range packages {
		p := &packages[i]
		if !versionShape().MatchString(p.Version) {
			p.Version = ""
		}
		if p.Path = notInPath().ReplaceAllString(p.Path, "_"); len(p.Path) > maxShownPath {
			p.Path = "..." + p.Path[len(p.Path)-maxShownPath+3:]
		}
	}
	slices.SortFunc(packages, func(a, b facts.Package) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Name, b.Name), strings.Compare(b.Version, a.Version))
	})
	var kept []facts.Package
	// One sibling shows that modules are visible, and a bundle has hundreds.
	siblings := map[[2]string]bool{}
	for i, p := range packages {
		if i > 0 {
			if last := packages[i-1]; last.Name == p.Name && last.Path == p.Path && (p.Version == "" || p.Version == last.Version) {
				continue
			}
		}
		if family := sdk.SiblingOf(p.Name); family != "" {
			if siblings[[2]string{family, p.Path}] {
				continue
			}
			siblings[[2]string{family, p.Path}] = true
		}
		kept = append(kept, p)
	}
	return kept
}
