package terraform

import (
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/irsactl/irsactl/internal/collect/tfeval"
)

// call returns the block that calls a module instance.
func (t *plan) call(module string) *tfjson.ModuleCall {
	call, found := t.calls[module]
	if !found && module != "" {
		parent, name, _ := tfeval.SplitModule(module)
		if config := t.moduleConfig(parent); config != nil {
			call = config.ModuleCalls[name]
		}
		t.calls[module] = call
	}
	return call
}

func (t *plan) moduleConfig(module string) *tfjson.ConfigModule {
	if t.config == nil {
		return nil
	}
	if module == "" {
		return t.config.RootModule
	}
	if call := t.call(module); call != nil {
		return call.Module
	}
	return nil
}

func (t *plan) configOf(r *tfeval.Instance) *tfjson.ConfigResource {
	module := t.moduleConfig(r.Module)
	if module == nil {
		return nil
	}
	if t.configs[module] == nil {
		t.configs[module] = map[string]*tfjson.ConfigResource{}
		for _, config := range module.Resources {
			if config != nil {
				t.configs[module][config.Address] = config
			}
		}
	}
	return t.configs[module][r.Local]
}

func nestedBlocks(e *tfjson.Expression) []map[string]*tfjson.Expression {
	if e == nil || e.ExpressionData == nil {
		return nil
	}
	return e.NestedBlocks
}

// constant returns a constant string, or the only one of a constant list.
func constant(e *tfjson.Expression) string {
	if e == nil || e.ExpressionData == nil {
		return ""
	}
	only := e.ConstantValue
	if list, ok := only.([]any); ok && len(list) == 1 {
		only = list[0]
	}
	text, _ := only.(string)
	return text
}

// references returns what an expression refers to. The plan lists each reference
// and then every shorter form of it, and those are dropped.
func references(e *tfjson.Expression) []string {
	if e == nil || e.ExpressionData == nil {
		return nil
	}
	var full []string
	for i, reference := range e.References {
		if i == 0 || !strings.HasPrefix(e.References[i-1], reference+".") && !strings.HasPrefix(e.References[i-1], reference+"[") {
			full = append(full, reference)
		}
	}
	return full
}

// expression returns the references of an attribute, which may be in a block.
func (t *plan) expression(r *tfeval.Instance, path ...string) []string {
	config := t.configOf(r)
	if config == nil {
		return nil
	}
	e := config.Expressions[path[0]]
	for _, name := range path[1:] {
		if blocks := nestedBlocks(e); len(blocks) == 1 {
			e = blocks[0][name]
		}
	}
	return references(e)
}

func blockReferences(blocks *tfjson.Expression, attribute string) []string {
	var refs []string
	for _, block := range nestedBlocks(blocks) {
		refs = append(refs, references(block[attribute])...)
	}
	return refs
}
