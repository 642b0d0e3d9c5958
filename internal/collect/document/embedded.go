package document

import "strings"

type gatherer struct{ objects []Object }

func (g *gatherer) Object(doc Object) error {
	g.objects = append(g.objects, doc)
	return nil
}

func (g *gatherer) Scalar(v Value) error {
	if !v.Present() {
		return nil
	}
	return v.Fault("the document is not a map")
}

// Embedded returns the documents of YAML or JSON that stands as text inside another document.
// Their lines count from the start of the text, and they name no file.
func Embedded(text string) ([]Value, error) {
	gatherers, err := ReadYAML(strings.NewReader(strings.TrimPrefix(text, "\ufeff")), "", func() *gatherer { return &gatherer{} })
	var documents []Value
	for _, g := range gatherers {
		for _, object := range g.objects {
			documents = append(documents, object.Whole())
		}
	}
	return documents, err
}

// Object returns a map as a document of its own.
func (v Value) Object() Object {
	doc := Object{Members: Members{}, Start: v}
	if v.Is('{') {
		v.Children(func(name string, child Value) {
			doc.Members[name] = child
			doc.Order = append(doc.Order, Member{name, child})
		})
	}
	return doc
}
