package document

import (
	"bytes"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// blockBreak is how the first line break of a YAML literal block is written as JSON.
// It means the same as \n, and shows that the text's lines are the file's.
const blockBreak = `\u000a`

func appendBlock(text []byte, block string) []byte {
	first, rest, hasBreak := strings.Cut(block, "\n")
	text = append(text, Quoted(first).Raw...)
	if !hasBreak {
		return text
	}
	return append(append(text[:len(text)-1], blockBreak...), Quoted(rest).Raw[1:]...)
}

// AppendInPlace appends text as the JSON string that takes the value's place, and is a block if that was one.
func (v Value) AppendInPlace(to []byte, text string) []byte {
	if v.isBlock() {
		return appendBlock(to, text)
	}
	return append(to, Quoted(text).Raw...)
}

func (v Value) isBlock() bool { return v.Is('"') && bytes.Contains(v.Raw, []byte(blockBreak)) }

// PlacedPolicy is PolicyText with the place where the text starts. A policy in a YAML literal block keeps its lines.
func PlacedPolicy(v Value) (string, facts.Origin, error) {
	text, err := PolicyText(v)
	if err != nil || !v.isBlock() || !strings.HasPrefix(text, "{") {
		return text, v.Origin(), err
	}
	v.Line++
	return v.Text(), v.Origin(), nil
}
