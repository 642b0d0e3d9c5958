package tffunc

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/irsactl/irsactl/internal/facts"
)

var errNoSequence = errors.New("the argument must be a list, a set or a tuple")

func elementsOf(value cty.Value) ([]cty.Value, error) {
	if !hasElements(value) || hasKeys(value) {
		return nil, errNoSequence
	}
	return value.AsValueSlice(), nil
}

// decidedBy makes alltrue and anytrue, which one false or one true element decides.
func decidedBy(decisive cty.Value) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		answer := decisive.Not()
		for _, element := range args[0].AsValueSlice() {
			switch {
			case !element.IsKnown():
				answer = cty.UnknownVal(cty.Bool)
			case element.RawEquals(cty.True) == decisive.True():
				return decisive, nil
			}
		}
		return answer, nil
	}, cty.List(cty.Bool))
}

func coalesce() function.Function {
	return newFunction(nil, new(anything(cty.DynamicPseudoType)), func(args []cty.Value) (cty.Value, error) {
		types := make([]cty.Type, len(args))
		for i, arg := range args {
			types[i] = arg.Type()
		}
		common, _ := convert.UnifyUnsafe(types)
		if common == cty.NilType {
			return cty.NilVal, errors.New("all arguments must have the same type")
		}
		for _, arg := range args {
			if text, _ := textOf(arg); !arg.IsKnown() || mayBeEmpty(text) {
				return cty.DynamicVal, nil
			}
			if !arg.IsNull() && !arg.RawEquals(cty.StringVal("")) {
				return convert.Convert(arg, common)
			}
		}
		return cty.NilVal, errors.New("every argument is null or empty")
	})
}

func contains() function.Function {
	params := []function.Parameter{{Type: cty.DynamicPseudoType}, anything(cty.DynamicPseudoType)}
	return newFunction(params, nil, func(args []cty.Value) (cty.Value, error) {
		elements, err := elementsOf(args[0])
		answer := cty.False
		for _, element := range elements {
			if same := equal(element, args[1]); !same.IsKnown() {
				answer = same
			} else if same.True() {
				return same, nil
			}
		}
		return answer, err
	})
}

func index() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		if !args[0].Type().IsListType() && !args[0].Type().IsTupleType() {
			return cty.NilVal, errors.New("the argument must be a list or a tuple")
		}
		for position, element := range args[0].Elements() {
			if same := equal(element, args[1]); !same.IsKnown() {
				return cty.UnknownVal(cty.Number), nil
			} else if same.True() {
				return position, nil
			}
		}
		return cty.NilVal, errors.New("the item is not in the list")
	}, cty.DynamicPseudoType, cty.DynamicPseudoType)
}

func length() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		text, isText := textOf(args[0])
		switch {
		case isText && mayBeEmpty(text):
			return cty.UnknownVal(cty.Number), nil
		case isText && isUnsettled(text):
			return cty.UnknownVal(cty.Number).Refine().NotNull().NumberRangeLowerBound(cty.NumberIntVal(1), true).NewValue(), nil
		case isText:
			return stdlib.Strlen(args[0])
		case args[0].Type().IsObjectType():
			return cty.NumberIntVal(int64(args[0].LengthInt())), nil
		}
		return stdlib.Length(args[0])
	}, cty.DynamicPseudoType)
}

func lookup() function.Function {
	params := []function.Parameter{{Type: cty.DynamicPseudoType}, {Type: cty.String}}
	return newFunction(params, new(anything(cty.DynamicPseudoType)), func(args []cty.Value) (cty.Value, error) {
		collection, key := args[0], args[1].AsString()
		if !hasKeys(collection) || len(args) > 3 {
			return cty.NilVal, errors.New("the arguments must be a map, a key and a default")
		}
		found, isThere := member(collection, key)
		switch {
		case isThere && !facts.HasAfterApply(key):
			return found, nil
		case mayHaveKey(collection, key):
			return cty.DynamicVal, nil
		case len(args) == 2:
			return cty.NilVal, errors.New("the map has no such key")
		case collection.Type().IsMapType():
			return convert.Convert(args[2], collection.Type().ElementType())
		}
		return args[2], nil
	})
}

func member(collection cty.Value, key string) (cty.Value, bool) {
	switch kind := collection.Type(); {
	case kind.IsObjectType() && kind.HasAttribute(key):
		return collection.GetAttr(key), true
	case kind.IsMapType() && collection.HasIndex(cty.StringVal(key)).True():
		return collection.Index(cty.StringVal(key)), true
	}
	return cty.NilVal, false
}

func one() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		elements, err := elementsOf(args[0])
		switch {
		case err != nil:
			return cty.NilVal, err
		case !args[0].Length().IsKnown():
			return cty.DynamicVal, nil
		case len(elements) > 1:
			return cty.NilVal, errors.New("the argument must have no more than one element")
		case len(elements) == 1:
			return elements[0], nil
		case args[0].Type().IsCollectionType():
			return cty.NullVal(args[0].Type().ElementType()), nil
		}
		return cty.NullVal(cty.DynamicPseudoType), nil
	}, cty.DynamicPseudoType)
}

func sum() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		terms := args[0].AsValueSlice()
		if len(terms) == 0 || slices.ContainsFunc(terms, cty.Value.IsNull) {
			return cty.NilVal, errors.New("the argument must be a list of one or more numbers")
		}
		total := cty.Zero
		for _, term := range terms {
			total = total.Add(term)
		}
		return total, nil
	}, cty.List(cty.Number))
}

func matchKeys() function.Function {
	list := cty.List(cty.DynamicPseudoType)
	return define(func(args []cty.Value) (cty.Value, error) {
		if !args[1].IsWhollyKnown() || !args[2].IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		values, keys, wanted := args[0].AsValueSlice(), args[1].AsValueSlice(), args[2].AsValueSlice()
		if len(values) != len(keys) {
			return cty.NilVal, errors.New("there must be as many keys as values")
		}
		var kept []cty.Value
		for i, key := range keys {
			if slices.ContainsFunc(wanted, key.RawEquals) {
				kept = append(kept, values[i])
			}
		}
		if len(kept) == 0 {
			return cty.ListValEmpty(args[0].Type().ElementType()), nil
		}
		return cty.ListVal(kept), nil
	}, list, cty.List(cty.String), cty.List(cty.String))
}

func transpose() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		if !args[0].IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		keysOf := map[string][]cty.Value{}
		for key, list := range args[0].Elements() {
			for _, element := range list.Elements() {
				keysOf[element.AsString()] = append(keysOf[element.AsString()], key)
			}
		}
		if len(keysOf) == 0 {
			return cty.MapValEmpty(cty.List(cty.String)), nil
		}
		lists := map[string]cty.Value{}
		for element, keys := range keysOf {
			lists[element] = cty.ListVal(keys)
		}
		return cty.MapVal(lists), nil
	}, cty.Map(cty.List(cty.String)))
}
