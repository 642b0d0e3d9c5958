package hint

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
)

func TestHintsSurviveWrapping(t *testing.T) {
	err := With(fmt.Errorf("reading: %w", With(io.EOF, "inner")), "outer")
	if got := Of(err); !slices.Equal(got, []string{"outer", "inner"}) || !errors.Is(err, io.EOF) || err.Error() != "reading: EOF" {
		t.Errorf("got %v with %q", err, got)
	}
}

func TestSimilar(t *testing.T) {
	candidates := []string{"api", "payments", "prod-mailer", "web-sa"}
	for name, want := range map[string]string{"apy": "api", "API": "api", "paymnets": "payments", "mailer": "prod-mailer", "web": "web-sa", "api": "", "db": ""} {
		if got, ok := Similar(name, candidates); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %t", name, got, ok)
		}
	}
}
