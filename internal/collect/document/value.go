// Package document reads JSON and YAML as values that know their file and line,
// within limits that keep any file from taking all memory.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/facts"
)

// Repeated keys are left for the policy parser to report, and invalid UTF-8 in
// a comment or description is no reason to refuse a file.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Value is a piece of JSON with its place in a file. YAML is turned into JSON
// that has the same line breaks, so one reader serves both.
type Value struct {
	Raw  []byte
	File string
	Line int
}

// Members are a JSON object's members by name. A missing one is an empty value.
type Members map[string]Value

// Present reports whether the value is there, and is not null.
func (v Value) Present() bool { return len(v.Raw) > 0 && v.Raw[0] != 'n' }

// Is reports whether the value is of a JSON kind.
func (v Value) Is(kind jsontext.Kind) bool { return jsontext.Value(v.Raw).Kind() == kind }

// Origin is where the value starts.
func (v Value) Origin() facts.Origin { return facts.Origin{File: v.File, Line: v.Line} }

// Fault is an error at the value's line.
func (v Value) Fault(why string) error { return FaultError{v.Origin(), why} }

// FaultError is something wrong at a place in a file.
type FaultError struct {
	At  facts.Origin
	Why string
}

func (e FaultError) Error() string { return fmt.Sprintf("%s: %s", e.At, e.Why) }

// At returns the place of a byte of the value.
func (v Value) At(offset int64) Value {
	v.Line += bytes.Count(v.Raw[:min(int(offset), len(v.Raw))], []byte{'\n'})
	return v
}

// Text returns a string's contents, and "" for anything else.
func (v Value) Text() string {
	if !v.Is('"') {
		return ""
	}
	// The only error is for invalid UTF-8, which is replaced.
	text, _ := jsontext.AppendUnquote(nil, v.Raw)
	return string(text)
}

// Quoted returns a string as a value.
func Quoted(text string) Value {
	// The only error is for invalid UTF-8, which is replaced.
	raw, _ := jsontext.AppendQuote(nil, text)
	return Value{Raw: raw}
}

// Children calls visit for each member of an object or element of an array. The
// Value has been through a decoder once, so it cannot be malformed.
func (v Value) Children(visit func(name string, child Value)) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(v.Raw), lenient)
	_, _ = decoder.ReadToken()
	counted, line := 0, v.Line
	for kind := decoder.PeekKind(); kind != '}' && kind != ']' && kind != 0; kind = decoder.PeekKind() {
		var name string
		if v.Is('{') {
			token, _ := decoder.ReadToken()
			name = token.String()
		}
		raw, _ := decoder.ReadValue()
		end := int(decoder.InputOffset())
		start := end - len(raw)
		line += bytes.Count(v.Raw[counted:start], []byte{'\n'})
		counted = start
		visit(name, Value{v.Raw[start:end], v.File, line})
	}
}

// Members returns those of an object. Of two with one name, the last counts.
func (v Value) Members() Members {
	members := Members{}
	if v.Is('{') {
		v.Children(func(name string, child Value) { members[name] = child })
	}
	return members
}

// Items returns the elements of an array.
func (v Value) Items() []Value {
	var items []Value
	if v.Is('[') {
		v.Children(func(_ string, child Value) { items = append(items, child) })
	}
	return items
}

// Get follows member names, and takes the first element of any list on the way.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		if items := v.Items(); len(items) > 0 {
			v = items[0]
		}
		v = v.Members()[name]
	}
	return v
}

// GetIgnoringCase finds a member whatever its letter case, in which AWS's tools differ.
func (o Members) GetIgnoringCase(name string) Value {
	if member, found := o[name]; found {
		return member
	}
	for key, member := range o {
		if strings.EqualFold(key, name) {
			return member
		}
	}
	return Value{}
}

// Has reports whether every name, in any letter case, has a value.
func (o Members) Has(names ...string) bool {
	for _, name := range names {
		if !o.GetIgnoringCase(name).Present() {
			return false
		}
	}
	return true
}

var kindNames = map[jsontext.Kind]string{'"': "a string", '0': "a number", 't': "true", 'f': "false", '{': "a map", '[': "a list"}

// Decode fills target. Its error names the field and never repeats the value,
// which may be a secret.
func Decode[T any](v Value, field string, target *T, options ...json.Options) error {
	if !v.Present() {
		return nil
	}
	err := json.Unmarshal(v.Raw, target, append(options, lenient)...)
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		field += strings.ReplaceAll(strings.NewReplacer("/", ".", "~1", "/").Replace(string(mismatch.JSONPointer)), "~0", "~")
		if kind, known := kindNames[mismatch.JSONKind]; known && mismatch.Err == nil {
			return v.At(mismatch.ByteOffset).Fault(field + " cannot be " + kind)
		}
		return v.At(mismatch.ByteOffset).Fault(field + " has a value that is not valid there")
	}
	if err != nil {
		return v.Fault("cannot read " + field + ": " + err.Error())
	}
	return nil
}
