package document

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

var (
	templateStart  = input.Pattern(`(?m)^[^#\n]*?(?:^|[^$])\{[{%]`)
	templateAction = input.Pattern(`\{\{.*?\}\}|\{%.*?%\}|\{[{%].*`)
)

// isTemplate reports whether a template's actions are why the text does not
// parse. A sound manifest can have them in a string, for Prometheus or Argo.
func (b *yamlBatch) isTemplate(err error) bool {
	_, without := yamlAsJSON(templateAction().ReplaceAllLiteral(b.text, []byte("x")))
	return without == nil || without.Error() != err.Error() || actionLine().Match(b.text)
}

// actionLine is how Helm's templates switch lines on and off, which no string needs.
var actionLine = input.Pattern(`(?m)^\{[{%]|\{\{-? *(?:include|toYaml|tpl|template|with \.Values|if \.Values|\.Values|\.Release)\b`)

func (b *yamlBatch) malformed(file string, err error) error {
	if action := templateStart().FindIndex(b.text); action != nil && b.isTemplate(err) {
		return Unusable(Value{b.text, file, b.firstLine}.At(int64(action[1])), Template)
	}
	at, reason := Value{File: file, Line: b.firstLine}, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(reason); match != nil {
		line, _ := strconv.Atoi(match[1])
		at.Line, reason = b.firstLine+line-1, match[2]
	}
	// The library would repeat the value, which is most often a password.
	if _, name, isAlias := strings.Cut(reason, "unknown anchor '"); isAlias {
		name, _, _ = strings.Cut(name, "'")
		at = Value{b.text, file, b.firstLine}.At(int64(max(0, bytes.Index(b.text, []byte("*"+name)))))
		return SyntaxError{hint.With(at.Fault("cannot read the YAML: a value starts with *, and no anchor has that name"), "put the value in quotes")}
	}
	if strings.Contains(reason, "exceeded max depth") {
		reason = tooDeep
	}
	if strings.Contains(reason, "limit") {
		return at.Fault(reason)
	}
	for _, typo := range []struct{ pattern, why string }{
		{"(?m)^```", "a Markdown fence is not YAML or JSON"},
		{`(?m)^\s*//`, "neither YAML nor JSON takes // comments"},
		{`(?m)^ *\t`, "YAML cannot be indented with tabs"},
		{`(?m)(^ *|:)\x{a0}`, "a no-break space stands where YAML needs a plain one"},
	} {
		if found := regexp.MustCompile(typo.pattern).FindIndex(b.text); found != nil {
			return SyntaxError{Value{b.text, file, b.firstLine}.At(int64(found[1])).Fault("cannot read the YAML: " + typo.why)}
		}
	}
	return SyntaxError{hint.With(at.Fault("cannot read the YAML: "+reason), "check the indentation near that line, and that the file is whole")}
}
