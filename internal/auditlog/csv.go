package auditlog

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

func (t *Tally) readCSV(r io.Reader, header []byte) (int, error) {
	source := &meter{source: r}
	rows := csv.NewReader(source)
	// Spreadsheets save with the separator of their locale.
	if at := bytes.IndexAny(header, ",;\t"); at >= 0 {
		rows.Comma = rune(header[at])
	}
	if bytes.ContainsRune(bytes.TrimSpace(header), '\r') {
		return 1, errors.New("its lines end in a bare CR; save it with LF or CRLF")
	}
	rows.FieldsPerRecord = -1
	var names, values []string
	var err error
	for err == nil {
		values, err = rows.Read()
		source.sinceRecord = 0
		switch {
		case err != nil, strings.Trim(strings.Join(values, ""), " \t`") == "":
		case names == nil && slices.ContainsFunc(values, namesColumn):
			names = values
		case names != nil:
			if err := t.addCells(names, values); err != nil {
				line, _ := rows.FieldPos(0)
				return line, err
			}
		}
	}
	if errors.Is(err, io.EOF) && names == nil {
		return 1, errColumns
	}
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return malformed.StartLine, fmt.Errorf("the CSV is cut off or malformed: %w", malformed.Err)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return source.lines + 1, err
}

func namesColumn(cell string) bool {
	name := strings.ToLower(strings.Trim(cell, " @"))
	return name == "message" || name == "subject" || strings.HasSuffix(name, annotation)
}

func (t *Tally) addCells(names, values []string) error {
	if len(values) < len(names) {
		return errors.New("the row is cut off: it has fewer cells than the header")
	}
	row := make(map[string]string, len(names))
	for i, name := range names {
		row[name] = values[i]
	}
	return t.AddRow(row)
}
