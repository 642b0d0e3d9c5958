package document

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a top-level object, or an item of a list.
type Object struct {
	Members
	Start Value
	// Order has the members as they stand, repeated ones too.
	Order []Member
	// ListKind is the kind of the list that it is an item of, such as PodList.
	ListKind string
	// HadItems marks a list, whose items have been handed over before it.
	HadItems bool
}

// Member is a value with its name.
type Member struct {
	Name string
	Value
}

// Handler takes the documents of a file, in order.
type Handler interface {
	Object(Object) error
	// Scalar takes a document that is neither an object nor a list.
	Scalar(Value) error
}

// IsApplied reports whether a Kubernetes object comes from a cluster.
func (d Object) IsApplied() bool {
	meta := d.Members["metadata"].Members()
	return meta["uid"].Present() || meta["resourceVersion"].Present()
}

// Whole returns the document as one value, with each member on its own line.
func (d Object) Whole() Value {
	text, line := []byte{'{'}, d.Start.Line
	for i, member := range d.Order {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendLineBreaks(text, member.Line-line)
		text, _ = jsontext.AppendQuote(text, member.Name)
		text = append(append(text, ':'), member.Raw...)
		line = member.Line + bytes.Count(member.Raw, []byte{'\n'})
	}
	return Value{append(text, '}'), d.Start.File, d.Start.Line}
}
