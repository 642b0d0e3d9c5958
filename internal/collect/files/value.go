package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Repeated keys are left for the policy parser to report, and invalid UTF-8 in
// a comment or description is no reason to refuse a file.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// value is a piece of JSON with its place in a file. YAML is turned into JSON
// that has the same line breaks, so one reader serves both.
type value struct {
	raw  []byte
	file string
	line int
}

// object is a JSON object's members by name. A missing one is an empty value.
type object map[string]value

func (v value) present() bool { return len(v.raw) > 0 && v.raw[0] != 'n' }

func (v value) is(kind jsontext.Kind) bool { return jsontext.Value(v.raw).Kind() == kind }

func (v value) origin() facts.Origin { return facts.Origin{File: v.file, Line: v.line} }

func (v value) fault(why string) error { return fmt.Errorf("%s: %s", v.origin(), why) }

// at returns the place of a byte of the value.
func (v value) at(offset int64) value {
	v.line += bytes.Count(v.raw[:min(int(offset), len(v.raw))], []byte{'\n'})
	return v
}

// text returns a string's contents, and "" for anything else.
func (v value) text() string {
	if !v.is('"') {
		return ""
	}
	// The only error is for invalid UTF-8, which is replaced.
	text, _ := jsontext.AppendUnquote(nil, v.raw)
	return string(text)
}

// children calls visit for each member of an object or element of an array. The
// value has been through a decoder once, so it cannot be malformed.
func (v value) children(visit func(name string, child value)) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(v.raw), lenient)
	_, _ = decoder.ReadToken()
	counted, line := 0, v.line
	for kind := decoder.PeekKind(); kind != '}' && kind != ']' && kind != 0; kind = decoder.PeekKind() {
		var name string
		if v.is('{') {
			token, _ := decoder.ReadToken()
			name = token.String()
		}
		raw, _ := decoder.ReadValue()
		end := int(decoder.InputOffset())
		start := end - len(raw)
		line += bytes.Count(v.raw[counted:start], []byte{'\n'})
		counted = start
		visit(name, value{v.raw[start:end], v.file, line})
	}
}

func (v value) members() object {
	members := object{}
	if v.is('{') {
		v.children(func(name string, child value) { members[name] = child })
	}
	return members
}

func (v value) items() []value {
	var items []value
	if v.is('[') {
		v.children(func(_ string, child value) { items = append(items, child) })
	}
	return items
}

// get follows member names, and takes the first element of any list on the way.
func (v value) get(path ...string) value {
	for _, name := range path {
		if items := v.items(); len(items) > 0 {
			v = items[0]
		}
		v = v.members()[name]
	}
	return v
}

// folded finds a member whatever its letter case, in which AWS's tools differ.
func (o object) folded(name string) value {
	if member, found := o[name]; found {
		return member
	}
	for key, member := range o {
		if strings.EqualFold(key, name) {
			return member
		}
	}
	return value{}
}

var kindNames = map[jsontext.Kind]string{'"': "a string", '0': "a number", 't': "true", 'f': "false", '{': "a map", '[': "a list"}

// decode fills target. Its error names the field and never repeats the value,
// which may be a secret.
func decode[T any](v value, field string, target *T, options ...json.Options) error {
	if !v.present() {
		return nil
	}
	err := json.Unmarshal(v.raw, target, append(options, lenient)...)
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		field += strings.ReplaceAll(strings.NewReplacer("/", ".", "~1", "/").Replace(string(mismatch.JSONPointer)), "~0", "~")
		if kind, known := kindNames[mismatch.JSONKind]; known && mismatch.Err == nil {
			return v.at(mismatch.ByteOffset).fault(field + " cannot be " + kind)
		}
		return v.at(mismatch.ByteOffset).fault(field + " has a value that is not valid there")
	}
	if err != nil {
		return v.fault("cannot read " + field + ": " + err.Error())
	}
	return nil
}

// lineReader counts the lines that have passed, in reads small enough that what
// a decoder has buffered is quick to count back.
type lineReader struct {
	source io.Reader
	lines  int
	// sinceValue is how much has been read for the value in hand.
	sinceValue int
	limit      limit
}

// limit caps one value, so that it is refused before it is in memory. Its zero value caps nothing.
type limit struct {
	bytes int
	err   error
}

var (
	pipeLimit = limit{MaxPipedValue, fmt.Errorf("one value is larger than the limit of %d MiB for a pipe; save it to a file", MaxPipedValue>>20)}
	// policyLimit leaves room for any indentation.
	policyLimit = limit{1 << 20, fmt.Errorf("the policy is larger than the limit of %d characters", policy.MaxSize)}
)

func (r *lineReader) Read(p []byte) (int, error) {
	if r.sinceValue > r.limit.bytes && r.limit.err != nil {
		return 0, r.limit.err
	}
	n, err := r.source.Read(p[:min(len(p), 16<<10)])
	r.lines += bytes.Count(p[:n], []byte{'\n'})
	r.sinceValue += n
	return n, err
}
