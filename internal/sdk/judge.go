package sdk

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
)

// Flaw is a package that cannot do what is asked of it.
type Flaw struct {
	Package facts.Package
	// Needs is the first version that would do; empty if only a module is missing.
	Needs         string
	MissingModule string
	// Certain is false if the image also has an SDK that would do, or might.
	Certain bool
	// WorksAtFirst marks an SDK that gets credentials until its first token expires.
	WorksAtFirst bool
}

// Judge compares each SDK with what a mechanism needs. One that cannot be told is in neither list.
func Judge(packages []facts.Package, mechanism assume.Mechanism) (flaws []Flaw, working []facts.Package) {
	undecided := false
	for _, p := range packages {
		l, found := libraryOf(p)
		if !found || l.boundOn != "" && hasPackage(packages, l.boundOn) {
			continue
		}
		// Version 1 of the CLI gets its credentials from the botocore beside it.
		if l.name == CLI && l.series == "1" &&
			slices.ContainsFunc(packages, func(o facts.Package) bool { return o.Name == Botocore && o.Path == p.Path }) {
			continue
		}
		minimum := l.minimum(mechanism)
		before, known := older(p.Version, minimum)
		flaw := Flaw{Package: p}
		if mechanism == assume.IRSA && lacksSTS(packages, p, l) {
			flaw.MissingModule = l.sts
		}
		if before {
			flaw.Needs = minimum
			beforeFirst, _ := older(p.Version, firstBotocore)
			flaw.WorksAtFirst = p.Name == Botocore && !beforeFirst
		}
		switch {
		case flaw.Needs != "" || flaw.MissingModule != "":
			flaws = append(flaws, flaw)
		case minimum == "" || !known || l.boundOn != "":
			undecided = true
		default:
			working = append(working, p)
		}
	}
	for i := range flaws {
		flaws[i].Certain = len(working) == 0 && !undecided
	}
	return flaws, working
}

func hasPackage(packages []facts.Package, name string) bool {
	return slices.ContainsFunc(packages, func(p facts.Package) bool { return p.Name == name })
}

// lacksSTS needs a sibling in sight, since repackaging can hide modules. STS
// anywhere in the image counts, since a class path can span folders.
func lacksSTS(packages []facts.Package, core facts.Package, l library) bool {
	if l.sts == "" || core.Path == "" || hasPackage(packages, l.sts) || hasPackage(packages, l.services+"bundle") {
		return false
	}
	return slices.ContainsFunc(packages, func(p facts.Package) bool {
		return p.Name != core.Name && p.Path == core.Path && strings.HasPrefix(p.Name, l.services)
	})
}

// StaleClients returns the Kubernetes clients that never refresh their API token.
func StaleClients(packages []facts.Package) []Flaw {
	var flaws []Flaw
	var fresh bool
	for _, p := range packages {
		minimum := refreshingClients[p.Name]
		if minimum == "" {
			continue
		}
		before, _ := older(p.Version, minimum)
		// Before it had modules, client-go counted up to v12, which is v0.15.0.
		if p.Name == "k8s.io/client-go" && strings.HasSuffix(p.Version, "+incompatible") {
			before = true
		}
		if before {
			flaws = append(flaws, Flaw{Package: p, Needs: minimum})
		}
		fresh = fresh || !before
	}
	for i := range flaws {
		flaws[i].Certain = !fresh
	}
	return flaws
}
