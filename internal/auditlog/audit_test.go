package auditlog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

const subject = "system:serviceaccount:common:fluent-bit"

func event(day int, annotations string) string {
	return fmt.Sprintf(`{"kind":"Event","auditID":"1","user":{"extra":{%q:["fluent-bit-x2x4z"]}},"userAgent":"Fluent-Bit",`+
		`"requestReceivedTimestamp":"2027-01-%02dT00:00:00.000000Z","annotations":{%s}}`, podExtra, day, annotations)
}

func stale(day, seconds int) string {
	return event(day, fmt.Sprintf(`%q:"subject: %s, %s: %d"`, annotation, subject, marker, seconds))
}

// The client restarted, so its newest event is not its largest.
var events = []string{stale(2, 4185802), event(3, ""), stale(1, 7000000)}

func forms() map[string]string {
	each := func(format string, quote func(string) string, separator string) string {
		var parts []string
		for _, e := range events {
			parts = append(parts, fmt.Sprintf(format, quote(e)))
		}
		return strings.Join(parts, separator)
	}
	plain, inCSV := strings.Clone, func(e string) string { return `"` + strings.ReplaceAll(e, `"`, `""`) + `"` }
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte(each("%s", plain, "\n")))
	_ = writer.Close()
	return map[string]string{
		"lines":              "\uFEFF" + each("%s", plain, "\r\n\r\n"),
		"full stop":          strings.Replace(each("%s", plain, "\n"), "4185802", "4185802.", 1),
		"long lines":         event(1, `"x":"`+strings.Repeat("x", 3*chunkSize)+`"`) + "\n" + each("%s", plain, "\n"),
		"gzip":               zipped.String(),
		"S3 export":          each("2027-01-02T00:00:00.000Z %s", plain, "\n"),
		"indented":           each("%s", func(e string) string { return strings.ReplaceAll(e, "{", "{\n") }, "\n"),
		"filter-log-events":  `{"events":[` + each(`{"message":%s}`, strconv.Quote, ",") + `],"searchedLogStreams":[]}`,
		"a shipper's string": each(`{"stream":"stdout","log":%s}`, strconv.Quote, "\n"),
		"a shipper's object": each(`{"_index":"audit","_source":{"event":%s}}`, plain, "\n"),
		"Insights JSON":      "[\n" + each(`{"@timestamp":"2027-01-02 00:00:00.000","@message":%s}`, plain, ",\n") + "]",
		"get-query-results":  `{"results":[` + each(`[{"field":"@message","value":%s}]`, strconv.Quote, ",") + `],"statistics":{},"status":"Complete"}`,
		"Insights CSV":       "@timestamp,@message\n" + each("2027-01-02 00:00:00.000,%s", inCSV, "\n"),
		"spreadsheet CSV":    "Stale tokens\r\n\r\nSubject;pod;userAgent;elapsedSeconds\r\n" + subject + ";fluent-bit-x2x4z;Fluent-Bit;4185802\r\n;;;\r\n",
	}
}

func TestEveryFormGivesTheSameClient(t *testing.T) {
	for name, text := range forms() {
		var tally Tally
		err := tally.Read(strings.NewReader(text), "log")
		if got := tally.Clients(); err != nil || len(got) != 1 || got[0].Subject != subject || got[0].Pod != "fluent-bit-x2x4z" || got[0].ElapsedSeconds != 4185802 {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadLogsAreRefused(t *testing.T) {
	all := forms()
	for text, want := range map[string]string{
		"":                                     "log is empty",
		"subject,elapsedSeconds\rsystem:a,1\r": "bare CR",
		"pod,userAgent\na,b\n":                 "holds no Kubernetes audit events",
		"hello\n":                              "holds no Kubernetes audit events",
		`{"events":[],"nextToken":"x"}`:        "one page of the events",
		`[{"name":"x"}]`:                       "not a Kubernetes audit event",
		events[1] + "\n" + events[0][:90]:      "log:2: an audit event is cut off",
		events[1] + "\n" + strings.Replace(events[0], "4185802", "soon", 1) + "\n": "log:2: a stale-token annotation",
		all["gzip"][:len(all["gzip"])-9]:                                           "cut off",
		all["filter-log-events"][:500]:                                             "cut off",
		strings.Replace(all["get-query-results"], "Complete", "Running", 1):        "had not completed",
		events[1] + strings.Repeat("x", 2*maxEvent):                                "larger than the limit",
	} {
		if err := new(Tally).Read(strings.NewReader(text), "log"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range forms() {
		if len(text) < chunkSize {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := new(Tally).Read(strings.NewReader(text), "log"); err != nil && !strings.HasPrefix(err.Error(), "log") {
			t.Fatalf("%v does not name the file", err)
		}
	})
}
