// Package golden supports the tests that need no server: it compares output with
// pinned files, and turns a setup into facts.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

var update = flag.Bool("update", false, "rewrite the golden files and the generated docs")

// Updating reports whether the tests were asked to rewrite what they pin.
func Updating() bool { return *update }

// Folder holds golden files.
type Folder string

// In makes the path absolute, since tests change their working folder.
func In(path string) Folder {
	absolute, err := filepath.Abs(path)
	if err != nil {
		panic(err)
	}
	return Folder(absolute)
}

// Want requires a file to hold exactly this text.
func (f Folder) Want(t testing.TB, name, got string) {
	t.Helper()
	path := filepath.Join(string(f), name)
	if Updating() {
		Must(t, os.MkdirAll(string(f), 0o755))
		Must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	Must(t, err)
	if got != string(want) {
		t.Errorf("if this change is meant, run `make golden`\n%s", udiff.Unified(name, "now", string(want), got))
	}
}

// Slug makes a file's name of a setup's.
func Slug(name string) string {
	return regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-")
}

// Must ends a test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
