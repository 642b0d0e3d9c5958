package tfeval

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// scope is where an expression stands: in a module, under names that blocks and `for` have bound.
type scope struct {
	module *module
	outer  *scope
	name   string
	bound  term
	// level counts the scopes around it.
	level int
	// item is set in place of name for the element of a splat.
	item *hclsyntax.AnonSymbolExpr
}

func (s *scope) with(name string, bound term) *scope {
	return &scope{module: s.module, outer: s, name: name, bound: bound, level: s.level + 1}
}

func repetition(block *hclsyntax.Block) *hclsyntax.Attribute {
	return cmp.Or(block.Body.Attributes["count"], block.Body.Attributes["for_each"])
}

func isCounted(block *hclsyntax.Block) bool { return block.Body.Attributes["count"] != nil }

// repeatedOver returns the value of a block's count or for_each.
func (r *run) repeatedOver(m *module, block *hclsyntax.Block) term {
	expression := repetition(block).Expr
	return m.values.once(r, reference{block.Type + " instances", strings.Join(block.Labels, ".")}, func() term {
		over := r.evaluate(expression, &scope{module: m})
		// A set is looked into by its elements, as a map is by its keys.
		if set, isPlain := over.(plain); isPlain && set.Type().IsSetType() {
			items, known := Items(set.Value)
			members := map[string]cty.Value{}
			for _, item := range items {
				name, ok := Text(item)
				members[name], known = item, known && ok
			}
			if !known {
				return unknownTerm
			}
			return plain{cty.ObjectVal(members)}
		}
		return over
	})
}

// instanceKeys returns the keys that a block's count or for_each gives.
func (r *run) instanceKeys(m *module, block *hclsyntax.Block) (keys []cty.Value, known bool) {
	over := r.repeatedOver(m, block)
	if isCounted(block) {
		text, _ := Text(over.whole(r))
		count, err := strconv.Atoi(text)
		if err != nil || count > maxSize {
			return nil, false
		}
		r.stepsLeft -= max(count, 0)
		for i := range count {
			keys = append(keys, cty.NumberIntVal(int64(i)))
		}
		return keys, true
	}
	entries, known := r.entries(over)
	for _, e := range entries {
		name, ok := Text(e.key)
		if !ok || r.isOpen(name) {
			return nil, false
		}
		keys = append(keys, cty.StringVal(name))
	}
	return keys, known
}

// instanceScope is the scope of the arguments of one instance of a block. Its key is as in `["a"]`.
func (r *run) instanceScope(m *module, block *hclsyntax.Block, suffix string) *scope {
	s := &scope{module: m}
	if suffix == "" {
		return s
	}
	key := parseKey(suffix)
	if isCounted(block) {
		return s.with("count", plain{cty.ObjectVal(map[string]cty.Value{"index": key})})
	}
	return s.with("each", each{m, block, key})
}

// each is an instance's `each`. Its value is worked out only if it is used.
type each struct {
	module *module
	block  *hclsyntax.Block
	key    cty.Value
}

func (e each) at(r *run, name cty.Value) (term, error) {
	if name.RawEquals(cty.StringVal("key")) {
		return plain{e.key}, nil
	}
	return e.entry(r).at(r, name)
}

func (e each) whole(r *run) cty.Value { return e.entry(r).whole(r) }

func (e each) entry(r *run) entry {
	if repetition(e.block) != nil {
		if value, err := r.index(r.repeatedOver(e.module, e.block), e.key); err == nil {
			return entry{e.key, value}
		}
	}
	return entry{e.key, unknownTerm}
}

// resolve returns what the first steps of a reference name, and the steps that are left.
func (r *run) resolve(traversal hcl.Traversal, s *scope) (term, hcl.Traversal) {
	root, m := traversal.RootName(), s.module
	for ; s != nil; s = s.outer {
		if s.name == root {
			r.outermostUsed = min(r.outermostUsed, s.level)
			return s.bound, traversal[1:]
		}
	}
	name := stepName(traversal, 1)
	if name == "" {
		return r.cannotEvaluate(traversal.SourceRange()), nil
	}
	switch root {
	case "local":
		return r.local(m, name), traversal[2:]
	case "var":
		return r.variable(m, name), traversal[2:]
	case "module":
		return r.called(m, name), traversal[2:]
	case "path":
		return plain{r.path(m, name)}, traversal[2:]
	case "terraform", "tofu":
		return plain{r.unknown("the plan does not say which workspace it is for")}, nil
	case "data":
		if label := stepName(traversal, 2); label != "" {
			return r.declared(m, "data."+name+"."+label), traversal[3:]
		}
	}
	return r.declared(m, root+"."+name), traversal[2:]
}

func (r *run) path(m *module, name string) cty.Value {
	switch name {
	case "module":
		return cty.StringVal(cmp.Or(m.source.Dir, "."))
	case "root":
		return cty.StringVal(".")
	}
	return r.unknown("the plan does not say what path." + name + " is")
}

func stepName(traversal hcl.Traversal, i int) string {
	if i >= len(traversal) {
		return ""
	}
	name, _ := Text(stepKey(traversal[i]))
	return name
}

func stepKey(step hcl.Traverser) cty.Value {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return cty.StringVal(step.Name)
	case hcl.TraverseIndex:
		return step.Key
	}
	return cty.DynamicVal
}

func (r *run) traverse(from term, steps hcl.Traversal) (term, error) {
	for _, step := range steps {
		var err error
		if from, err = r.index(from, stepKey(step)); err != nil {
			return nil, err
		}
	}
	return from, nil
}
