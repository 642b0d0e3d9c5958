package declared

import (
	"bytes"
	"cmp"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

const (
	compositionGroup = "apiextensions.crossplane.io"
	settleIt         = "add the output of `crossplane render`, or run it on a snapshot"
)

type groupKind struct{ group, kind string }

// readAround reads Compositions and their claims, and hands every other document to the manifests' reader.
func (r Reader) readAround(docs []document.Object) ([]merge.Source, error) {
	binding := bindingKinds(docs)
	var sources []merge.Source
	var notes facts.Snapshot
	for _, doc := range docs {
		group, kind := groupAndKind(doc)
		switch {
		case group == compositionGroup && kind == "Composition" && makesBinding(doc):
			notes.Unread = append(notes.Unread, r.unread(doc, "the roles and associations in it are templates; "+settleIt))
		// Definitions and activation policies name kinds, and make nothing.
		case group == compositionGroup && kind != "EnvironmentConfig":
			notes.Skipped.Objects++
		case binding[groupKind{group, kind}]:
			notes.Unread = append(notes.Unread, r.unread(doc, "its Composition makes a role or an association; "+settleIt))
		case pairsAccountWithPolicy(doc):
			notes.Unread = append(notes.Unread, r.unread(doc, "it gives a service account an IAM policy, by way of a controller; for Crossplane, "+settleIt))
		default:
			source, err := r.Manifests.Read(doc)
			if err != nil {
				return nil, err
			}
			sources = append(sources, source)
		}
	}
	return append(sources, merge.SourceOf(merge.Observed, &notes)), nil
}

// bindingKinds are the composites, and their claims, whose Composition makes a binding.
func bindingKinds(docs []document.Object) map[groupKind]bool {
	binding := map[groupKind]bool{}
	for _, doc := range docs {
		if group, kind := groupAndKind(doc); group == compositionGroup && kind == "Composition" && makesBinding(doc) {
			composite := doc.Members["spec"].Get("compositeTypeRef")
			compositeGroup, _ := kinds.SplitAPIVersion(composite.Get("apiVersion").Text())
			binding[groupKind{compositeGroup, composite.Get("kind").Text()}] = true
		}
	}
	for _, doc := range docs {
		spec := doc.Members["spec"]
		if group, _ := groupAndKind(doc); group == compositionGroup && binding[groupKind{spec.Get("group").Text(), spec.Get("names", "kind").Text()}] {
			binding[groupKind{spec.Get("group").Text(), spec.Get("claimNames", "kind").Text()}] = true
		}
	}
	return binding
}

func makesBinding(composition document.Object) bool {
	spec := composition.Members["spec"].Raw
	return mention.Binding(spec) || bytes.Contains(spec, []byte(providerKind)) || bytes.Contains(spec, []byte("oidc-provider/"))
}

// pairsAccountWithPolicy knows a claim whose Composition is out of sight, as in a package.
func pairsAccountWithPolicy(doc document.Object) bool {
	group, kind := groupAndKind(doc)
	spec := doc.Members["spec"].Raw
	_, isKnown := kinds.Find(group, kind)
	hasPolicy := bytes.Contains(spec, []byte("2012-10-17")) || bytes.Contains(spec, []byte(":policy/"))
	return !isKnown && hasPolicy && bytes.Contains(spec, []byte("erviceAccount"))
}

func (r Reader) unread(doc document.Object, why string) facts.Unread {
	meta, kind := doc.Members["metadata"].Members(), doc.Members["kind"].Text()
	namespace := text(meta["namespace"])
	unread, _ := mention.JSON(cmp.Or(namespace, r.Manifests.Namespace), doc.Members["spec"].Raw)
	// A template's names are no ServiceAccount's.
	if kind == "Composition" {
		unread.ServiceAccounts = nil
	}
	unread.What, unread.Why, unread.NamesIdentity, unread.Origin = kind, why, true, doc.Start.Origin()
	unread.Object, unread.Namespace = convert.RefOf(doc.Members["apiVersion"].Text(), kind, text(meta["name"])), namespace
	return unread
}
