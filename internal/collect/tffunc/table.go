// Package tffunc has the functions and operators of Terraform and OpenTofu, for evaluation with
// stand-ins. Apply Guard to each expression or body, then evaluate it with a Table.
//
// What cannot be worked out is unknown and never an error, so that `try` and `can` do not hide it:
// a function that is impure or not implemented, a file that may not be read, a result past the
// limits, and an answer that depends on a stand-in's value.
//
// Text may be partly unknown. Where a template, format, join, jsonencode or yamlencode meets an
// unknown scalar, it writes facts.AfterApply and stays a known string. Whatever would look inside
// such a string is unknown. Guard gives templates and operators these rules.
package tffunc

import (
	"maps"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/irsactl/irsactl/internal/collect/standin"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
)

// Env is what the functions of one evaluation depend on.
type Env struct {
	StandIns *standin.Set
	// Files is nil if no file may be read.
	Files tfsource.FileReader
}

type table = map[string]function.Function

// notImplemented is the name to which Guard turns a call of a function that no Table has.
const notImplemented = "irsactl::unknown"

// Table returns the functions by name. Build it once for each set of stand-ins.
func Table(env Env) map[string]function.Function {
	all := table{}
	for name, reader := range textReaders() {
		all[name] = env.readingText(reader)
	}
	for name, writer := range textWriters() {
		all[name] = env.writingText(writer)
	}
	for name, search := range textSearches() {
		all[name] = env.searchingText(search)
	}
	maps.Copy(all, selfGuarded())
	maps.Copy(all, (&files{read: env.Files, functions: all}).table())
	return all
}

// textReaders look inside the strings that they are given.
var textReaders = sync.OnceValue(func() table {
	all := table{
		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
		"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc,
		"signum": stdlib.SignumFunc, "range": stdlib.RangeFunc, "sum": sum(),
		"tonumber": stdlib.MakeToFunc(cty.Number), "tobool": stdlib.MakeToFunc(cty.Bool),

		"chomp": stdlib.ChompFunc, "indent": limited(stdlib.IndentFunc, indentFits), "lower": stdlib.LowerFunc,
		"upper": stdlib.UpperFunc, "title": stdlib.TitleFunc, "strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc,
		"split": stdlib.SplitFunc, "trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc,
		"trimsuffix": stdlib.TrimSuffixFunc, "trimspace": stdlib.TrimSpaceFunc, "replace": replace(),
		"regex": stdlib.RegexFunc, "formatlist": limited(stdlib.FormatListFunc, formatListFits),
		"formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc,

		"csvdecode": stdlib.CSVDecodeFunc, "jsondecode": limited(stdlib.JSONDecodeFunc, documentFits), "yamldecode": yamlDecode(),
		"provider::aws::arn_parse": arnParse(), "provider::aws::arn_build": arnBuild(),
		"provider::aws::trim_iam_role_path": trimRolePath(),
	}
	maps.Copy(all, encodings())
	return all
})

// selfGuarded move values about without looking inside strings, or have guards of their own.
var selfGuarded = sync.OnceValue(func() table {
	return table{
		"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "element": stdlib.ElementFunc,
		"concat": limited(stdlib.ConcatFunc, concatFits), "flatten": limited(stdlib.FlattenFunc, flattenFits),
		"keys": stdlib.KeysFunc, "values": stdlib.ValuesFunc, "merge": stdlib.MergeFunc, "reverse": stdlib.ReverseListFunc,
		"slice": stdlib.SliceFunc, "zipmap": limited(stdlib.ZipmapFunc, firstIsWhole),
		"setproduct": limited(stdlib.SetProductFunc, productFits),

		"tostring": stdlib.MakeToFunc(cty.String), "tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":    stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset":    limited(stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)), areWhole),
		"distinct": limited(stdlib.DistinctFunc, areWhole), "setunion": limited(stdlib.SetUnionFunc, areWhole),
		"compact": limited(stdlib.CompactFunc, noneMayBeEmpty), "sort": limited(stdlib.SortFunc, orderIsCertain),

		"setintersection": limited(stdlib.SetIntersectionFunc, areSettled), "setsubtract": limited(stdlib.SetSubtractFunc, areSettled),
		"matchkeys": limited(matchKeys(), areSettled), "transpose": limited(transpose(), areWhole),

		"alltrue": decidedBy(cty.False), "anytrue": decidedBy(cty.True), "coalesce": coalesce(), "contains": contains(),
		"index": index(), "length": length(), "lookup": lookup(), "one": one(),
		"startswith": startsWith(), "endswith": endsWith(),

		"sensitive": identity(), "nonsensitive": identity(),
		"try": try(), "can": can(), notImplemented: alwaysUnknown(),
	}
})

func isImplemented(name string) bool {
	for _, group := range []table{selfGuarded(), textReaders(), textWriters(), textSearches()} {
		if _, found := group[name]; found {
			return true
		}
	}
	return isFileFunction(name)
}

type implementation func(args []cty.Value) (cty.Value, error)

// define makes a function that is unknown if an argument is, and fails if one is null.
func define(run implementation, types ...cty.Type) function.Function {
	params := make([]function.Parameter, len(types))
	for i, wanted := range types {
		params[i].Type = wanted
	}
	return newFunction(params, nil, run)
}

func newFunction(params []function.Parameter, rest *function.Parameter, run implementation) function.Function {
	return function.New(&function.Spec{
		Params: params, VarParam: rest, Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return run(args) },
	})
}

// anything is a parameter that takes unknown and null values too.
func anything(wanted cty.Type) function.Parameter {
	return function.Parameter{Type: wanted, AllowUnknown: true, AllowNull: true, AllowDynamicType: true}
}

func identity() function.Function {
	param := anything(cty.DynamicPseudoType)
	param.AllowMarked = true
	return newFunction([]function.Parameter{param}, nil, func(args []cty.Value) (cty.Value, error) { return args[0], nil })
}

func alwaysUnknown() function.Function {
	return newFunction(nil, new(anything(cty.DynamicPseudoType)), func([]cty.Value) (cty.Value, error) { return cty.DynamicVal, nil })
}
