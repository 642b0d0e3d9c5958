package tflocate

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

func stepsOf(traversal hcl.Traversal) []string {
	var steps []string
	for _, traverser := range traversal {
		switch step := traverser.(type) {
		case hcl.TraverseRoot:
			steps = append(steps, step.Name)
		case hcl.TraverseAttr:
			steps = append(steps, step.Name)
		case hcl.TraverseIndex:
			key, _ := textOf(step.Key)
			steps = append(steps, key)
		}
	}
	return steps
}

// constant returns the text of a plain literal, or of a bare key.
func constant(expression hclsyntax.Expression) (string, bool) {
	switch e := expression.(type) {
	case *hclsyntax.ObjectConsKeyExpr:
		if word := hcl.ExprAsKeyword(e.Wrapped); word != "" && !e.ForceNonLiteral {
			return word, true
		}
		return constant(e.Wrapped)
	case *hclsyntax.LiteralValueExpr:
		return textOf(e.Val)
	case *hclsyntax.TemplateExpr:
		if len(e.Parts) == 1 {
			return constant(e.Parts[0])
		}
	}
	return "", false
}

func textOf(value cty.Value) (string, bool) {
	text, err := convert.Convert(value, cty.String)
	if err != nil || text.IsNull() || !text.IsKnown() {
		return "", false
	}
	return text.AsString(), true
}

// literalParts returns the text that an expression spells out itself.
func literalParts(expression hclsyntax.Expression) string {
	var parts []hclsyntax.Expression
	switch e := expression.(type) {
	case *hclsyntax.TemplateExpr:
		parts = e.Parts
	case *hclsyntax.FunctionCallExpr:
		parts = e.Args
	case *hclsyntax.ParenthesesExpr:
		return literalParts(e.Expression)
	}
	var text strings.Builder
	for _, part := range parts {
		literal, _ := constant(part)
		text.WriteString(literal)
	}
	return text.String()
}
