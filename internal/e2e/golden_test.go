package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/irsactl/irsactl/internal/lab/setups"
)

// goldenFolder is absolute, since tests change their working folder.
var goldenFolder, _ = filepath.Abs("../../testdata/golden")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join(goldenFolder, name)
	if *update {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if got != string(want) {
		t.Errorf("if this change is meant, run `make golden`\n%s", udiff.Unified(name, "now", string(want), got))
	}
}

func slug(name string) string {
	return regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-")
}

func goldenReports(t *testing.T, name string, args ...string) {
	t.Helper()
	text := run(t, append([]string{"doctor", "--chains"}, args...)...)
	golden(t, name+".txt", fmt.Sprintf("%s%sexit %d\n", text.out, text.err, text.exit))
	golden(t, name+".json", run(t, append([]string{"doctor", "-o", "json"}, args...)...).out)
}

func TestGoldenReports(t *testing.T) {
	for _, s := range setups.All {
		t.Run(s.Name, func(t *testing.T) {
			w := s.World()
			t.Chdir(saved(t, w))
			goldenReports(t, slug(s.Name), append(flagsFor(w, false), "-f", ".")...)
		})
		if s.LiveOnly {
			t.Run(s.Name+" live", func(t *testing.T) {
				w := s.World()
				start(t, w)
				goldenReports(t, slug(s.Name)+"-live", flagsFor(w, true)...)
			})
		}
	}
}
