package tfeval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/facts"
)

// keyName evaluates the key of a member of an object. It is facts.AfterApply if it is unknown.
func (r *run) keyName(e hclsyntax.Expression, s *scope) (name string, marks cty.ValueMarks, err error) {
	key, err := r.value(e, s)
	if err != nil {
		return "", nil, err
	}
	name, ok := Text(key)
	if !ok && key.IsKnown() {
		return "", nil, errFails
	}
	return name, key.Marks(), nil
}

func (r *run) object(e *hclsyntax.ObjectConsExpr, s *scope) (term, error) {
	members := make(map[string]cty.Value, len(e.Items))
	var marks []cty.ValueMarks
	for _, item := range e.Items {
		name, keyMarks, err := r.keyName(item.KeyExpr, s)
		if err != nil {
			return nil, err
		}
		// Two keys that are partly unknown may differ, though they read the same.
		if _, repeated := members[name]; name == facts.AfterApply || repeated && facts.HasAfterApply(name) {
			return unknownTerm, nil
		}
		if members[name], err = r.value(item.ValueExpr, s); err != nil {
			return nil, err
		}
		marks = append(marks, keyMarks)
	}
	return r.built(cty.ObjectVal(members).WithMarks(marks...), e.Range()), nil
}

// elements evaluates what a `for` goes through.
func (r *run) elements(e hclsyntax.Expression, s *scope) (entries []entry, known bool, err error) {
	collection, err := r.walk(e, s)
	if err != nil {
		return nil, false, err
	}
	entries, known = r.entries(collection)
	if !known && !holds(collection.whole(r), facts.HasAfterApply) {
		return nil, false, errFails
	}
	return entries, known, nil
}

func (r *run) comprehension(e *hclsyntax.ForExpr, outer *scope) (term, error) {
	entries, known, err := r.elements(e.CollExpr, outer)
	if !known {
		return unknownTerm, err
	}
	var items []cty.Value
	var marks []cty.ValueMarks
	groups := map[string][]cty.Value{}
	for _, element := range entries {
		s := outer.with(e.ValVar, element.value)
		if e.KeyVar != "" {
			s = s.with(e.KeyVar, plain{element.key})
		}
		if e.CondExpr != nil {
			wanted, conditionMarks, err := r.condition(e.CondExpr, s)
			if err != nil || !wanted.IsKnown() {
				return unknownTerm, err
			}
			if marks = append(marks, conditionMarks); wanted.False() {
				continue
			}
		}
		value, err := r.value(e.ValExpr, s)
		if err != nil || r.stepsLeft < 0 {
			return unknownTerm, err
		}
		if e.KeyExpr == nil {
			items = append(items, value)
			continue
		}
		name, keyMarks, err := r.keyName(e.KeyExpr, s)
		if err != nil || facts.HasAfterApply(name) {
			return unknownTerm, err
		}
		groups[name], marks = append(groups[name], value), append(marks, keyMarks)
	}
	if e.KeyExpr == nil {
		return r.built(cty.TupleVal(items).WithMarks(marks...), e.Range()), nil
	}
	members := make(map[string]cty.Value, len(groups))
	for name, values := range groups {
		switch {
		case e.Group:
			members[name] = cty.TupleVal(values)
		case len(values) > 1:
			return nil, errFails
		default:
			members[name] = values[0]
		}
	}
	return r.built(cty.ObjectVal(members).WithMarks(marks...), e.Range()), nil
}

func (r *run) splat(e *hclsyntax.SplatExpr, s *scope) (term, error) {
	source, err := r.walk(e.Source, s)
	if err != nil {
		return nil, err
	}
	// What is not a list is taken as a list of one, or of none if it is null.
	entries := []entry{{value: source}}
	switch source := source.(type) {
	case partOf:
		return unknownTerm, nil
	case *group:
		if source.counted {
			entries, _ = r.entries(source)
		}
	case plain:
		switch {
		case !source.IsKnown():
			return unknownTerm, nil
		case source.IsNull():
			entries = nil
		case isList(source.Value):
			entries, _ = r.entries(source)
		}
	}
	items := make([]cty.Value, len(entries))
	for i, element := range entries {
		inner := s.with("", element.value)
		inner.item = e.Item
		if items[i], err = r.value(e.Each, inner); err != nil {
			return nil, err
		}
	}
	return r.built(cty.TupleVal(items), e.Range()), nil
}
