package gitops

import (
	"cmp"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/helmvalues"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
)

const notInInput = "are not in the input; add them with -f"

// HoldsValues knows the ConfigMaps and Secrets from which a HelmRelease may take values.
// Helm's own records, which fill a dump of Secrets, are not among them.
func HoldsValues(doc document.Object) bool {
	kind := doc.Members["kind"].Text()
	return (kind == facts.ConfigMapKind || kind == facts.SecretKind) && doc.Members["apiVersion"].Text() == "v1" &&
		!strings.HasPrefix(doc.Members["type"].Text(), "helm.sh/")
}

// store is a ConfigMap or a Secret.
type store struct {
	doc       document.Object
	namespace string
}

type stores struct {
	byName map[facts.Ref][]store
	// used has, for each object that a release reads, the keys that it reads.
	used map[*byte][]string
}

func (r Reader) indexStores(docs []document.Object) *stores {
	s := &stores{byName: map[facts.Ref][]store{}, used: map[*byte][]string{}}
	for _, doc := range docs {
		if HoldsValues(doc) {
			key := r.keyOf(doc)
			ref := facts.Ref{Kind: doc.Members["kind"].Text(), Name: key.Name}
			s.byName[ref] = append(s.byName[ref], store{doc, key.Namespace})
		}
	}
	return s
}

// identityOf tells documents apart by their memory, since those that kustomize generates can share a file and a line.
func identityOf(doc document.Object) *byte { return &doc.Members["kind"].Raw[0] }

// isUsed reports whether releases read every entry that names an identity.
func (s *stores) isUsed(doc document.Object) bool {
	for key, value := range doc.Members["data"].Members() {
		if mention.Binding(value.Raw) && !slices.Contains(s.used[identityOf(doc)], key) {
			return false
		}
	}
	return true
}

func storeName(reference document.Value) string {
	return reference.Get("kind").Text() + " " + reference.Get("name").Text()
}

// valuesText is values that stand as text in a document.
type valuesText struct {
	text     string
	at       document.Value
	isSecret bool
	fill     func(document.Value) document.Value
}

// entry returns what a reference of valuesFrom names, or why it cannot.
func (s *stores) entry(reference document.Value, d *declaration) (valuesText, string) {
	candidates := s.nearest(facts.Ref{Kind: reference.Get("kind").Text(), Name: reference.Get("name").Text()}, d)
	if len(candidates) == 0 {
		return valuesText{}, notInInput
	}
	key := cmp.Or(reference.Get("valuesKey").Text(), defaultValues)
	found, why := candidates[0].entry(key)
	for _, other := range candidates[1:] {
		if rival, _ := other.entry(key); rival.text != found.text {
			return valuesText{}, "differ from file to file; give only one of them"
		}
	}
	for _, candidate := range candidates {
		s.used[identityOf(candidate.doc)] = append(s.used[identityOf(candidate.doc)], key)
	}
	found.fill = func(v document.Value) document.Value { return fill(candidates[0].doc, d.vars, v) }
	return found, why
}

// nearest returns those in the release's namespace, and of them the ones in its file or its folder, if there are any.
func (s *stores) nearest(ref facts.Ref, d *declaration) []store {
	var all, inFolder, inFile []store
	for _, candidate := range s.byName[ref] {
		if candidate.namespace != d.key.Namespace && candidate.namespace != "" && d.key.Namespace != "" {
			continue
		}
		all = append(all, candidate)
		switch file := candidate.doc.Start.File; {
		case file == d.doc.Start.File:
			inFile = append(inFile, candidate)
		case filepath.Dir(file) == filepath.Dir(d.doc.Start.File):
			inFolder = append(inFolder, candidate)
		}
	}
	switch {
	case len(inFile) > 0:
		return inFile
	case len(inFolder) > 0:
		return inFolder
	}
	return all
}

func (s store) entry(key string) (valuesText, string) {
	plain, data := s.doc.Members["stringData"].Get(key), s.doc.Members["data"].Get(key)
	found := valuesText{text: data.Text(), at: data, isSecret: s.doc.Members["kind"].Text() == facts.SecretKind}
	switch {
	case s.doc.Members["sops"].Present():
		return valuesText{}, "are encrypted; give them decrypted"
	case plain.Present():
		found.text, found.at = plain.Text(), plain
	case !data.Present():
		return valuesText{}, "lack the key " + key
	case found.isSecret:
		decoded, err := base64.StdEncoding.DecodeString(found.text)
		if err != nil {
			return valuesText{}, "are not base64"
		}
		found.text = string(decoded)
	}
	return found, ""
}

// textValues fills the placeholders after parsing, so that no value can change the structure.
func (d *declaration) textValues(name string, values valuesText) []helmvalues.Layer {
	documents, err := document.Embedded(values.text)
	if err != nil {
		// The parser's message may quote the text.
		const why = "are not a YAML map"
		if mention.Identity([]byte(values.text)) {
			d.leaveUnread("values in "+name+" "+why, values.at)
		}
		return []helmvalues.Layer{d.absent(name, why, values.at)}
	}
	var layers []helmvalues.Layer
	for _, doc := range documents {
		layer := helmvalues.Document(values.fill(doc), values.at.Origin())
		if values.isSecret {
			layer = layer.Secret()
		}
		layers = append(layers, layer)
	}
	return layers
}
