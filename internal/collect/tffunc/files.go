package tffunc

import (
	"encoding/base64"
	"errors"
	"path"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
)

const (
	// maxRenderings is how many templates one template may render, at all depths together.
	maxRenderings = 200
	// maxTemplateTokens bounds how deep the parser goes.
	maxTemplateTokens = 20_000
)

// files has the functions that read files and render templates.
type files struct {
	read      tfsource.FileReader
	functions table
	// templates has the parsed templates by their text.
	templates sync.Map
}

func isFileFunction(name string) bool {
	return slices.Contains([]string{"file", "filebase64", "fileexists", "templatefile", "templatestring"}, name)
}

func (f *files) table() table {
	all := f.renderers(nil)
	all["file"] = f.ofFile(asText)
	all["filebase64"] = f.ofFile(func(content []byte) cty.Value { return cty.StringVal(base64.StdEncoding.EncodeToString(content)) })
	// A file that is not here may have been there when the plan was made.
	all["fileexists"] = f.ofFile(func([]byte) cty.Value { return cty.True })
	return all
}

func asText(content []byte) cty.Value {
	if !utf8.Valid(content) {
		return cty.DynamicVal
	}
	return cty.StringVal(string(content))
}

func (f *files) ofFile(result func(content []byte) cty.Value) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) { return f.open(args[0].AsString(), result), nil }, cty.String)
}

func (f *files) open(name string, result func(content []byte) cty.Value) cty.Value {
	if f.read == nil || isUnsettled(name) {
		return cty.DynamicVal
	}
	file, err := f.read(path.Clean(name))
	if err != nil || len(file.Text) > maxText {
		return cty.DynamicVal
	}
	return result(file.Text)
}

// renderers returns the template functions. Inside a template they share a count of renderings.
func (f *files) renderers(renderings *int) table {
	return table{
		"templatefile": define(func(args []cty.Value) (cty.Value, error) {
			return f.render(f.open(args[0].AsString(), asText), args[1], renderings)
		}, cty.String, cty.DynamicPseudoType),
		"templatestring": define(func(args []cty.Value) (cty.Value, error) {
			return f.render(args[0], args[1], renderings)
		}, cty.String, cty.DynamicPseudoType),
	}
}

func (f *files) render(source, variables cty.Value, renderings *int) (cty.Value, error) {
	if !hasKeys(variables) {
		return cty.NilVal, errors.New("a template's variables must be a map")
	}
	if renderings == nil {
		renderings = new(0)
	}
	*renderings++
	text, isText := textOf(source)
	if !isText || facts.HasAfterApply(text) || *renderings > maxRenderings {
		return cty.DynamicVal, nil
	}
	template := f.parsed(text)
	if template == nil {
		return cty.DynamicVal, nil
	}
	scope := (&hcl.EvalContext{Functions: f.functions}).NewChild()
	scope.Variables, scope.Functions = variables.AsValueMap(), f.renderers(renderings)
	result, problems := template.Value(scope)
	// The file may have changed since the plan, so its failure is not the plan's.
	if problems.HasErrors() || *renderings > maxRenderings {
		return cty.DynamicVal, nil
	}
	return result, nil
}

// parsed returns nil for a text that is no template, or too large a one.
func (f *files) parsed(text string) hclsyntax.Expression {
	cached, isCached := f.templates.Load(text)
	if !isCached {
		cached = parseTemplate([]byte(text))
		f.templates.Store(text, cached)
	}
	template, _ := cached.(hclsyntax.Expression)
	return template
}

func parseTemplate(text []byte) hclsyntax.Expression {
	if tokens, _ := hclsyntax.LexTemplate(text, "", hcl.InitialPos); len(tokens) > maxTemplateTokens {
		return nil
	}
	template, problems := hclsyntax.ParseTemplate(text, "", hcl.InitialPos)
	if problems.HasErrors() {
		return nil
	}
	Guard(template)
	return template
}
