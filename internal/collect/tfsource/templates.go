package tfsource

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// filePatterns returns the paths that a module gives to `file` and `templatefile`, with * for what is computed.
func (m *Module) filePatterns() []string {
	var patterns []string
	visit := func(node hclsyntax.Node) hcl.Diagnostics {
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		if isCall && (call.Name == "file" || call.Name == "templatefile") && len(call.Args) > 0 {
			if pattern := m.pathPattern(call.Args[0], true); m.isSpecific(pattern) {
				patterns = append(patterns, pattern)
			}
		}
		return nil
	}
	for _, local := range m.Locals {
		_ = hclsyntax.VisitAll(local, visit)
	}
	for _, blocks := range []map[string]*hclsyntax.Block{m.Resources, m.Calls, m.Outputs} {
		for _, block := range blocks {
			_ = hclsyntax.VisitAll(block, visit)
		}
	}
	return patterns
}

// isSpecific is false of a pattern such as *.yaml, which would take in the manifests beside the module too.
func (m *Module) isSpecific(pattern string) bool {
	rest := strings.TrimPrefix(path.Clean(pattern), m.Dir+"/")
	for _, extension := range []string{".yaml", ".yml", ".json"} {
		rest = strings.TrimSuffix(rest, extension)
	}
	return strings.Trim(rest, "*/.") != ""
}

func (m *Module) pathPattern(expression hclsyntax.Expression, followsLocals bool) string {
	switch e := expression.(type) {
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.String {
			return e.Val.AsString()
		}
	case *hclsyntax.TemplateWrapExpr:
		return m.pathPattern(e.Wrapped, followsLocals)
	case *hclsyntax.TemplateExpr:
		var pattern strings.Builder
		for _, part := range e.Parts {
			pattern.WriteString(m.pathPattern(part, followsLocals))
		}
		return pattern.String()
	case *hclsyntax.ScopeTraversalExpr:
		forms, _ := formsOf(e.Traversal)
		if len(forms) != 2 {
			break
		}
		switch name, isLocal := strings.CutPrefix(forms[1], "local."); {
		case forms[1] == "path.module":
			return m.Dir
		case forms[1] == "path.root", forms[1] == "path.cwd":
			return "."
		case isLocal && followsLocals && m.Locals[name] != nil:
			return m.pathPattern(m.Locals[name].Expr, false)
		}
	}
	return "*"
}
