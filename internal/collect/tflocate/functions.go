package tflocate

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func (w *walker) function(call *hclsyntax.FunctionCallExpr, s scope, steps []string, t trail) {
	args := call.Args
	switch {
	case len(args) == 0:
		return
	case call.Name == "file", call.Name == "templatefile":
		w.file(call, s, t)
		return
	case call.Name == "lookup" && len(args) > 1:
		w.walk(args[0], s, prepend(s.index(args[1]), steps), t)
		args = args[2:]
	case call.Name == "element", call.Name == "one":
		args, steps = args[:1], prepend(anyElement, steps)
	case call.Name == "keys":
		steps = []string{anyKey}
	case call.Name == "values":
		steps = prepend(anyElement, rest(steps))
	// What these take away is not in the result.
	case strings.HasPrefix(call.Name, "trim"):
		args = args[:1]
	case call.Name == "replace" && len(args) == 3:
		args = []hclsyntax.Expression{args[0], args[2]}
	case call.Name == "split":
		args = args[1:]
	// A function may move a list's elements.
	case len(steps) > 0 && steps[0] != anyKey && isIndex(steps[0]):
		steps = prepend(anyElement, steps[1:])
	}
	for _, arg := range args {
		w.walk(arg, s, steps, t)
	}
}

// file follows `file` and `templatefile` into the text that they read.
func (w *walker) file(call *hclsyntax.FunctionCallExpr, s scope, t trail) {
	key := fileKey{path: filePath(call.Args[0], s), syntax: plainFile}
	if call.Name == "templatefile" {
		key.syntax = templateFile
	}
	content := w.read(key)
	if content == nil {
		w.add(s, placeOf(call.NameRange), "", t)
		for _, variables := range call.Args[1:] {
			w.walk(variables, s, nil, t)
		}
		return
	}
	inner := scope{in: s.in}
	if isDownloaded(key.path) {
		inner.in = &instance{Module: s.in.Module}
	}
	if len(call.Args) > 1 {
		for _, variable := range content.Variables() {
			inner = inner.with(variable.RootName(), call.Args[1], s, variable.RootName())
		}
	}
	w.walk(content, inner, nil, t)
}

func isDownloaded(file string) bool { return strings.Contains("/"+file, "/.terraform/") }

// filePath returns "" for a path that needs more than its module's folder and its instance's key.
func filePath(expression hclsyntax.Expression, s scope) string {
	parts := []hclsyntax.Expression{expression}
	if template, ok := expression.(*hclsyntax.TemplateExpr); ok {
		parts = template.Parts
	}
	known := map[string]string{"path.module": path.Clean(s.in.Dir), "path.root": ".", "path.cwd": ".", "each.key": s.key}
	var whole strings.Builder
	for _, part := range parts {
		text, _ := constant(part)
		if reference, ok := part.(*hclsyntax.ScopeTraversalExpr); ok {
			text = known[strings.Join(stepsOf(reference.Traversal), ".")]
		}
		if text == "" {
			return ""
		}
		whole.WriteString(text)
	}
	return path.Clean(whole.String())
}

type fileSyntax int

const (
	plainFile fileSyntax = iota
	templateFile
	variablesFile
)

type fileKey struct {
	path   string
	syntax fileSyntax
}

// read returns a file as an expression, or nil.
func (f *Finder) read(key fileKey) hclsyntax.Expression {
	content, seen := f.files[key]
	if seen || key.path == "" || f.tree.Files == nil {
		return content
	}
	if file, err := f.tree.Files(key.path); err == nil {
		content = parse(file.Name, file.Text, key.syntax)
	}
	f.files[key] = content
	return content
}

func parse(name string, text []byte, syntax fileSyntax) hclsyntax.Expression {
	var content hclsyntax.Expression
	var problems hcl.Diagnostics
	switch syntax {
	case plainFile:
		end := hcl.Pos{Line: 1 + strings.Count(string(text), "\n")}
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(string(text)), SrcRange: hcl.Range{Filename: name, Start: hcl.InitialPos, End: end}}
	case templateFile:
		content, problems = hclsyntax.ParseTemplate(text, name, hcl.InitialPos)
	case variablesFile:
		// Between braces, its assignments are an object's.
		content, problems = hclsyntax.ParseExpression([]byte("{"+string(text)+"\n}"), name, hcl.InitialPos)
	}
	if problems.HasErrors() {
		return nil
	}
	return content
}
