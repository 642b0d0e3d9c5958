// Package tfsource reads the source of Terraform modules, from a folder or from a binary plan.
// It evaluates nothing.
package tfsource

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Tree is the source from which a plan was made.
type Tree struct {
	// Modules are keyed by the names of the calls that lead to each, as in "eks.kms". The root's
	// key is empty. A module whose source is not at hand, or does not match the plan, is left out.
	Modules map[string]*Module
	// Missing says, by the same keys, why a module is left out, and which file would settle it.
	Missing map[string]string
	// Files has what `file` and `templatefile` may read, by paths from the root module's folder.
	// Such a path may start with "..". It is nil if no folder was given.
	Files FileReader
}

// FileReader reads a file as text, if it is inside the folders that were given.
type FileReader func(path string) (File, error)

// File is a text, and the name by which a report calls it.
type File struct {
	Name string
	Text []byte
}

// Module is the source of one module, whatever the number of its instances.
type Module struct {
	// Dir is path.module: its folder, from the root module's.
	Dir string
	// IsOwn is false for a module that Terraform downloaded, which its user does not edit.
	IsOwn  bool
	Locals map[string]*hclsyntax.Attribute
	// Variables, Outputs and Calls are keyed by name, Resources as in "data.aws_eks_cluster.this",
	// and Providers as in "aws" or "aws.west".
	Variables, Outputs, Calls, Resources, Providers map[string]*hclsyntax.Block
}

// Parse reads a module's files. The file names in its ranges are those that a report shows.
func Parse(dir string, files []File) (*Module, error) {
	module := &Module{
		Dir: dir, Locals: map[string]*hclsyntax.Attribute{}, Variables: map[string]*hclsyntax.Block{}, Outputs: map[string]*hclsyntax.Block{},
		Calls: map[string]*hclsyntax.Block{}, Resources: map[string]*hclsyntax.Block{}, Providers: map[string]*hclsyntax.Block{},
	}
	for _, file := range files {
		parsed, problems := hclsyntax.ParseConfig(file.Text, file.Name, hcl.InitialPos)
		if problems.HasErrors() {
			return nil, problems
		}
		if body, ok := parsed.Body.(*hclsyntax.Body); ok {
			for _, block := range body.Blocks {
				module.add(block)
			}
		}
	}
	return module, nil
}

func (m *Module) add(block *hclsyntax.Block) {
	switch labels := block.Labels; {
	case block.Type == "locals":
		maps.Copy(m.Locals, block.Body.Attributes)
	case block.Type == "variable" && len(labels) == 1:
		m.Variables[labels[0]] = block
	case block.Type == "output" && len(labels) == 1:
		m.Outputs[labels[0]] = block
	case block.Type == "module" && len(labels) == 1:
		m.Calls[labels[0]] = block
	case block.Type == "resource" && len(labels) == 2:
		m.Resources[labels[0]+"."+labels[1]] = block
	case block.Type == "data" && len(labels) == 2:
		m.Resources["data."+labels[0]+"."+labels[1]] = block
	case block.Type == "provider" && len(labels) == 1:
		m.Providers[labels[0]+aliasOf(block)] = block
	}
}

func aliasOf(provider *hclsyntax.Block) string {
	if alias := provider.Body.Attributes["alias"]; alias != nil {
		if value, problems := alias.Expr.Value(nil); !problems.HasErrors() && !value.IsNull() && value.Type() == cty.String {
			return "." + value.AsString()
		}
	}
	return ""
}
