package tffunc

import (
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/irsactl/irsactl/internal/facts"
)

// Guard rewrites a body or an expression in place, so that its operators, templates, key look-ups
// and calls follow this package's rules, with either set of stand-ins. Ranges and references stay
// as they are. A second call changes nothing.
func Guard(node hclsyntax.Node) {
	_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			if e.Name = strings.TrimPrefix(e.Name, "core::"); !isImplemented(e.Name) {
				e.Name = notImplemented
			}
		case *hclsyntax.BinaryOpExpr:
			guardOperator(e)
		case *hclsyntax.UnaryOpExpr:
			filter(&e.Val, settledOnly)
		case *hclsyntax.ConditionalExpr:
			filter(&e.Condition, settledOnly)
		case *hclsyntax.IndexExpr:
			filter(&e.Key, certainKeyOf(e))
		case *hclsyntax.ForExpr:
			filter(&e.KeyExpr, wholeOnly)
		case *hclsyntax.TemplateExpr:
			for i, part := range e.Parts {
				if !IsDirective(part) {
					filter(&e.Parts[i], interpolated)
				}
			}
		}
		return nil
	})
}

type valueFilter func(cty.Value, *hcl.EvalContext) cty.Value

// filtered is an expression whose value passes through a filter. A walk sees it as parentheses.
type filtered struct {
	*hclsyntax.ParenthesesExpr
	through valueFilter
}

func (f *filtered) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, problems := f.Expression.Value(scope)
	if problems.HasErrors() {
		return value, problems
	}
	value, marks := value.Unmark()
	return f.through(value, scope).WithMarks(marks), problems
}

func filter(expression *hclsyntax.Expression, through valueFilter) {
	switch inner := (*expression).(type) {
	case nil, *filtered, *hclsyntax.LiteralValueExpr:
	default:
		*expression = &filtered{&hclsyntax.ParenthesesExpr{Expression: inner, SrcRange: inner.Range()}, through}
	}
}

// IsDirective reports whether a part of a template is an `if` or a `for`. One that is unknown may
// write any lines, so it leaves the whole text unknown.
func IsDirective(part hclsyntax.Expression) bool {
	switch e := part.(type) {
	case *hclsyntax.TemplateJoinExpr:
		return true
	case *hclsyntax.ConditionalExpr:
		return e.SrcRange.Start.Byte < e.Condition.Range().Start.Byte
	}
	return false
}

func interpolated(value cty.Value, _ *hcl.EvalContext) cty.Value {
	if text, _ := textOf(value); len(text) > maxText {
		return cty.UnknownVal(cty.String)
	}
	return orAfterApply(value)
}

func settledOnly(value cty.Value, _ *hcl.EvalContext) cty.Value {
	if text, _ := textOf(value); isUnsettled(text) {
		return cty.DynamicVal
	}
	return value
}

func wholeOnly(value cty.Value, _ *hcl.EvalContext) cty.Value {
	if text, _ := textOf(value); facts.HasAfterApply(text) {
		return cty.DynamicVal
	}
	return value
}

func certainKeyOf(e *hclsyntax.IndexExpr) valueFilter {
	return func(value cty.Value, scope *hcl.EvalContext) cty.Value {
		key, _ := textOf(value)
		if !isUnsettled(key) {
			return value
		}
		collection, _ := e.Collection.Value(scope)
		if collection, _ = collection.Unmark(); hasKeys(collection) && !facts.HasAfterApply(key) {
			if _, isThere := member(collection, key); isThere || !mayHaveKey(collection, key) {
				return value
			}
		}
		return cty.DynamicVal
	}
}

func comparison(answer func(same cty.Value) cty.Value) func() *hclsyntax.Operation {
	return sync.OnceValue(func() *hclsyntax.Operation {
		operand := anything(cty.DynamicPseudoType)
		return &hclsyntax.Operation{Type: cty.Bool, Impl: newFunction([]function.Parameter{operand, operand}, nil,
			func(args []cty.Value) (cty.Value, error) { return answer(equal(args[0], args[1])), nil })}
	})
}

var (
	opEqual    = comparison(func(same cty.Value) cty.Value { return same })
	opNotEqual = comparison(cty.Value.Not)
)

func guardOperator(e *hclsyntax.BinaryOpExpr) {
	switch e.Op {
	case hclsyntax.OpEqual, opEqual():
		e.Op = opEqual()
	case hclsyntax.OpNotEqual, opNotEqual():
		e.Op = opNotEqual()
	default:
		filter(&e.LHS, settledOnly)
		filter(&e.RHS, settledOnly)
	}
}
