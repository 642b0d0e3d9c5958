package kustomize

import (
	"fmt"
	"strconv"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/irsactl/irsactl/internal/collect/document"
)

// sourceAnnotation follows an object through the build. With this prefix, it outlasts a JSON patch that replaces all annotations.
const sourceAnnotation = "internal.config.kubernetes.io/irsactl-source"

// addSource returns the value of sourceAnnotation that leads back to a place.
func (l *loader) addSource(source document.Value) string {
	l.sources = append(l.sources, source)
	return strconv.Itoa(len(l.sources) - 1)
}

func (k *kustomization) addResource(name string, at document.Value) {
	found, ok := k.find("resource", name, at)
	if !ok {
		k.hasRemote = k.hasRemote || remote().MatchString(name)
		return
	}
	if isFolder(found) {
		k.safe.Resources = append(k.safe.Resources, k.include(found, at)...)
		return
	}
	f := k.readYAML(found, at)
	if f == nil {
		return
	}
	k.grow(0, len(f.documents))
	if f.resourceName == "" && k.objects <= maxObjects {
		marked, err := k.loader.markSources(f)
		if err != nil {
			k.fail(f.shown+": "+whyNotBuilt(err), at)
			return
		}
		f.resourceName = k.loader.keep(marked)
	}
	k.safe.Resources, k.resourceFiles = append(k.safe.Resources, f.resourceName), append(k.resourceFiles, f)
}

// markSources returns the objects of a file, each with its sourceAnnotation.
func (l *loader) markSources(f *file) (marked []byte, err error) {
	defer recoverInto(&err)
	type identity struct{ kind, namespace, name string }
	written := map[identity]document.Value{}
	for _, doc := range f.documents {
		members := doc.Members()
		metadata := members["metadata"].Members()
		written[identity{members["kind"].Text(), metadata["namespace"].Text(), metadata["name"].Text()}] = doc
	}
	nodes, err := resource.NewFactory(nil).RNodesFromBytes(f.text)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		source, found := written[identity{node.GetKind(), node.GetNamespace(), node.GetName()}]
		if !found {
			source = document.Value{File: f.shown, Line: 1}
		}
		if err := node.PipeE(kyaml.SetAnnotation(sourceAnnotation, l.addSource(source))); err != nil {
			return nil, err
		}
		text, err := node.String()
		if err != nil {
			return nil, err
		}
		marked = fmt.Appendf(marked, "---\n%s", text)
	}
	return marked, nil
}
