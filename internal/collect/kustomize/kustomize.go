// Package kustomize builds the leaf kustomizations of a repository, with no network and no other program.
package kustomize

import (
	"bytes"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/facts"
)

// Leaf is a kustomization that no other includes, built.
type Leaf struct {
	Folder  string
	Objects []document.Object
	Unread  []facts.Unread
	Locate  facts.Locator
}

// Result has the leaves, in the order of their paths.
type Result struct {
	Leaves []Leaf
	used   map[string]bool
}

// Uses reports whether a kustomization takes a file, which is then not to be read alone.
func (r Result) Uses(path string) bool { return r.used[given.Resolve(path)] }

// IsKustomization reports whether kustomize knows a file by this name.
func IsKustomization(fileName string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(fileName))
}

// Build builds those of the kustomizations that no other includes.
func Build(kustomizationPaths []string, files *given.Files) (Result, error) {
	result := Result{used: map[string]bool{}}
	memory := filesys.MakeFsInMemory()
	included := map[string]bool{}
	for _, path := range kustomizationPaths {
		var k types.Kustomization
		text, err := files.ReadText(path, document.MaxYAMLObject)
		if err != nil {
			return result, err
		}
		_ = k.Unmarshal(text)
		k.FixKustomization()
		folder := filepath.Dir(given.Resolve(path))
		included[folder] = included[folder] || k.Kind == types.ComponentKind
		for _, name := range slices.Concat(k.Resources, k.Components) {
			included[filepath.Join(folder, name)] = true
		}
		names, _ := files.List(folder)
		for _, name := range names {
			name = filepath.Join(folder, name)
			if text, err := files.ReadText(name, document.MaxYAMLObject); err == nil && !bytes.Contains(text, []byte("://")) && !bytes.Contains(text, []byte("github.com")) && !bytes.Contains(text, []byte("git@")) {
				result.used[name] = true
				_ = memory.WriteFile(name, text)
			}
		}
	}
	for _, path := range kustomizationPaths {
		folder := filepath.Dir(given.Resolve(path))
		if included[folder] {
			continue
		}
		leaf := Leaf{Folder: filepath.Dir(path), Locate: func(at facts.Origin, _ facts.Clue) facts.Origin { return at }}
		if built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(memory, folder); err != nil {
			leaf.Unread = []facts.Unread{{What: "kustomization", Why: "it does not build", AffectsAny: true, Origin: facts.Origin{File: path}}}
		} else {
			for _, resource := range built.Resources() {
				text, _ := resource.MarshalJSON()
				leaf.Objects = append(leaf.Objects, document.Value{Raw: text, File: path, Line: 1}.Object())
			}
		}
		result.Leaves = append(result.Leaves, leaf)
	}
	return result, nil
}
