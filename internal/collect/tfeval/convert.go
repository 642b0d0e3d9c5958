package tfeval

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// manyElements is where it begins to matter that cty compares the type of each element with that of every other.
const manyElements = 64

// uniform turns a large tuple or object whose elements have one type into a list or a map.
func uniform(v cty.Value) cty.Value {
	switch kind := v.Type(); {
	case !v.IsKnown() || v.IsNull() || v.IsMarked():
	case kind.IsTupleType() && kind.Length() > manyElements && areOneType(kind.TupleElementTypes()):
		return cty.ListVal(v.AsValueSlice())
	case kind.IsObjectType() && len(kind.AttributeTypes()) > manyElements && areOneType(slices.Collect(maps.Values(kind.AttributeTypes()))):
		return cty.MapVal(v.AsValueMap())
	}
	return v
}

func areOneType(types []cty.Type) bool {
	return !types[0].HasDynamicTypes() && !slices.ContainsFunc(types, func(other cty.Type) bool { return !other.Equals(types[0]) })
}

// convertTo converts a value to a variable's type. A collection is converted element by element, in linear time.
func convertTo(v cty.Value, want cty.Type) (cty.Value, error) {
	if !want.IsCollectionType() || want.HasDynamicTypes() || v.IsMarked() || !isList(v) && !isMap(v) ||
		v.LengthInt() <= manyElements || isMap(v) != want.IsMapType() {
		return convert.Convert(v, want)
	}
	var items []cty.Value
	members := map[string]cty.Value{}
	for key, item := range v.Elements() {
		item, err := convert.Convert(item, want.ElementType())
		if err != nil {
			return cty.NilVal, err
		}
		if items = append(items, item); want.IsMapType() {
			members[key.AsString()] = item
		}
	}
	switch {
	case want.IsMapType():
		return cty.MapVal(members), nil
	case want.IsSetType():
		return cty.SetVal(items), nil
	}
	return cty.ListVal(items), nil
}
