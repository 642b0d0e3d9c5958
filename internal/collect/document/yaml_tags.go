package document

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// shortTags are the short forms of CloudFormation's functions.
var shortTags = []string{
	"!Ref", "!Condition", "!And", "!Base64", "!Cidr", "!Equals", "!FindInMap", "!GetAtt", "!GetAZs", "!GetStackOutput", "!If",
	"!ImportValue", "!Join", "!Length", "!Not", "!Or", "!Select", "!Split", "!Sub", "!ToJsonString", "!Transform",
}

func hasResources(root *yaml.Node) bool {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == "Resources" {
			return true
		}
	}
	return false
}

// function writes a node with a short tag in its long form.
func (w *jsonWriter) function(n *yaml.Node, depth int) error {
	name := n.Tag[1:]
	if name != "Ref" && name != "Condition" {
		name = "Fn::" + name
	}
	argument := *n
	argument.Tag = "!!str"
	w.moveTo(n.Line)
	w.text = append(w.text, `{"`+name+`":`...)
	err := w.node(&argument, depth+1)
	w.text = append(w.text, '}')
	return err
}

// blockBreak spells a line break that the file has too. No other is written so.
const blockBreak = `\u000a`

// block writes a literal block, on the line where its text starts.
func (w *jsonWriter) block(n *yaml.Node) {
	w.moveTo(n.Line + 1)
	w.text = append(w.text, QuoteBlock(n.Value)...)
}

// QuoteBlock returns text as a JSON string that IsBlock.
func QuoteBlock(text string) []byte {
	var lines [][]byte
	for line := range strings.SplitSeq(text, "\n") {
		// The only error is for invalid UTF-8, which is replaced.
		quoted, _ := jsontext.AppendQuote(nil, line)
		lines = append(lines, quoted[1:len(quoted)-1])
	}
	return append(append([]byte{'"'}, bytes.Join(lines, []byte(blockBreak))...), '"')
}

// IsBlock reports whether a string of a CloudFormation template has the line breaks of its file.
func (v Value) IsBlock() bool { return v.Is('"') && bytes.Contains(v.Raw, []byte(blockBreak)) }
