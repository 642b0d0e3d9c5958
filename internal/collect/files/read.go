// Package files reads facts from manifests, kubectl and AWS CLI output,
// Terraform plans and snapshots. Each document is recognised by its content.
package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

// The limits on input. A JSON dump of 15,000 pods is about a fifth of MaxFile.
const (
	MaxFile       = 1 << 30
	MaxPipedValue = 48 << 20
	MaxYAMLObject = 16 << 20
	MaxDepth      = 200
)

// Set is the contents of some files, not yet laid over anything.
type Set struct{ contents }

// Read reads files, folders and, for "-", stdin. Objects that name no
// namespace take the one given, which may be empty.
func Read(paths []string, stdin io.Reader, namespace string) (*Set, error) {
	set := &Set{contents{namespace: namespace}}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if err := set.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// ReadFS adds the files at the top of a file system.
func (s *Set) ReadFS(files fs.ReadDirFS) error {
	entries, err := files.ReadDir(".")
	for i := 0; err == nil && i < len(entries); i++ {
		var text []byte
		if text, err = fs.ReadFile(files, entries[i].Name()); err == nil {
			err = s.readStream(bytes.NewReader(text), entries[i].Name(), limit{})
		}
	}
	return err
}

// HasMoreThanSnapshot reports whether other files are laid over a snapshot.
func (s *Set) HasMoreThanSnapshot() bool { return s.recognised > len(s.snapshots) }

// ChangesAWS reports whether the files describe anything in IAM, or hold a plan.
func (s *Set) ChangesAWS() bool {
	return len(s.plans)+len(s.layers[observed].Roles)+len(s.layers[observed].Providers) > 0
}

// RolesInUse returns others with the roles that the files name or change, so that
// a live run can read them too.
func (s *Set) RolesInUse(others map[string]bool) map[string]bool {
	roles := map[string]bool{}
	// Whatever is wrong with the files is reported when they are laid over the rest.
	if alone, err := s.Over(nil, Choice{AnyCluster: true}); err == nil {
		roles = alone.RolesInUse()
	}
	maps.Copy(roles, others)
	return roles
}

func (s *Set) readPath(path string, stdin io.Reader) error {
	if path == facts.Stdin {
		return s.readStream(stdin, path, pipeLimit)
	}
	info, err := os.Stat(path)
	if err != nil {
		return hint.With(input.Unreadable(path, err), "-f takes a file, a folder, or - for standard input")
	}
	if info.IsDir() {
		return s.readFolder(path)
	}
	return s.readFile(path)
}

func (s *Set) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return input.Unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > MaxFile {
		return input.TooLarge(path, MaxFile)
	}
	if !info.Mode().IsRegular() {
		return s.readStream(file, path, pipeLimit)
	}
	return s.readStream(file, path, limit{})
}

// readStream adds one file's contents, or nothing if any of it is bad.
func (s *Set) readStream(r io.Reader, name string, valueLimit limit) error {
	text := bufio.NewReaderSize(input.Capped(input.Text(r), name, MaxFile), 64<<10)
	head, err := text.Peek(8 << 10)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read %s: %w", name, err)
	}
	head = bytes.Clone(head)
	start, file, whole := bytes.TrimSpace(head), contents{namespace: s.namespace}, value{file: name}
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return unusable(whole, "is a binary Terraform plan, or another zip file", showPlan)
	case bytes.IndexByte(head, 0) >= 0:
		return unusable(whole, "", "it is binary, or UTF-16 without a byte order mark; "+readable)
	case regexp.MustCompile(`^(\{\s*["}]|\[\s*[\[{"\]]|[{\[]$)`).Match(start):
		err = file.readJSON(text, name, 1, valueLimit)
	case bytes.HasPrefix(bytes.ToUpper(start), []byte("%7B")):
		if whole.raw, err = input.ReadAll(text, name, int64(policyLimit.bytes)); err == nil {
			err = file.barePolicy(whole)
		}
	default:
		err = file.readYAML(text, name)
	}
	if err != nil || file.recognised == 0 {
		return explainUnread(whole, head, &file, err)
	}
	s.add(&file)
	return nil
}
