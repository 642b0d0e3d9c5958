package tflocate

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// scope is where an expression stands.
type scope struct {
	in *instance
	// block is the resource or call around it, and key that of its instance, if that is known.
	block *hclsyntax.Block
	key   string
	bound *binding
}

// binding is a name that a `for`, a dynamic block or a template has for a part of an expression.
type binding struct {
	name  string
	to    hclsyntax.Expression
	scope scope
	step  string
	outer *binding
}

func (s scope) with(name string, to hclsyntax.Expression, where scope, step string) scope {
	s.bound = &binding{name, to, where, step, s.bound}
	return s
}

// index returns the step that a key in brackets takes.
func (s scope) index(key hclsyntax.Expression) string {
	if text, isConstant := constant(key); isConstant {
		return text
	}
	if reference, ok := key.(*hclsyntax.ScopeTraversalExpr); ok {
		if steps := stepsOf(reference.Traversal); slices.Equal(steps, []string{"each", "key"}) || slices.Equal(steps, []string{"count", "index"}) {
			return cmp.Or(s.key, anyElement)
		}
	}
	return anyElement
}

// reference follows a path that starts with a name in scope.
func (w *walker) reference(at Place, s scope, path []string, t trail) {
	for b := s.bound; b != nil; b = b.outer {
		switch {
		case b.name == path[0]:
			w.walk(b.to, b.scope, prepend(b.step, path[1:]), t)
			return
		case len(path) > 1 && b.name == path[0]+"."+path[1]:
			w.walk(b.to, b.scope, prepend(b.step, path[2:]), t)
			return
		}
	}
	if len(path) < 2 {
		w.add(s, at, "", t)
		return
	}
	switch root, name, path := path[0], path[1], path[2:]; root {
	case "local":
		if local := s.in.Locals[name]; local != nil {
			w.walk(local.Expr, scope{in: s.in}, path, t)
		}
	case "var":
		w.variable(at, s, name, path, t)
	case "each":
		w.each(s, name, path, t)
	case "module":
		w.add(s, at, "", t)
		w.output(s.in, name, path, t)
	case "data":
		w.add(s, at, "", t)
		if len(path) > 0 {
			w.resource(s.in, "data."+name+"."+path[0], path[1:], t)
		}
	default:
		w.add(s, at, "", t)
		w.resource(s.in, root+"."+name, path, t)
	}
}

func (w *walker) variable(at Place, s scope, name string, path []string, t trail) {
	call := s.in.call
	if call.block == nil {
		// A flag or the environment may give the value, and then this is the nearest place.
		w.add(s, at, "", t)
		if values := w.read(fileKey{"terraform.tfvars", variablesFile}); values != nil {
			w.walk(values, scope{in: s.in}, prepend(name, path), t)
		}
	} else if argument := call.block.Body.Attributes[name]; argument != nil {
		w.walk(argument.Expr, call, path, t.under(name))
		return
	}
	if declared := s.in.Variables[name]; declared != nil && declared.Body.Attributes["default"] != nil {
		w.walk(declared.Body.Attributes["default"].Expr, scope{in: s.in}, path, t)
	}
}

func (w *walker) each(s scope, part string, path []string, t trail) {
	if s.block == nil || s.block.Body.Attributes["for_each"] == nil {
		return
	}
	step := cmp.Or(s.key, anyElement)
	if part == "key" {
		step = anyKey
	}
	w.walk(s.block.Body.Attributes["for_each"].Expr, scope{in: s.in}, prepend(step, path), t)
}

// instanceKey takes the key off the path into a block that has several instances.
func instanceKey(block *hclsyntax.Block, path []string) (string, []string) {
	if len(path) < 2 || block.Body.Attributes["count"] == nil && block.Body.Attributes["for_each"] == nil {
		return "", path
	}
	return path[0], path[1:]
}

func (w *walker) output(parent *instance, call string, path []string, t trail) {
	if parent.Calls[call] == nil {
		return
	}
	key, path := instanceKey(parent.Calls[call], path)
	child := w.enter(parent, Step{call, key})
	if child != nil && len(path) > 0 && child.Outputs[path[0]] != nil {
		if value := child.Outputs[path[0]].Body.Attributes["value"]; value != nil {
			w.walk(value.Expr, scope{in: child}, path[1:], t)
		}
	}
}

// resource follows an attribute of another resource, as far as its block gives it.
func (w *walker) resource(in *instance, name string, path []string, t trail) {
	block := in.Resources[name]
	if block == nil {
		return
	}
	key, path := instanceKey(block, path)
	switch s := (scope{in: in, block: block, key: key}); {
	case block.Labels[0] == "aws_iam_policy_document":
		w.body(block.Body, s, nil, t)
	case len(path) > 0:
		w.body(block.Body, s, path, t)
	}
}
