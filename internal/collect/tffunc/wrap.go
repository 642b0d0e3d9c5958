package tffunc

import (
	"errors"
	"slices"
	"strings"
	"sync"

	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// around returns a function with the parameters of another, which is given every argument.
func around(inner function.Function, run implementation) function.Function {
	params := inner.Params()
	for i := range params {
		params[i] = anything(params[i].Type)
	}
	rest := inner.VarParam()
	if rest != nil {
		rest = new(anything(rest.Type))
	}
	return newFunction(params, rest, run)
}

// call calls a function. A failure counts only if it is sure to happen at apply too.
func call(inner function.Function, args []cty.Value) (cty.Value, error) {
	result, err := inner.Call(args)
	if err != nil {
		_, panicked := errors.AsType[function.PanicError](err)
		if panicked || anyText(isUnsettled, args...) || !cty.TupleVal(args).IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		return cty.NilVal, err
	}
	if text, _ := textOf(result); len(text) > maxText {
		return cty.DynamicVal, nil
	}
	return result, nil
}

// limited is unknown unless its arguments pass a test.
func limited(inner function.Function, accepts func(args []cty.Value) bool) function.Function {
	return around(inner, func(args []cty.Value) (cty.Value, error) {
		if !accepts(args) {
			return cty.DynamicVal, nil
		}
		return call(inner, args)
	})
}

func areWhole(args []cty.Value) bool       { return !anyText(facts.HasAfterApply, args...) }
func firstIsWhole(args []cty.Value) bool   { return areWhole(args[:1]) }
func areSettled(args []cty.Value) bool     { return !anyText(isUnsettled, args...) }
func noneMayBeEmpty(args []cty.Value) bool { return !anyText(mayBeEmpty, args...) }

func orderIsCertain(args []cty.Value) bool {
	return areSettled(args) || hasElements(args[0]) && args[0].LengthInt() == 1
}

// callWithBothSets is unknown if the other set of stand-ins gives another result. So no part or
// hash of a stand-in lives on as a text that a later comparison would take for a literal.
func (e Env) callWithBothSets(inner function.Function, args []cty.Value) (cty.Value, error) {
	result, err := call(inner, args)
	if err != nil || !anyText(e.StandIns.Holds, args...) {
		return result, err
	}
	other, err := call(inner, e.twin(cty.TupleVal(args)).AsValueSlice())
	// Both go through twin, which leaves the other set's texts alone, to come out with like types.
	if err == nil && e.twin(result).RawEquals(e.twin(other)) {
		return result, nil
	}
	return cty.DynamicVal, nil
}

func (e Env) twin(value cty.Value) cty.Value {
	return transform(value, func(part cty.Value) cty.Value {
		if text, isText := textOf(part); isText {
			return cty.StringVal(e.StandIns.Twin(text))
		}
		if !hasKeys(part) || part.LengthInt() == 0 {
			return part
		}
		renamed := map[string]cty.Value{}
		for key, element := range part.Elements() {
			renamed[e.StandIns.Twin(key.AsString())] = element
		}
		return cty.ObjectVal(renamed)
	})
}

// transform changes a value from its leaves up. Sets become tuples and maps become objects, so
// that an element may change its type.
func transform(value cty.Value, change func(cty.Value) cty.Value) cty.Value {
	if !hasElements(value) || value.LengthInt() == 0 {
		return change(value)
	}
	if hasKeys(value) {
		members := value.AsValueMap()
		for key, member := range members {
			members[key] = transform(member, change)
		}
		return change(cty.ObjectVal(members))
	}
	elements := value.AsValueSlice()
	for i, element := range elements {
		elements[i] = transform(element, change)
	}
	if value.Type().IsListType() && cty.CanListVal(elements) {
		return change(cty.ListVal(elements))
	}
	return change(cty.TupleVal(elements))
}

func (e Env) readingText(inner function.Function) function.Function {
	return around(inner, func(args []cty.Value) (cty.Value, error) {
		if !areWhole(args) {
			return cty.DynamicVal, nil
		}
		return e.callWithBothSets(inner, args)
	})
}

// textSearches may miss in a stand-in what they would find in the real value.
var textSearches = sync.OnceValue(func() table {
	return table{
		"regexall": stdlib.RegexAllFunc,
		"strcontains": define(func(args []cty.Value) (cty.Value, error) {
			return cty.BoolVal(strings.Contains(args[0].AsString(), args[1].AsString())), nil
		}, cty.String, cty.String),
	}
})

func (e Env) searchingText(inner function.Function) function.Function {
	reader := e.readingText(inner)
	return around(inner, func(args []cty.Value) (cty.Value, error) {
		found, err := reader.Call(args)
		if err == nil && !areSettled(args) && (found.RawEquals(cty.False) || hasElements(found) && found.LengthInt() == 0) {
			return cty.DynamicVal, nil
		}
		return found, err
	})
}

// textWriters copy the strings that they are given into a longer one.
var textWriters = sync.OnceValue(func() table {
	return table{
		"format": limited(stdlib.FormatFunc, formatCopies), "join": limited(stdlib.JoinFunc, joinFits),
		"jsonencode": stdlib.JSONEncodeFunc, "yamlencode": ctyyaml.YAMLEncodeFunc,
	}
})

var verbThatAlters = input.Pattern(`%(\[\d+\])?[^svq\[]`)

// formatCopies refuses to cut or pad a text that is partly unknown.
func formatCopies(args []cty.Value) bool {
	layout, _ := textOf(args[0])
	if !formatFits(args) || facts.HasAfterApply(layout) {
		return false
	}
	return areWhole(args) || !verbThatAlters().MatchString(strings.ReplaceAll(layout, "%%", ""))
}

func (e Env) writingText(inner function.Function) function.Function {
	return around(inner, func(args []cty.Value) (cty.Value, error) {
		args = slices.Clone(args)
		for i, arg := range args {
			if !arg.IsWhollyKnown() {
				args[i] = transform(arg, orAfterApply)
			}
		}
		// Without its layout, its separator or its one value, nothing is known of the text.
		if first, _ := textOf(args[0]); mayBeEmpty(first) {
			return cty.UnknownVal(cty.String), nil
		}
		return e.callWithBothSets(inner, args)
	})
}

func orAfterApply(value cty.Value) cty.Value {
	if !value.IsKnown() && (value.Type().IsPrimitiveType() || value.Type() == cty.DynamicPseudoType) {
		return cty.StringVal(facts.AfterApply).WithSameMarks(value)
	}
	return value
}
