package tfeval

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

type mark string

const sensitive mark = "sensitive"

var null = cty.NullVal(cty.DynamicPseudoType)

func isList(v cty.Value) bool {
	return v.IsKnown() && !v.IsNull() && (v.Type().IsTupleType() || v.Type().IsListType() || v.Type().IsSetType())
}

func isMap(v cty.Value) bool {
	return v.IsKnown() && !v.IsNull() && (v.Type().IsObjectType() || v.Type().IsMapType())
}

// Text returns a string, a number or a boolean as text, whether or not it is sensitive.
// It is facts.AfterApply if the value is unknown. ok is false for that, and for any other value.
func Text(v cty.Value) (text string, ok bool) {
	v, _ = v.Unmark()
	if !v.IsKnown() {
		return facts.AfterApply, false
	}
	if v.IsNull() || !v.Type().IsPrimitiveType() {
		return "", false
	}
	converted, err := convert.Convert(v, cty.String)
	if err != nil {
		return "", false
	}
	return converted.AsString(), true
}

// ShownText is Text, with a mask for what is sensitive.
func ShownText(v cty.Value) string {
	text, ok := Text(v)
	if ok && v.IsMarked() {
		return secret.Mask
	}
	return text
}

// Items returns the elements of a list, each as sensitive as the list. ok is false if their number is unknown.
func Items(list cty.Value) (items []cty.Value, ok bool) {
	list, marks := list.Unmark()
	if !isList(list) {
		return nil, list.IsNull()
	}
	items = list.AsValueSlice()
	for i := range items {
		items[i] = items[i].WithMarks(marks)
	}
	return items, true
}

// Members returns those of an object or a map, each as sensitive as the whole.
func Members(object cty.Value) map[string]cty.Value {
	object, marks := object.Unmark()
	if !isMap(object) {
		return nil
	}
	members := object.AsValueMap()
	for name, member := range members {
		members[name] = member.WithMarks(marks)
	}
	return members
}

// Member returns one of an object's members, or null.
func Member(object cty.Value, name string) cty.Value {
	if !object.IsKnown() {
		return cty.DynamicVal
	}
	if member, found := element(object, cty.StringVal(name)); found {
		return member
	}
	return null
}

// element looks a known key up in a known collection, without walking it.
func element(collection, key cty.Value) (cty.Value, bool) {
	collection, marks := collection.Unmark()
	name, ok := Text(key)
	switch kind := collection.Type(); {
	case !ok || collection.IsNull():
	case kind.IsObjectType() && kind.HasAttribute(name):
		return collection.GetAttr(name).WithMarks(marks), true
	case kind.IsMapType() && collection.HasIndex(cty.StringVal(name)).True():
		return collection.Index(cty.StringVal(name)).WithMarks(marks), true
	case kind.IsListType() || kind.IsTupleType():
		if index, err := cty.ParseNumberVal(name); err == nil && collection.HasIndex(index).True() {
			return collection.Index(index).WithMarks(marks), true
		}
	}
	return cty.NilVal, false
}

// MapText changes each string in a value, and each key. Collections become tuples and objects.
func MapText(v cty.Value, change func(string) string) cty.Value {
	v, marks := v.Unmark()
	switch {
	case isList(v):
		items := v.AsValueSlice()
		for i := range items {
			items[i] = MapText(items[i], change)
		}
		v = cty.TupleVal(items)
	case isMap(v):
		members := map[string]cty.Value{}
		for name, member := range v.AsValueMap() {
			members[change(name)] = MapText(member, change)
		}
		v = cty.ObjectVal(members)
	case v.IsKnown() && !v.IsNull() && v.Type() == cty.String:
		v = cty.StringVal(change(v.AsString()))
	}
	return v.WithMarks(marks)
}

// isOpen reports whether text has a part that only apply will fill in.
func (r *run) isOpen(text string) bool { return facts.HasAfterApply(text) || r.standIns.Holds(text) }

// holds reports whether a value has an unknown part, or a string or key that is open.
func holds(v cty.Value, open func(string) bool) bool {
	v, _ = v.Unmark()
	switch {
	case !v.IsKnown():
		return true
	case isList(v) || isMap(v):
		for key, item := range v.Elements() {
			if holds(item, open) || isMap(v) && open(key.AsString()) {
				return true
			}
		}
	case !v.IsNull() && v.Type() == cty.String:
		return open(v.AsString())
	}
	return false
}
