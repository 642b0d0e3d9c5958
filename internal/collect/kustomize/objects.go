package kustomize

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/kustomize/api/resmap"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// object is one that was built.
type object struct {
	kind, namespace, name string
	// source is as it was written, and built has each field on the line that it has there.
	source, built document.Value
	sourceName    string
}

func (b *build) objectsOf(built resmap.ResMap) ([]*object, error) {
	var objects []*object
	sources := b.root.loader.sources
	for _, r := range built.Resources() {
		o := &object{kind: r.GetKind(), namespace: r.GetNamespace(), name: r.GetName()}
		o.source = document.Value{File: b.root.source.File, Line: b.root.source.Line}
		if i, err := strconv.Atoi(r.GetAnnotations()[sourceAnnotation]); err == nil && i >= 0 && i < len(sources) {
			o.source = sources[i]
		}
		if err := cmp.Or(r.PipeE(kyaml.ClearAnnotation(sourceAnnotation)), kyaml.ClearEmptyAnnotations(&r.RNode)); err != nil {
			return nil, err
		}
		text, err := r.MarshalJSON()
		if err != nil {
			return nil, err
		}
		o.built, o.sourceName = document.Value{Raw: text, File: o.source.File, Line: o.source.Line}, o.source.Get("metadata", "name").Text()
		// No finding is in a definition, which may have megabytes.
		if o.kind != "CustomResourceDefinition" {
			w := lineWriter{line: o.source.Line}
			w.write(o.built, o.source)
			o.built.Raw = w.text
		}
		objects = append(objects, o)
	}
	return objects, nil
}

// document returns an object for the formats. A ServiceAccount's origin is its role annotation, so that is traced at once.
func (b *build) document(o *object) document.Object {
	doc := o.built.Object()
	if o.kind != facts.ServiceAccountKind {
		return doc
	}
	path := []string{"metadata", "annotations", facts.RoleAnnotation}
	role := o.built.Get(path...)
	if !role.Present() || role.Text() == o.source.Get(path...).Text() {
		return doc
	}
	if at, found := b.setterOf(o, field{key: facts.RoleAnnotation, value: role}); found {
		// JSON has line breaks only between its tokens.
		at.Raw = bytes.ReplaceAll(doc.Members["metadata"].Raw, []byte{'\n'}, nil)
		doc.Members["metadata"] = at
	}
	return doc
}

// pair is a member or an element of a built value, with the one that it was made from, if there is one.
type pair struct {
	key           string
	built, source document.Value
}

func pairsOf(built, source document.Value) []pair {
	var pairs []pair
	members, items := source.Members(), source.Items()
	// A patch may move the elements of a list, which it knows by name.
	named := map[string]document.Value{}
	for _, item := range items {
		if name := item.Members()["name"].Text(); name != "" {
			named[name] = item
		}
	}
	built.Children(func(key string, child document.Value) {
		from := members[key]
		if len(named) > 0 {
			from = named[child.Members()["name"].Text()]
		} else if len(pairs) < len(items) {
			from = items[len(pairs)]
		}
		pairs = append(pairs, pair{key, child, from})
	})
	return pairs
}

func isCollection(v document.Value) bool { return v.Is('{') || v.Is('[') }

// lineWriter writes JSON with the line breaks of its source. What was added stands where its parent starts.
type lineWriter struct {
	text []byte
	line int
}

func (w *lineWriter) write(built, source document.Value) {
	for ; w.line < source.Line; w.line++ {
		w.text = append(w.text, '\n')
	}
	if !isCollection(built) || !isCollection(source) {
		w.text = append(w.text, built.Raw...)
		return
	}
	pairs, end := pairsOf(built, source), byte(']')
	if built.Is('{') {
		end = '}'
		slices.SortStableFunc(pairs, func(a, b pair) int { return a.source.Line - b.source.Line })
	}
	w.text = append(w.text, built.Raw[0])
	for i, p := range pairs {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		if built.Is('{') {
			w.text, _ = jsontext.AppendQuote(w.text, p.key)
			w.text = append(w.text, ':')
		}
		w.write(p.built, p.source)
	}
	w.text = append(w.text, end)
}
