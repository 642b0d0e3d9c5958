package gitops

import (
	"bytes"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/input"
)

// maxExpansion is the most text that one ApplicationSet may come to.
const maxExpansion = 16 << 20

var parameter = input.Pattern(`\{\{ *\.?([\w-]+) *\}\}`)

// expandList returns the Applications of an ApplicationSet that is not applied yet, and has only list generators
// and a template that only inserts their parameters. It returns none for any other.
func expandList(set document.Object) []document.Object {
	spec := set.Members["spec"].Members()
	if set.IsApplied() || spec["templatePatch"].Present() || !spec["template"].Get("spec").Is('{') {
		return nil
	}
	var applications []document.Object
	room := maxExpansion
	for _, generator := range spec["generators"].Items() {
		list := generator.Get("list").Members()
		if len(generator.Members()) != 1 || len(list) != 1 || !list["elements"].Present() {
			return nil
		}
		for _, element := range list["elements"].Items() {
			template := spec["template"]
			room -= len(template.Raw) + bytes.Count(template.Raw, []byte("{{"))*len(element.Raw)
			if room < 0 {
				return nil
			}
			template.Raw = insertParameters(template.Raw, element.Members())
			if bytes.Contains(template.Raw, []byte("{{")) {
				return nil
			}
			application := template.Object()
			application.Members["apiVersion"], application.Members["kind"] = set.Members["apiVersion"], document.Quoted(applicationKind)
			applications = append(applications, application)
		}
	}
	return applications
}

// insertParameters works on JSON, where both a parameter's place and its value are inside quotes.
func insertParameters(template []byte, parameters document.Members) []byte {
	return parameter().ReplaceAllFunc(template, func(place []byte) []byte {
		switch value := parameters[string(parameter().FindSubmatch(place)[1])]; {
		case value.Is('"'):
			return value.Raw[1 : len(value.Raw)-1]
		case value.Is('0'), value.Is('t'), value.Is('f'):
			return value.Raw
		}
		return place
	})
}
