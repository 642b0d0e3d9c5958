// Package manifest reads Kubernetes objects: manifests, and what kubectl and Helm print.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/custom"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/kinds"
)

// Reader reads Kubernetes objects.
type Reader struct {
	// Namespace is that of objects which name none. It may be empty.
	Namespace string
	// Override, if set, is the namespace of every embedded object, whatever it names.
	Override string
}

// kubeObject is a Kubernetes object of a kind that is read.
type kubeObject struct {
	document.Object
	kind    kinds.Kind
	meta    metav1.ObjectMeta
	applied bool
	into    *facts.Snapshot
}

// ownKinds are those that this package converts itself, and does not leave to package custom.
var ownKinds = slices.DeleteFunc(slices.Clone(kinds.All), func(k kinds.Kind) bool { return custom.Reads(k.APIVersion(k.Versions[0]), k.Name) })

// Read reads a document that Recognises knows.
func (r Reader) Read(doc document.Object) (merge.Source, error) {
	found := []merge.Facts{{Layer: merge.Observed}}
	err := r.read(doc, &found[0])
	return merge.Source{Facts: found}, err
}

func (r Reader) read(doc document.Object, into *merge.Facts) error {
	name := cmp.Or(doc.GetIgnoringCase("kind").Text(), strings.TrimSuffix(doc.ListKind, "List"))
	switch {
	case isKustomization(doc):
		return document.Unusable(document.Value{File: doc.Start.File}, Kustomization)
	case name == "":
		return hint.With(doc.Start.Fault("the object has no kind"), "kubectl writes a List's kind last, so the file may be cut off")
	case doc.HadItems || strings.HasSuffix(name, "List"):
		return nil
	}
	if err := checkSeparated(doc); err != nil {
		return err
	}
	apiVersion := doc.Members["apiVersion"].Text()
	group, _ := kinds.SplitAPIVersion(apiVersion)
	if custom.IsWitness(apiVersion, name) {
		into.Objects.Evidence = custom.ReadWitness(name, doc.Whole().Raw, doc.Start.Origin(), r.Namespace)
		if len(into.Objects.Evidence) == 0 {
			into.Objects.Skipped.Objects++
		}
		return nil
	}
	if kind, isPolicy := kinds.FindPolicy(group, name); isPolicy {
		return r.readCustom(doc, kind, into)
	}
	if custom.Reads(apiVersion, name) {
		kind, _ := kinds.Find(group, name)
		return r.readCustom(doc, kind, into)
	}
	// A built-in kind is known under an old group too, such as extensions. Volcano's Job is something else.
	hasCustomGroup := strings.Contains(group, ".")
	for _, kind := range ownKinds {
		if kind.Name == name && (kind.Group == group || !hasCustomGroup) {
			return r.readBuiltIn(doc, kind, into)
		}
	}
	if meant := misspeltKind(group, name); meant != "" {
		return doc.GetIgnoringCase("kind").Fault(fmt.Sprintf("the kind %q must be spelt %q", name, meant))
	}
	into.Objects.Skipped.Objects++
	if unread, bears := r.unread(doc, name); bears {
		into.Objects.Unread = append(into.Objects.Unread, unread)
	}
	return nil
}

func (r Reader) readBuiltIn(doc document.Object, kind kinds.Kind, into *merge.Facts) error {
	if err := checkSize(doc, kind); err != nil {
		return err
	}
	var meta metadata
	if err := document.Decode(doc.Members["metadata"], "metadata", &meta); err != nil {
		return err
	}
	meta.Namespace = cmp.Or(meta.Namespace, r.Namespace)
	o := kubeObject{Object: doc, kind: kind, meta: meta.typed(), into: &into.Objects}
	o.applied = meta.UID != "" || meta.ResourceVersion != "" || !meta.Created.IsZero() || doc.Members["status"].Get("phase").Present()
	if !o.applied {
		into.Layer = merge.Proposed
		if err := o.checkManifest(); err != nil {
			return err
		}
	}
	if o.meta.Name == "" {
		return doc.Start.Fault("the " + kind.Name + " has no metadata.name")
	}
	return o.read()
}

func checkSize(doc document.Object, kind kinds.Kind) error {
	spec := doc.Members["spec"].Raw
	if bytes.Count(spec, []byte{'{'})+bytes.Count(spec, []byte("null")) > maxParts {
		return doc.Start.Fault(fmt.Sprintf("the %s has more than the limit of %d parts", kind.Name, maxParts))
	}
	return nil
}

// misspeltKind returns the kind that this one is a typo for, or "".
func misspeltKind(group, name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if strings.Contains(group, ".") {
		// An operator's kinds can be near namesakes, as KafkaConnect and KafkaConnector are.
		for i := range kinds.All {
			if kind := &kinds.All[i]; kind.Group == group && strings.EqualFold(kind.Name, strings.TrimRight(name, ".,;")) {
				return kind.Name
			}
		}
		return ""
	}
	for _, kind := range ownKinds {
		if levenshtein.ComputeDistance(name, strings.ToLower(kind.Name)) <= len(kind.Name)/5 {
			return kind.Name
		}
	}
	return ""
}

// unread describes an object by the signs of an identity in it. It returns false if there are none.
func (r Reader) unread(doc document.Object, kind string) (facts.Unread, bool) {
	meta := doc.Members["metadata"].Members()
	ref := convert.RefOf(doc.Members["apiVersion"].Text(), kind, cmp.Or(meta["name"].Text(), meta["generateName"].Text()))
	unread, bears := mention.Object(ref, cmp.Or(meta["namespace"].Text(), r.Namespace), doc.Whole().Raw)
	unread.Applied = meta["uid"].Present() || meta["resourceVersion"].Present()
	unread.Origin = doc.Start.Origin()
	return unread, bears
}
