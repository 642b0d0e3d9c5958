package tflocate

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/irsactl/irsactl/internal/input"
)

// textReader follows JSON or YAML that is written as text, across the interpolations in it.
type textReader struct {
	// key is the last line that had a key, and line the present one so far.
	key, line string
	// braces is the depth, and statements counts the objects that opened at a statement's.
	braces, statements int
	isPolicy           bool
}

var (
	keyMark = input.Pattern(`"\s*:|:\s`)
	// A word is what lies between the punctuation of JSON, YAML and `format`. Braces are tokens too.
	token = input.Pattern(`%[sdv]|[{}]|[^\s"',\[\]{}%=]+`)
)

// maxLabel is how much of a long line counts as the label of what follows.
const maxLabel = 200

func (r *textReader) trail(t trail) trail {
	if r.isPolicy && r.braces > 1 {
		t = t.inStatement(r.statements)
	}
	return t.under(r.key + r.line)
}

func (r *textReader) extend(text string) {
	r.line += text
	r.line = r.line[max(0, len(r.line)-maxLabel):]
}

func (w *walker) template(parts []hclsyntax.Expression, s scope, t trail) {
	var reader textReader
	for _, part := range parts {
		literal, isLiteral := part.(*hclsyntax.LiteralValueExpr)
		if !isLiteral {
			// A directive may add statements.
			_, isLoop := part.(*hclsyntax.TemplateJoinExpr)
			_, isChoice := part.(*hclsyntax.ConditionalExpr)
			t.isRenumbered = t.isRenumbered || (isLoop || isChoice) && reader.braces < 2
			w.walk(part, s, nil, reader.trail(t))
			continue
		}
		text, _ := textOf(literal.Val)
		at := placeOf(literal.SrcRange)
		for line := range strings.Lines(text) {
			w.words(line, at, &reader, s, t)
			// An escaped line break is not the file's.
			at.Line = min(at.Line+1, literal.SrcRange.End.Line)
		}
	}
}

func (w *walker) words(line string, at Place, reader *textReader, s scope, t trail) {
	if keyMark().MatchString(line) {
		reader.key = ""
	}
	read := 0
	for _, span := range token().FindAllStringIndex(line, max(0, w.steps)) {
		w.steps--
		reader.extend(line[read:span[1]])
		read = span[1]
		switch word := line[span[0]:span[1]]; word {
		case "{":
			if reader.braces++; reader.isPolicy && reader.braces == 2 {
				reader.statements++
				w.add(s, at, "", reader.trail(t))
			}
		case "}":
			reader.braces--
		default:
			reader.isPolicy = reader.isPolicy || word == "Statement"
			w.add(s, at, word, reader.trail(t))
		}
	}
	reader.extend(line[read:])
	if strings.HasSuffix(line, "\n") {
		if keyMark().MatchString(reader.line) {
			reader.key = reader.line
		}
		reader.line = ""
	}
}
