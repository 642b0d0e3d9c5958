package terraform

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// json returns the value of a Kubernetes object's field, with AfterApply for each unknown part.
func (b block) json(field string) jsontext.Value {
	switch {
	// Labels only select, and are not worth losing the object for.
	case b.isUnknown() && field == "labels":
		return jsontext.Value("null")
	case b.isUnknown():
		return document.Quoted(facts.AfterApply).Raw
	case b.values.Is('{'):
		fields := jsonFields{}
		for name, member := range b.members() {
			fields[name] = member.json(name)
		}
		return fields.json()
	case b.values.Is('['):
		var items []jsontext.Value
		for _, item := range b.items() {
			items = append(items, item.json(""))
		}
		return jsonList(items)
	case !b.values.Present():
		return jsontext.Value("null")
	}
	return b.values.Raw
}

type jsonFields map[string]jsontext.Value

func (f jsonFields) json() jsontext.Value {
	text := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(f)) {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, document.Quoted(name).Raw...), ':'), f[name]...)
	}
	return append(text, '}')
}

func jsonList(items []jsontext.Value) jsontext.Value {
	text := []byte{'['}
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, item...)
	}
	return append(text, ']')
}

func isEmpty(v document.Value) bool {
	return !v.Present() || slices.Contains([]string{`""`, "[]", "{}"}, string(v.Raw))
}
