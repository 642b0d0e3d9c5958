package tffunc

import (
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/irsactl/irsactl/internal/facts"
)

func try() function.Function {
	return newFunction(nil, &function.Parameter{Type: customdecode.ExpressionClosureType}, func(args []cty.Value) (cty.Value, error) {
		for _, arg := range args {
			if value, fails := attempt(arg); !fails {
				return value, nil
			}
		}
		return cty.NilVal, errors.New("no expression succeeded")
	})
}

func can() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		value, fails := attempt(args[0])
		if !fails && !value.IsKnown() {
			return cty.UnknownVal(cty.Bool), nil
		}
		return cty.BoolVal(!fails), nil
	}, customdecode.ExpressionClosureType)
}

// attempt evaluates an argument. Its value is unknown if apply may yet decide whether it fails.
func attempt(arg cty.Value) (value cty.Value, fails bool) {
	closure := customdecode.ExpressionClosureFromVal(arg)
	value, problems := closure.Value()
	switch {
	case problems.HasErrors():
		return cty.DynamicVal, !slices.ContainsFunc(problems, mayPassLater) && !mayFindKeyLater(closure)
	case onlySelects(closure.Expression), value.IsWhollyKnown() && !anyText(facts.HasAfterApply, value):
		return value, false
	}
	return cty.DynamicVal, false
}

// mayPassLater reports whether a failure is a gap in the evaluation's scope, not in the user's data.
func mayPassLater(problem *hcl.Diagnostic) bool {
	return problem.Summary == "Unknown variable" || problem.Summary == "Call to unknown function"
}

// mayFindKeyLater reports whether a look-up stops at a map whose keys are not settled.
func mayFindKeyLater(closure *customdecode.ExpressionClosure) bool {
	root, isSyntax := closure.Expression.(hclsyntax.Expression)
	if !isSyntax {
		return false
	}
	found, scope := false, closure.EvalContext
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			start, _ := e.Traversal[:1].TraverseAbs(scope)
			found = found || stopsAtUnsettledKeys(start, e.Traversal[1:])
		case *hclsyntax.RelativeTraversalExpr:
			start, _ := e.Source.Value(scope)
			found = found || stopsAtUnsettledKeys(start, e.Traversal)
		case *hclsyntax.IndexExpr:
			start, _ := e.Collection.Value(scope)
			key, _ := e.Key.Value(scope)
			found = found || stopsAtUnsettledKeys(start, hcl.Traversal{hcl.TraverseIndex{Key: key}})
		}
		return nil
	})
	return found
}

func stopsAtUnsettledKeys(value cty.Value, steps hcl.Traversal) bool {
	for _, step := range steps {
		next, problems := step.TraversalStep(value)
		if problems.HasErrors() {
			return mayHaveKey(value, keyOf(step))
		}
		value = next
	}
	return false
}

func keyOf(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		key, _ := textOf(step.Key)
		return key
	}
	return ""
}

// onlySelects reports whether an expression picks a part of a value and computes nothing. If what
// it picks is known, it cannot fail later, whatever is unknown further in.
func onlySelects(expression hcl.Expression) bool {
	switch e := expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return true
	case *hclsyntax.RelativeTraversalExpr:
		return onlySelects(e.Source)
	case *hclsyntax.IndexExpr:
		return onlySelects(e.Collection)
	case *hclsyntax.ParenthesesExpr:
		return onlySelects(e.Expression)
	}
	return false
}
