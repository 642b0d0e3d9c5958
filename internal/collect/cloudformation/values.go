package cloudformation

import (
	"bytes"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// An evaluated value is JSON on the template's lines. It is empty for AWS::NoValue,
// and has facts.AfterApply in place of each part that is not known.

func listValue(texts []string) document.Value {
	list := newContainer(document.Value{Raw: []byte("[]")})
	for _, text := range texts {
		list.add("", 0, document.Quoted(text))
	}
	return list.close()
}

// textOf returns a scalar as CloudFormation passes it on, which is as text.
func textOf(v document.Value) string {
	switch {
	case v.Is('"'), !v.Present():
		return v.Text()
	case v.Is('{'), v.Is('['):
		return facts.AfterApply
	}
	return string(v.Raw)
}

// textsOf returns a list's items. What is not a list stands as its only item.
func textsOf(v document.Value) []string {
	if v.Present() && !v.Is('[') {
		return []string{textOf(v)}
	}
	var texts []string
	for _, item := range v.Items() {
		texts = append(texts, textOf(item))
	}
	return texts
}

func isUnknown(text string) bool {
	return facts.IsUnresolved(text) || strings.Contains(text, "{{resolve:")
}

func isTrue(v document.Value) bool { return strings.EqualFold(textOf(v), "true") }

// onOneLine is for a value that is used away from where it is written.
func onOneLine(v document.Value) document.Value {
	if v.Is('"') {
		return document.Quoted(v.Text())
	}
	return document.Value{Raw: bytes.ReplaceAll(v.Raw, []byte{'\n'}, []byte{' '})}
}

// container writes a map or a list, with each child on its line.
type container struct {
	document.Value
	lastLine int
}

func newContainer(like document.Value) *container {
	return &container{document.Value{Raw: []byte{like.Raw[0]}, File: like.File, Line: like.Line}, like.Line}
}

func (c *container) add(name string, line int, child document.Value) {
	if len(c.Raw) > 1 {
		c.Raw = append(c.Raw, ',')
	}
	for line = max(line, child.Line); c.lastLine < line; c.lastLine++ {
		c.Raw = append(c.Raw, '\n')
	}
	if c.Raw[0] == '{' {
		c.Raw = append(append(c.Raw, document.Quoted(name).Raw...), ':')
	}
	c.Raw = append(c.Raw, child.Raw...)
	c.lastLine += bytes.Count(child.Raw, []byte{'\n'})
}

func (c *container) close() document.Value {
	if c.Raw[0] == '{' {
		c.Raw = append(c.Raw, '}')
	} else {
		c.Raw = append(c.Raw, ']')
	}
	return c.Value
}
