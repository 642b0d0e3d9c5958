package kustomize

import (
	"errors"
	"strings"

	"github.com/irsactl/irsactl/internal/input"
)

// whyNotBuilt words an error of the library, whose own text quotes files, patches and secrets.
func whyNotBuilt(err error) string {
	for _, cause := range []struct{ sign, why string }{
		{"already registered id", "it has the same object twice"},
		{"ID conflict", "it has the same object twice"},
		{"no matches for Id", "a patch matches no object"},
		{"no resource matches strategic merge patch", "a patch matches no object"},
		{"nothing selected by", "a replacement's source matches no object"},
		{"cannot merge or replace", "a generator has nothing to merge with"},
		{"expected kind", "a Component belongs under components, and a Kustomization under resources"},
		{"missing metadata.name", "an object has no name"},
		{"missing kind", "an object has no kind"},
		{"missing Resource metadata", "a document is not a Kubernetes object"},
		{"already defined", "a map has the same key twice"},
		{"operation does not apply", "a JSON patch names a path that is not there"},
	} {
		if strings.Contains(err.Error(), cause.sign) {
			return cause.why
		}
	}
	return "`kustomize build` says why"
}

var unknownField = input.Pattern(`unknown field "([A-Za-z]{1,40})"`)

func whyInvalid(err error) string {
	if match := unknownField().FindStringSubmatch(err.Error()); match != nil {
		return "kustomize has no field " + match[1]
	}
	return "a field has a value of the wrong type"
}

// recoverInto is deferred around the library, which panics on some objects that are malformed.
func recoverInto(err *error) {
	if recover() != nil {
		*err = errors.New("the kustomize library panicked")
	}
}
