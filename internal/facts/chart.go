package facts

import (
	"cmp"
	"strings"
)

// ReleaseKind is the Kind of the workload that stands for the pods of a Helm release.
const ReleaseKind = "Release"

// Chart says how a ServiceAccount follows from a Helm release's values.
type Chart struct {
	Name    string `json:"name"`
	Release string `json:"release"`
	// NameAssumed marks a ServiceAccount whose name the values do not give.
	NameAssumed bool `json:"nameAssumed,omitzero"`
	// Doubt says why the chart may make something else than the values say.
	Doubt string `json:"doubt,omitempty"`
}

// MayName reports whether a chart that follows Helm's conventions could give a ServiceAccount this name.
func (c Chart) MayName(name string) bool {
	return strings.Contains(name, c.Release) || strings.Contains(name, c.Name)
}

// FromValues reports whether the ServiceAccount is only inferred from a chart's values.
func (a *ServiceAccount) FromValues() bool { return a != nil && a.Chart != Chart{} }

const unnamedStart = "(named by release "

// Unnamed stands for the name of a ServiceAccount that a chart chooses. part tells apart those of one release.
func Unnamed(release, part string) string {
	return unnamedStart + strings.TrimSpace(release+" "+part) + ")"
}

// IsUnnamed reports whether text holds a name from Unnamed.
func IsUnnamed(text string) bool { return strings.Contains(text, unnamedStart) }

// ReleaseOf returns the Helm release that an object's labels name, or "".
func ReleaseOf(labels map[string]string) string {
	return cmp.Or(labels["app.kubernetes.io/instance"], labels["release"])
}

// The places of a Stray that only a chart's values have.
const (
	// StrayNested is a key whose dots have split it into maps.
	StrayNested = "nested keys"
	// StrayUnused is an annotation for a ServiceAccount that the chart is told not to create.
	StrayUnused = "unused annotation"
)
