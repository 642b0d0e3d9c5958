package auditlog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

// maxEvent is the longest event read. The API server takes requests of 3 MiB.
const maxEvent = 16 << 20

const chunkSize = 1 << 20

var errTooLong = input.TooLarge("one event", maxEvent)

// ErrNotALog is wrapped by the error for a file that is something else.
var ErrNotALog = errors.New("holds no Kubernetes audit events")

// ErrEmpty is wrapped by the error for a file with nothing in it.
var ErrEmpty = fmt.Errorf("is empty, so it %w", ErrNotALog)

// Read streams a log, which errors call name, in any of the forms that it is saved in.
func (t *Tally) Read(r io.Reader, name string) error {
	t.sawEvent, t.sawOther = false, false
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
		return hint.With(fmt.Errorf("%s %w", name, ErrEmpty), "an empty log cannot show that no client is stale")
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
	if t.sawOther && !t.sawEvent {
		return hint.With(fmt.Errorf("%s %w, only lines of other logs", name, ErrNotALog),
			"export the streams kube-apiserver-audit-*, and check that the cluster's audit logging is on")
	}
	return nil
}

// meter counts lines, and refuses a record that is too long.
type meter struct {
	source             io.Reader
	lines, sinceRecord int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.sinceRecord > maxEvent {
		return 0, errTooLong
	}
	n, err := m.source.Read(p)
	m.lines, m.sinceRecord = m.lines+bytes.Count(p[:n], []byte{'\n'}), m.sinceRecord+n
	return n, err
}
