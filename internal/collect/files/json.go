package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/hint"
)

// jsonStream hands over one object at a time, so that a List of any length
// takes no more memory than its largest item.
type jsonStream struct {
	file    string
	lines   *lineReader
	decoder *jsontext.Decoder
	into    *contents
}

func (c *contents) readJSON(r io.Reader, file string, firstLine int, valueLimit limit) error {
	lines := &lineReader{source: r, lines: firstLine, limit: valueLimit}
	s := jsonStream{file: file, lines: lines, decoder: jsontext.NewDecoder(lines, lenient), into: c}
	for s.decoder.PeekKind() != 0 {
		if err := s.document(""); err != nil {
			return err
		}
	}
	if _, err := s.decoder.ReadToken(); !errors.Is(err, io.EOF) || s.decoder.StackDepth() > 0 {
		return s.malformed(err)
	}
	return nil
}

func (s *jsonStream) here() value {
	return value{file: s.file, line: s.lines.lines - bytes.Count(s.decoder.UnreadBuffer(), []byte{'\n'})}
}

var errCutOff = errors.New("the JSON is cut off")

// syntaxError is text that is not JSON or YAML, as opposed to a document with a fault.
type syntaxError struct{ error }

func (e syntaxError) Unwrap() error { return e.error }

func (s *jsonStream) malformed(err error) error {
	at := s.here()
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		at.line = s.lines.lines
		return syntaxError{hint.With(fmt.Errorf("%s: %w", at.origin(), errCutOff), cutOff.remedy)}
	case isSyntax && strings.Count(string(syntax.JSONPointer), "/") > MaxDepth:
		return at.fault(tooDeep)
	case isSyntax:
		at.raw = s.decoder.UnreadBuffer()
		at = at.at(max(0, syntax.ByteOffset-s.decoder.InputOffset()))
		return syntaxError{hint.With(at.fault("not valid JSON: "+syntax.Err.Error()), "JSON takes no comments and no comma before a closing bracket")}
	}
	return at.fault(errors.Unwrap(err).Error())
}

func (s *jsonStream) token() (jsontext.Token, error) {
	token, err := s.decoder.ReadToken()
	if err != nil {
		return token, s.malformed(err)
	}
	if s.decoder.StackDepth() > MaxDepth {
		return token, s.here().fault(tooDeep)
	}
	return token, nil
}

var tooDeep = fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth)

func (s *jsonStream) value() (value, error) {
	raw, err := s.decoder.ReadValue()
	if err != nil {
		return value{}, s.malformed(err)
	}
	s.lines.sinceValue = 0
	v := s.here()
	v.raw, v.line = bytes.Clone(raw), v.line-bytes.Count(raw, []byte{'\n'})
	if nestsDeeper(raw, MaxDepth-s.decoder.StackDepth()) {
		return v, v.fault(tooDeep)
	}
	return v, nil
}

func (s *jsonStream) member(name string) (value, error) {
	if name == "Statement" || name == "Role" || name == "AssumeRolePolicyDocument" {
		defer func(usual limit) { s.lines.limit = usual }(s.lines.limit)
		s.lines.limit, s.lines.sinceValue = policyLimit, 0
	}
	return s.value()
}

func nestsDeeper(raw []byte, limit int) bool {
	if bytes.Count(raw, []byte{'{'})+bytes.Count(raw, []byte{'['}) <= limit {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), lenient)
	for decoder.StackDepth() <= limit {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// document reads one value. The items of a typed list, such as a PodList, may
// leave their kind to it.
func (s *jsonStream) document(listKind string) error {
	if s.into.objects.Add(1) > MaxObjects {
		return s.here().fault(fmt.Sprintf("there are more than the limit of %d objects", MaxObjects))
	}
	switch s.decoder.PeekKind() {
	case '{':
		return s.object(listKind)
	case '[':
		return s.list(listKind)
	}
	scalar, err := s.value()
	if err != nil {
		return err
	}
	return s.into.scalar(scalar)
}

func (s *jsonStream) list(listKind string) error {
	if _, err := s.token(); err != nil {
		return err
	}
	for s.decoder.PeekKind() != ']' {
		if err := s.document(listKind); err != nil {
			return err
		}
	}
	_, err := s.token()
	return err
}

func (s *jsonStream) object(listKind string) error {
	if _, err := s.token(); err != nil {
		return err
	}
	doc := document{start: s.here(), object: object{}, listKind: listKind}
	for s.decoder.PeekKind() != '}' {
		token, err := s.token()
		if err != nil {
			return err
		}
		if len(doc.order) == MaxMembers {
			return s.here().fault(fmt.Sprintf("one object has more than the limit of %d keys", MaxMembers))
		}
		if name := token.String(); name == "items" && s.decoder.PeekKind() == '[' {
			doc.hadItems, err = true, s.list(doc.object["kind"].text())
		} else {
			var member value
			member, err = s.member(name)
			doc.object[name], doc.order = member, append(doc.order, namedValue{name, member})
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.token(); err != nil {
		return err
	}
	return s.into.document(doc)
}

type namedValue struct {
	name string
	value
}

// document is a top-level object, or an item of a list.
type document struct {
	object
	start value
	// order has the members as they stand, repeated ones too.
	order    []namedValue
	listKind string
	hadItems bool
}

// whole returns the document as one value, with each member on its own line.
func (d document) whole() value {
	text, line := []byte{'{'}, d.start.line
	for i, member := range d.order {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, bytes.Repeat([]byte{'\n'}, max(0, member.line-line))...)
		text, _ = jsontext.AppendQuote(text, member.name)
		text = append(append(text, ':'), member.raw...)
		line = member.line + bytes.Count(member.raw, []byte{'\n'})
	}
	return value{append(text, '}'), d.start.file, d.start.line}
}
