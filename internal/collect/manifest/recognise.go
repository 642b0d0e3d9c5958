package manifest

import (
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
)

// maxParts is for the maps of one Kubernetes object, which the API server caps at 3 MiB.
const maxParts = 100_000

// Keys are the sets of keys, in lower case, that mark a file as meant for this format.
var Keys = [][]string{{"apiversion", "kind"}, {"apiversion", "items"}, {"apiversion", "metadata"}, {"kind", "metadata", "name"}}

// Kustomize's files, which are not manifests until they are built.
var (
	Kustomization = document.Cause{
		What: "kustomization", Is: "is a kustomization, not a manifest",
		Remedy: "build it first: kubectl kustomize FOLDER | irsactl doctor -f -",
	}
	patch = document.Cause{
		What: "patch", Is: "has a workload with no containers",
		Remedy: "it may be cut off, or be a Kustomize patch; build those first: kubectl kustomize FOLDER | irsactl doctor -f -",
	}
)

// Recognises knows a Kubernetes object even if it lacks one of its usual members, so that Read can say which.
func Recognises(doc document.Object) bool {
	hasKind, hasVersion, hasMetadata := doc.Has("kind"), doc.Has("apiVersion"), doc.Has("metadata")
	isObject := hasMetadata && (hasKind || hasVersion || doc.ListKind != "")
	isBare := hasVersion && (hasKind || doc.HadItems)
	return isObject || isBare || isKustomization(doc)
}

func isKustomization(doc document.Object) bool {
	return strings.HasPrefix(doc.Members["apiVersion"].Text(), "kustomize.config.k8s.io/")
}
