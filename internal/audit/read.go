package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

// MaxEvent is the longest event read. The API server takes requests of 3 MiB.
const MaxEvent = 16 << 20

const chunkSize = 1 << 20

var errTooLong = input.TooLarge("one event", MaxEvent)

// ErrNotALog is wrapped by the error for a file that is something else.
var ErrNotALog = errors.New("holds no Kubernetes audit events")

// Read streams a log, which errors call name, in any of the forms that it is saved in.
func (t *Tally) Read(r io.Reader, name string) error {
	raw := bufio.NewReader(r)
	r = raw
	if magic, _ := raw.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		var err error
		if r, err = gzip.NewReader(raw); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	text := bufio.NewReaderSize(input.Text(r), 64<<10)
	// A read error comes again, with its line, from the reader chosen below.
	head, _ := text.Peek(64 << 10)
	head = bytes.TrimSpace(head)
	firstLine, _, _ := bytes.Cut(head, []byte{'\n'})
	// A spreadsheet may have put a title above the header.
	header := regexp.MustCompile(`(?im)^(?:[^{\n]*[,;\t])?[" ]*(?:@?message|subject|annotations\.\S+stale-token)[" ]*(?:[,;\t][^{\n]*|\r?)$`).FindIndex(head)
	var line int
	var err error
	switch looksLike := func(pattern string, in []byte) bool { return regexp.MustCompile(pattern).Match(in) }; {
	case len(head) == 0:
		return hint.With(fmt.Errorf("%s is empty, so it %w", name, ErrNotALog), "an empty log cannot show that no client is stale")
	case looksLike(`^(\[|\{\s*\n|.*?"(events|logEvents|results|items)"\s*:\s*\[)`, head) && !looksLike(`^\{"kind":\s*"Event",.*"auditID"`, firstLine[:min(len(firstLine), 200)]):
		line, err = t.readDocuments(text)
	case header != nil:
		line, err = t.readCSV(text, head[header[0]:header[1]])
	case looksLike(`"(auditID|requestURI)\\?"|audit\.k8s\.io|`+marker, head):
		line, err = t.readLines(text)
	default:
		return hint.With(fmt.Errorf("%s %w", name, ErrNotALog),
			"-f reads JSON Lines, gzip, `aws logs filter-log-events` output, and Logs Insights exports in CSV or JSON")
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut off")
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", name, line, err)
	}
	return nil
}

type chunk struct {
	text      []byte
	firstLine int
}

type lineError struct {
	line int
	error
}

// readLines parses only the lines that have the marker, on every processor.
func (t *Tally) readLines(r io.Reader) (int, error) {
	tallies := make([]Tally, min(4, runtime.GOMAXPROCS(0)))
	work, free := make(chan chunk), make(chan []byte, len(tallies)+2)
	var workers errgroup.Group
	for i := range tallies {
		workers.Go(func() (failed error) {
			for c := range work {
				if failed == nil {
					failed = tallies[i].addLines(c)
				}
				free <- c.text[:0]
			}
			return failed
		})
	}
	for range cap(free) {
		free <- make([]byte, 0, chunkSize)
	}
	line, err := cutLines(r, work, free)
	close(work)
	if failed, ok := errors.AsType[lineError](workers.Wait()); ok {
		return failed.line, failed.error
	}
	for _, tally := range tallies {
		for _, client := range tally.clients {
			t.add(client)
		}
	}
	return line, err
}

// cutLines sends whole lines, a buffer at a time.
func cutLines(r io.Reader, work chan<- chunk, free <-chan []byte) (int, error) {
	line, text := 1, <-free
	for {
		n, err := r.Read(text[len(text):cap(text)])
		if text = text[:len(text)+n]; err == nil && len(text) < cap(text) {
			continue
		}
		end := bytes.LastIndexByte(text, '\n') + 1
		lines := bytes.Count(text[:end], []byte{'\n'})
		switch last := bytes.TrimSpace(text[end:]); {
		case len(last) > MaxEvent || end == 0 && len(text) > MaxEvent:
			return line + lines, errTooLong
		case errors.Is(err, io.EOF) && bytes.HasPrefix(last, []byte{'{'}) && !jsontext.Value(last).IsValid(lenient):
			return line + lines, errEvent
		case errors.Is(err, io.EOF):
			work <- chunk{text, line}
			return line, nil
		case err != nil:
			return line + lines, err
		case end == 0:
			text = slices.Grow(text, len(text))
			continue
		}
		next := append(<-free, text[end:]...)
		work <- chunk{text[:end], line}
		line, text = line+lines, slices.Grow(next, 1)
	}
}

func (t *Tally) addLines(c chunk) error {
	// The search starts at a rare letter, which makes it several times faster.
	needle := []byte(marker[len("seconds after "):])
	for from := 0; ; {
		at := bytes.Index(c.text[from:], needle)
		if at < 0 {
			return nil
		}
		start := bytes.LastIndexByte(c.text[:from+at], '\n') + 1
		line, _, _ := bytes.Cut(c.text[start:], []byte{'\n'})
		from = start + len(line)
		// Exports to S3 and `aws logs tail` put a time in front of the event.
		err := errEvent
		if brace := bytes.IndexByte(line, '{'); brace >= 0 {
			err = t.addEvent(line[brace:])
		} else if subject := bytes.Index(line, []byte("subject: ")); subject >= 0 {
			err = t.addAnnotated(Client{Requests: 1}, strings.Trim(string(line[subject:]), "\",\r "))
		}
		if err != nil {
			return lineError{c.firstLine + bytes.Count(c.text[:start], []byte{'\n'}), err}
		}
	}
}

// meter counts lines, and refuses a record that is too long.
type meter struct {
	source             io.Reader
	lines, sinceRecord int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.sinceRecord > MaxEvent {
		return 0, errTooLong
	}
	n, err := m.source.Read(p)
	m.lines, m.sinceRecord = m.lines+bytes.Count(p[:n], []byte{'\n'}), m.sinceRecord+n
	return n, err
}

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
	if status := string(rest["status"]); listed && rest["statistics"] != nil && status != `"Complete"` {
		return errors.New("the query had not completed, so its results are not whole")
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
		if value, err = d.decoder.ReadValue(); err == nil && (first || bytes.Contains(value, []byte(marker)) || bytes.Contains(value, []byte(`"elapsed`))) {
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
		if value.Kind() == '"' {
			// The only error is for invalid UTF-8, which is replaced.
			value, _ = jsontext.AppendUnquote(nil, value)
		}
		row[name] = string(value)
	}
	if err := d.AddRow(row); !errors.Is(err, errColumns) {
		return err
	}
	return fmt.Errorf("%w, and %w", errNoEvents, errColumns)
}
