// Package kinds is the table of the Kubernetes kinds that irsactl knows.
package kinds

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Category says what a kind is to irsactl.
type Category int

// The categories.
const (
	Other Category = iota
	BuiltInWorkload
	CustomWorkload
	// Resource makes a controller use a role, or says how it does.
	Resource
)

// Restart is how a workload's pods are replaced.
type Restart int

// The ways to restart.
const (
	NoRestart Restart = iota
	// RolloutRestart is `kubectl rollout restart`.
	RolloutRestart
	// ArgoRestart is `kubectl argo rollouts restart`.
	ArgoRestart
)

// Kind is one row of the table.
type Kind struct {
	// Group is the true API group, such as "apps".
	Group, Name, Plural string
	ShortNames          []string
	// Versions are those whose fields are known, the preferred one first.
	Versions      []string
	ClusterScoped bool
	Category      Category
	// Controller serves the kind. A custom workload that has one is a resource too.
	Controller facts.Controller
	Restart    Restart

	// Parts are the sorts of pod of a custom workload.
	Parts []Part
	// TemplateRef is the path of a reference to a workload whose template stands in for its own.
	TemplateRef string
	// FinishedAt is the path of a time that is set once no more pods will start.
	FinishedAt string
}

// Part says where a custom workload describes one sort of pod. A path starts at
// the object or, if it starts with a dot, at Block. After a colon comes one key
// that has dots in it.
type Part struct {
	Name string
	// Block, if given, must be there for the part to exist. With a final [] there
	// is a part for each item, named by the path NameField.
	Block, NameField string
	// Templates are pod templates, each laid over the one before.
	Templates []string
	// ServiceAccounts are fields that name one. The first that is set wins, also over a template.
	ServiceAccounts []string
	// Override marks a part that exists only if it names a ServiceAccount.
	Override bool

	// Where none is named, the ServiceAccount is "default", or is Generated, or is
	// left to what LeftTo names. The last two need the boolean at When, if that is given.
	Generated *Generated
	LeftTo    string
	When      string
}

// Generated is a ServiceAccount that an operator creates and names after its resource.
type Generated struct {
	Suffix string
	// Annotations is the path of those that it is given.
	Annotations string
}

// IsWorkload reports whether objects of the kind are pods or create them.
func (k Kind) IsWorkload() bool { return k.Category == BuiltInWorkload || k.Category == CustomWorkload }

// IsResource reports whether a controller gets AWS credentials for objects of the kind.
func (k Kind) IsResource() bool { return k.Controller != "" }

// IsBuiltIn reports whether Kubernetes serves the kind without a definition.
func (k Kind) IsBuiltIn() bool {
	return !strings.Contains(k.Group, ".") || k.Group == RBACGroup || k.Group == storageGroup || k.Group == admissionGroup ||
		k.Group == networkingGroup
}

// Ref names an object of the kind.
func (k Kind) Ref(name string) facts.Ref {
	if k.IsBuiltIn() {
		return facts.Ref{Kind: k.Name, Name: name}
	}
	return facts.Ref{Kind: k.Name, Name: name, Group: k.Group}
}

// Resource is the plural and the group, as RBAC and Coverage spell them.
func (k Kind) Resource() string { return strings.TrimSuffix(k.Plural+"."+k.Group, ".") }

// APIVersion is the apiVersion of an object of the given version.
func (k Kind) APIVersion(version string) string { return strings.TrimPrefix(k.Group+"/"+version, "/") }

// SplitAPIVersion returns the group, which is "" for the core one, and the version.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, grouped := strings.Cut(apiVersion, "/"); grouped {
		return group, version
	}
	return "", apiVersion
}

// Find returns the row of a kind in its true API group.
func Find(group, kind string) (Kind, bool) {
	for i := range All {
		if All[i].Name == kind && All[i].Group == group {
			return All[i], true
		}
	}
	return Kind{}, false
}

// Of returns the row of the object that ref names. An IAM role has none.
func Of(ref facts.Ref) (Kind, bool) {
	if ref.Group != "" {
		return Find(ref.Group, ref.Kind)
	}
	for i := range All {
		if All[i].Name == ref.Kind && All[i].IsBuiltIn() && ref.Kind != facts.RoleKind {
			return All[i], true
		}
	}
	return Kind{}, false
}
