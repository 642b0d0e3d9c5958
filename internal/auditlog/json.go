package auditlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// documents reads JSON that is not one event to a line.
type documents struct {
	*Tally
	source  *meter
	decoder *jsontext.Decoder
}

func (t *Tally) readDocuments(r io.Reader) (int, error) {
	d := documents{Tally: t, source: &meter{source: r}}
	d.decoder = jsontext.NewDecoder(d.source, lenient)
	var err error
	for err == nil {
		if d.decoder.PeekKind() == '[' {
			err = d.records()
		} else {
			err = d.envelope()
		}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("not valid JSON: %w", syntax.Err)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return 1 + d.source.lines - bytes.Count(d.decoder.UnreadBuffer(), []byte{'\n'}), err
}

// envelope reads an object that holds a list of records, or is one itself.
func (d *documents) envelope() error {
	if token, err := d.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return cmp.Or(err, errNoEvents)
	}
	rest, listed := map[string]jsontext.Value{}, false
	for d.decoder.PeekKind() != '}' {
		token, err := d.decoder.ReadToken()
		if err != nil {
			return err
		}
		if name := token.String(); slices.Contains([]string{"events", "logEvents", "results", "items"}, name) && d.decoder.PeekKind() == '[' {
			listed, err = true, d.records()
		} else {
			var value jsontext.Value
			value, err = d.decoder.ReadValue()
			rest[name] = value.Clone()
		}
		if err != nil {
			return err
		}
	}
	d.source.sinceRecord = 0
	if _, err := d.decoder.ReadToken(); err != nil {
		return err
	}
	if status := rest["status"]; listed && status.Kind() == '"' && string(status) != `"Complete"` {
		return errors.New("the query had not completed, so its results are not whole")
	}
	if more := rest["nextToken"].Kind() == '"' || rest["NextToken"].Kind() == '"'; listed && more && len(d.clients) == 0 && d.decoder.PeekKind() == 0 {
		return errors.New("this is one page of the events, and has no stale token; export without --max-items and --no-paginate")
	}
	if listed {
		return nil
	}
	return d.addMembers(rest)
}

var errNoEvents = errors.New("this is not a Kubernetes audit event")

func (d *documents) records() error {
	_, err := d.decoder.ReadToken()
	for first := true; err == nil && d.decoder.PeekKind() != ']'; first = false {
		var value jsontext.Value
		// The first record is read in any case, to be sure of what the file is.
		if value, err = d.decoder.ReadValue(); err == nil && (first || !d.sawEvent && isEvent(value) || bytes.Contains(value, []byte(marker)) || bytes.Contains(value, []byte(`"elapsed`))) {
			err = d.addRecord(value)
		}
		d.source.sinceRecord = 0
	}
	if err == nil {
		_, err = d.decoder.ReadToken()
	}
	return err
}

func (d *documents) addRecord(value jsontext.Value) error {
	var members map[string]jsontext.Value
	var cells []struct {
		Field string         `json:"field"`
		Value jsontext.Value `json:"value"`
	}
	switch {
	case value.Kind() == '"':
		members = map[string]jsontext.Value{"message": value}
	case value.Kind() == '[' && json.Unmarshal(value, &cells, lenient) == nil:
		members = map[string]jsontext.Value{}
		for _, cell := range cells {
			members[cell.Field] = cell.Value
		}
	case json.Unmarshal(value, &members, lenient) != nil:
		return errNoEvents
	}
	return d.addMembers(members)
}

func (d *documents) addMembers(members map[string]jsontext.Value) error {
	if members["auditID"] != nil || members["annotations"] != nil || members["requestURI"] != nil {
		whole, err := json.Marshal(members, lenient)
		return cmp.Or(err, d.addEvent(whole))
	}
	row := make(map[string]string, len(members))
	for name, value := range members {
		row[name] = string(unquoted(value))
	}
	if err := d.AddRow(row); !errors.Is(err, errColumns) {
		return err
	}
	return fmt.Errorf("%w, and %w", errNoEvents, errColumns)
}

// unquoted returns a string's contents, and any other value as it is.
func unquoted(value jsontext.Value) []byte {
	if value.Kind() == '"' {
		// The only error is for invalid UTF-8, which is replaced.
		value, _ = jsontext.AppendUnquote(nil, value)
	}
	return value
}
