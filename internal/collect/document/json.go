package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/hint"
)

// jsonStream hands over one object at a time, so that a List of any length
// takes no more memory than its largest item.
type jsonStream struct {
	file    string
	lines   *lineReader
	decoder *jsontext.Decoder
	into    Handler
	// objects counts those of one file, in all of its batches.
	objects *atomic.Int64
}

// ReadJSON hands each document of a file to a handler. The items of a list are documents too.
func ReadJSON(r io.Reader, file string, valueLimit Limit, into Handler) error {
	return newJSONStream(r, Value{File: file, Line: 1}, valueLimit, new(atomic.Int64)).read(into)
}

func newJSONStream(r io.Reader, start Value, valueLimit Limit, objects *atomic.Int64) *jsonStream {
	lines := &lineReader{source: r, lines: start.Line, limit: valueLimit}
	return &jsonStream{file: start.File, lines: lines, decoder: jsontext.NewDecoder(lines, lenient), objects: objects}
}

func (s *jsonStream) read(into Handler) error {
	s.into = into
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

func (s *jsonStream) here() Value {
	return Value{File: s.file, Line: s.lines.lines - bytes.Count(s.decoder.UnreadBuffer(), []byte{'\n'})}
}

// ErrCutOff is JSON that ends too early.
var ErrCutOff = errors.New("the JSON is cut off")

// SyntaxError is text that is not JSON or YAML, as opposed to a document with a fault.
type SyntaxError struct{ Err error }

func (e SyntaxError) Error() string { return e.Err.Error() }

func (e SyntaxError) Unwrap() error { return e.Err }

func (s *jsonStream) malformed(err error) error {
	at := s.here()
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		at.Line = s.lines.lines
		return SyntaxError{hint.With(fmt.Errorf("%s: %w", at.Origin(), ErrCutOff), CutOff.Remedy)}
	case isSyntax && strings.Count(string(syntax.JSONPointer), "/") > MaxDepth:
		return at.Fault(tooDeep)
	case isSyntax:
		at.Raw = s.decoder.UnreadBuffer()
		at = at.At(max(0, syntax.ByteOffset-s.decoder.InputOffset()))
		return SyntaxError{hint.With(at.Fault("not valid JSON: "+syntax.Err.Error()), "JSON takes no comments and no comma before a closing bracket")}
	}
	return at.Fault(errors.Unwrap(err).Error())
}

func (s *jsonStream) token() (jsontext.Token, error) {
	token, err := s.decoder.ReadToken()
	if err != nil {
		return token, s.malformed(err)
	}
	if s.decoder.StackDepth() > MaxDepth {
		return token, s.here().Fault(tooDeep)
	}
	return token, nil
}

var tooDeep = fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth)

func (s *jsonStream) value() (Value, error) {
	raw, err := s.decoder.ReadValue()
	if err != nil {
		return Value{}, s.malformed(err)
	}
	s.lines.sinceValue = 0
	v := s.here()
	v.Raw = bytes.Clone(raw)
	v.Line -= bytes.Count(raw, []byte{'\n'})
	if nestsDeeper(raw, MaxDepth-s.decoder.StackDepth()) {
		return v, v.Fault(tooDeep)
	}
	return v, nil
}

func (s *jsonStream) member(name string) (Value, error) {
	if name == "Policies" && s.decoder.PeekKind() == '[' {
		return s.managedPolicies()
	}
	if name == "Statement" || name == "Role" || name == "AssumeRolePolicyDocument" {
		defer func(usual Limit) { s.lines.limit = usual }(s.lines.limit)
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
	if s.objects.Add(1) > MaxObjects {
		return s.here().Fault(fmt.Sprintf("there are more than the limit of %d objects", MaxObjects))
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
	return s.into.Scalar(scalar)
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
	doc := Object{Start: s.here(), Members: Members{}, ListKind: listKind}
	for s.decoder.PeekKind() != '}' {
		token, err := s.token()
		if err != nil {
			return err
		}
		if len(doc.Order) == MaxMembers {
			return s.here().Fault(fmt.Sprintf("one object has more than the limit of %d keys", MaxMembers))
		}
		if name := token.String(); name == "items" && s.decoder.PeekKind() == '[' {
			doc.HadItems = true
			err = s.list(doc.Members["kind"].Text())
		} else {
			var member Value
			member, err = s.member(name)
			doc.Members[name] = member
			doc.Order = append(doc.Order, Member{name, member})
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.token(); err != nil {
		return err
	}
	return s.into.Object(doc)
}
