// Package gitops reads the Helm releases that a repository declares: those of Flux and
// Argo CD, and the values files of charts that neither installs.
package gitops

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/helmvalues"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/collect/placeholder"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

const (
	helmReleaseKind    = "HelmRelease"
	applicationKind    = "Application"
	applicationSetKind = "ApplicationSet"
)

// Reader reads releases.
type Reader struct {
	// Namespace is that of objects which name none. It may be empty.
	Namespace string
	Vars      placeholder.Vars
}

// Recognises knows the objects that declare releases, and the ConfigMaps that would be named as unread if no release took them.
func Recognises(doc document.Object) bool {
	kind := doc.Members["kind"].Text()
	if kind == facts.ConfigMapKind {
		return HoldsValues(doc) && bytes.Contains(doc.Members["data"].Raw, []byte(facts.RoleAnnotation))
	}
	if kind != helmReleaseKind && kind != applicationKind && kind != applicationSetKind {
		return false
	}
	group, _ := kinds.SplitAPIVersion(doc.Members["apiVersion"].Text())
	name := doc.Members["metadata"].Get("name").Text()
	if name == "" || strings.Contains(name, "{{") || !doc.Members["spec"].Is('{') || repeatsSpec(doc) {
		return false
	}
	if kind == helmReleaseKind {
		return group == "helm.toolkit.fluxcd.io"
	}
	return group == "argoproj.io" && (kind == applicationKind || len(expandList(doc)) > 0)
}

// repeatsSpec finds two objects that run into one, which the reader of manifests refuses.
func repeatsSpec(doc document.Object) bool {
	isSpec := func(m document.Member) bool { return m.Name == "spec" }
	return slices.ContainsFunc(doc.Order[slices.IndexFunc(doc.Order, isSpec)+1:], isSpec)
}

// declaration is an object that declares releases, and what they make.
type declaration struct {
	doc   document.Object
	vars  placeholder.Vars
	key   facts.Key
	found facts.Snapshot
	// destination is the cluster, or "" for the one that the object is in.
	destination string
}

// Finish reads the documents that Recognises knows, with those that HoldsValues does.
func (r Reader) Finish(docs []document.Object, files *given.Files) ([]merge.Source, error) {
	stores, repo := r.indexStores(docs), newRepository(files)
	var declarations []*declaration
	for _, doc := range docs {
		objects := []document.Object{doc}
		if doc.Members["kind"].Text() == applicationSetKind {
			objects = expandList(doc)
		}
		for _, object := range objects {
			switch object.Members["kind"].Text() {
			case helmReleaseKind:
				d := r.declare(object)
				d.readHelmRelease(stores, repo)
				declarations = append(declarations, d)
			case applicationKind:
				d := r.declare(object)
				d.readApplication(repo)
				declarations = append(declarations, d)
			}
		}
	}
	repo.markUsed()
	sources := sourcesOf(declarations)
	for _, doc := range docs {
		if !HoldsValues(doc) || !Recognises(doc) {
			continue
		}
		source, err := manifest.Reader{Namespace: r.Namespace}.Read(r.Vars.Manifest(doc))
		if err != nil {
			return nil, err
		}
		if stores.isUsed(doc) {
			source.Facts[0].Objects.Unread = nil
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func (r Reader) declare(doc document.Object) *declaration {
	return &declaration{doc: doc, vars: r.Vars, key: r.keyOf(doc)}
}

func (r Reader) keyOf(doc document.Object) facts.Key {
	meta := fill(doc, r.Vars, doc.Members["metadata"]).Members()
	return facts.Key{Namespace: cmp.Or(meta["namespace"].Text(), r.Namespace), Name: meta["name"].Text()}
}

// fill fills a part of a document, unless nothing will.
func fill(doc document.Object, vars placeholder.Vars, part document.Value) document.Value {
	if !placeholder.Fills(doc) {
		return part
	}
	return vars.Value(part)
}

func (d *declaration) fill(part document.Value) document.Value { return fill(d.doc, d.vars, part) }

// install adds what a release makes. The pods of one that shows no sign of AWS are left out.
func (d *declaration) install(release helmvalues.Release) {
	var made facts.Snapshot
	helmvalues.Read(release, &made)
	made.Workloads = slices.DeleteFunc(made.Workloads, func(w facts.Workload) bool {
		return w.Kind == facts.ReleaseKind && len(w.Strays) == 0 && !helmvalues.IsForAWS(release.Chart)
	})
	doubted := slices.IndexFunc(made.ServiceAccounts, func(a facts.ServiceAccount) bool { return a.Chart.Doubt != "" })
	switch isForAWS := helmvalues.IsForAWS(release.Chart); {
	case isForAWS && doubted >= 0 && !slices.ContainsFunc(made.ServiceAccounts, namesRole):
		d.leaveUnread(made.ServiceAccounts[doubted].Chart.Doubt, d.doc.Start)
	case !isForAWS && release.Doubt != "" && !mention.Identity(d.doc.Members["spec"].Raw):
		made.Unread = slices.DeleteFunc(made.Unread, func(u facts.Unread) bool { return u.Why == release.Doubt })
	}
	d.found.Add(&made)
}

func (d *declaration) leaveUnread(why string, at document.Value) {
	kind := d.doc.Members["kind"].Text()
	d.found.Unread = append(d.found.Unread, facts.Unread{
		What: kind, Why: why, Object: facts.Ref{Kind: kind, Name: d.key.Name}, Namespace: d.key.Namespace,
		Applied: d.doc.IsApplied(), NamesIdentity: true, Origin: at.Origin(),
	})
}

// noteOtherFields names an identity in any member but those that were read.
func (d *declaration) noteOtherFields(object document.Value, read ...string) {
	for _, member := range object.Object().Order {
		if !slices.Contains(read, member.Name) && mention.Identity(member.Raw) {
			d.leaveUnread("it names an AWS identity outside its Helm values; give the rendered manifests instead", member.Value)
			return
		}
	}
}

// absent stands for values that are not at hand. Only their name can show that they are about an identity.
func (d *declaration) absent(name, why string, at document.Value) helmvalues.Layer {
	why = "values in " + name + " " + why
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(name)), func(r rune) bool { return r < 'a' || r > 'z' })
	if slices.ContainsFunc(words, func(word string) bool { return word == "irsa" || word == "iam" }) {
		d.leaveUnread(why, at)
	}
	return helmvalues.Absent(why)
}
