package tfeval

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/facts"
)

func (r *run) call(e *hclsyntax.FunctionCallExpr, s *scope) (term, error) {
	name := strings.TrimPrefix(e.Name, "core::")
	switch {
	case (name == "try" || name == "can") && e.ExpandFinal:
		return r.cannotEvaluate(e.Range()), nil
	case name == "try":
		return r.try(e.Args, s)
	case name == "can":
		result, err := r.try(e.Args, s)
		if value, isPlain := result.(plain); err == nil && isPlain && !value.IsKnown() {
			return unknownTerm, nil
		}
		return plain{cty.BoolVal(err == nil)}, nil
	}
	arguments := make([]term, len(e.Args))
	for i, argument := range e.Args {
		var err error
		if arguments[i], err = r.walk(argument, s); err != nil {
			return nil, err
		}
	}
	if result := r.withoutWalking(name, arguments); result != nil && !e.ExpandFinal {
		return result, nil
	}
	if r.Source.Files == nil && (name == "file" || name == "templatefile") {
		return plain{r.unknown(place(e.Range()) + " reads a file, which the binary plan does not hold; add the folder with -f")}, nil
	}
	values := make([]cty.Value, len(arguments))
	for i, argument := range arguments {
		values[i] = uniform(argument.whole(r))
	}
	return r.apply(func(operands []hclsyntax.Expression) hclsyntax.Expression {
		call := *e
		call.Args = operands
		return &call
	}, values...)
}

// withoutWalking answers the calls that need not go through all of an argument, or returns nil.
func (r *run) withoutWalking(name string, arguments []term) term {
	switch {
	case (name == "lookup" || name == "element") && len(arguments) >= 2:
		if found, err := r.index(arguments[0], arguments[1].whole(r)); err == nil {
			return found
		}
	case len(arguments) != 1:
	case name == "sensitive":
		return plain{arguments[0].whole(r).Mark(sensitive)}
	case name == "nonsensitive":
		value, _ := arguments[0].whole(r).Unmark()
		return plain{value}
	case name == "length":
		if instances, isGroup := arguments[0].(*group); isGroup {
			return plain{cty.NumberIntVal(int64(len(instances.keys)))}
		}
	}
	return nil
}

// try returns the first expression that does not fail. It is unknown if that one may yet fail at apply.
func (r *run) try(expressions []hclsyntax.Expression, s *scope) (term, error) {
	for _, e := range expressions {
		result, err := r.walk(e, s)
		switch {
		case err != nil:
			continue
		case !isReference(e) && holds(result.whole(r), facts.HasAfterApply):
			return unknownTerm, nil
		}
		return result, nil
	}
	return nil, errFails
}

// isReference reports whether an expression only picks a part of a value. Whatever is unknown within that cannot fail.
func isReference(e hclsyntax.Expression) bool {
	switch e := e.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return true
	case *hclsyntax.RelativeTraversalExpr:
		return isReference(e.Source)
	case *hclsyntax.IndexExpr:
		return isReference(e.Collection)
	}
	return false
}
