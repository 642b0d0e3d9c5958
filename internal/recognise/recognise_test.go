package recognise

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

func file(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r", "")
}

func read(tb testing.TB, log string, since time.Time) []facts.Evidence {
	tb.Helper()
	found, err := Log(strings.NewReader(log), facts.Evidence{Origin: facts.Origin{File: "a.log"}}, since)
	if err != nil {
		tb.Fatal(err)
	}
	return found
}

func summary(found []facts.Evidence) string {
	var fields []string
	for _, e := range found {
		fields = append(fields, string(e.Error), e.Caller, e.Action, e.Resource, e.Host, string(e.DeniedBy), string(e.Library), e.SDK.Name,
			e.ServiceAccount.String())
		if e.ExplicitDeny {
			fields = append(fields, "explicit")
		}
	}
	return strings.Join(strings.Fields(strings.Join(fields, " ")), " ")
}

func TestMessages(t *testing.T) {
	healthy := file(t, "healthy.log")
	for _, entry := range strings.Split(file(t, "messages.txt"), "=== ")[1:] {
		want, text, _ := strings.Cut(entry, "\n")
		stamped := regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(text, "2026-01-01T10:00:00.123456789Z $1")
		for form, found := range map[string][]facts.Evidence{
			"message":  Message(text, facts.Evidence{}),
			"in noise": read(t, healthy+text+healthy, time.Time{}),
			"stamped":  read(t, stamped, time.Time{}),
			"pasted":   Message(strings.ReplaceAll(text, " is not ", "\u00a0is\u00a0not\u00a0"), facts.Evidence{}),
			"CRLF":     read(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), time.Time{}),
		} {
			if got := summary(found); got != want {
				t.Errorf("%s: %s got %q\nwant %q", form, text, got, want)
			}
		}
	}
}

func TestHealthyLog(t *testing.T) {
	for _, e := range read(t, file(t, "healthy.log"), time.Time{}) {
		t.Errorf("line %d gave %s", e.Origin.Line, e.Error)
	}
}

func TestTimes(t *testing.T) {
	since := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	for _, form := range []string{
		"2026-01-01T%02d:30:00.000000000Z %s", "[pod/a/b] 2026-01-01T%02d:30:00Z %s", `{"ts":"2026-01-01T%02d:30:00+00:00","msg":"%s"}`,
		`level=error time="2026-01-01T%02d:30:00Z" msg="%s"`, "[2026-01-01 %02d:30:00,000 +0000] %s",
	} {
		var log string
		for _, hour := range []int{9, 10, 12, 11} {
			log += fmt.Sprintf(form+"\n", hour, "Incorrect token audience")
		}
		found := read(t, log, since)
		if len(found) != 1 || found[0].Count != 3 || found[0].Origin.Line != 3 || !found[0].Time.Equal(since.Add(150*time.Minute)) {
			t.Errorf("%s: got %+v", form, found)
		}
	}
	if found := read(t, "2020-01-01 10:00:00 Incorrect token audience", since); len(found) != 1 || !found[0].Time.IsZero() {
		t.Errorf("a time with no zone gave %+v", found)
	}
}

func TestLongLines(t *testing.T) {
	for pad := window - 30; pad < window+5; pad++ {
		found := read(t, strings.Repeat("x", pad)+" Incorrect token audience "+strings.Repeat("y", 2*window), time.Time{})
		if got := summary(found); got != "audience-refused" {
			t.Fatalf("after %d bytes: got %q", pad, got)
		}
	}
}

func TestFloodHidesNoKind(t *testing.T) {
	var log strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&log, "User: arn:aws:iam::111122223333:user/u%d is not authorized to perform: s3:GetObject\n", i)
	}
	found := read(t, log.String()+"Incorrect token audience", time.Time{})
	if len(found) > 2*maxDistinct+2 || found[len(found)-1].Error != facts.AudienceRefused {
		t.Errorf("got %d results, ending in %s", len(found), found[len(found)-1].Error)
	}
}

func TestEveryPhrasePassesTheSieve(t *testing.T) {
	missed := func(phrase string) bool {
		return slices.ContainsFunc([]string{"", " ", "  ", "   "}, func(pad string) bool { return !anchors().in([]byte(pad + phrase)) })
	}
	for _, r := range slices.Concat(answers, troubles, wrappers) {
		for _, phrase := range r.phrases {
			if missed(phrase) && (r.needs == nil || slices.ContainsFunc(r.needs, missed)) {
				t.Errorf("%q has no anchor", phrase)
			}
		}
	}
}

func FuzzLog(f *testing.F) {
	for entry := range strings.SplitSeq(file(f, "messages.txt"), "=== ") {
		f.Add(entry)
	}
	f.Add("User: arn:aws:iam::111122223333:user/AKIAIOSFODNN7EXAMPLE is not authorized to perform: s3:GetObject on resource: arn:aws:s3:::a?b=c")
	plain := regexp.MustCompile(`^[\w+=,.@/:*!-]{0,256}$`)
	key := regexp.MustCompile(`\bAKIA[A-Z0-9]{16}\b`)
	session := regexp.MustCompile(`^arn:aws:sts:[^:]*:\d*:assumed-role/[^/]*/(.*)`)
	f.Fuzz(func(t *testing.T, log string) {
		for _, e := range append(read(t, log, time.Time{}), Message(log, facts.Evidence{})...) {
			for _, field := range []string{e.Caller, e.Action, e.Resource, e.Host, e.ServiceAccount.String()} {
				name := session.FindStringSubmatch(field)
				if !plain.MatchString(field) || key.MatchString(field) || name != nil && name[1] != "session" && !facts.IsNodeSession(name[1]) {
					t.Errorf("a field holds %q", field)
				}
			}
		}
	})
}

func BenchmarkLog(b *testing.B) {
	const routine = `2026-01-01T10:00:00.123456789Z {"level":"info","msg":"request served","path":"/api/v1/orders/8123","status":200,"ms":12}` + "\n"
	log := []byte(strings.Repeat(strings.Repeat(routine, 2000)+file(b, "healthy.log")+file(b, "messages.txt"), 20))
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if found, err := Log(bytes.NewReader(log), facts.Evidence{}, time.Time{}); err != nil || len(found) == 0 {
			b.Fatal(found, err)
		}
	}
}
