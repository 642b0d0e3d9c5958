// Package files reads facts from manifests, kubectl and AWS CLI output,
// Terraform plans and snapshots. Each document is recognised by its content.
package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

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
	// MaxObjects is ten times what a cluster of 15,000 pods has.
	MaxObjects = 300_000
	// MaxMembers is for the top of a document, where what irsactl reads has a dozen.
	MaxMembers = 10_000
	// MaxValues is for one YAML object, which takes some 200 bytes for each.
	MaxValues = 1_000_000
	// MaxParts is for the maps of one Kubernetes object, which the API server caps at 3 MiB.
	MaxParts = 100_000
	// MaxPipedFacts is the memory that what is kept of a pipe may take.
	MaxPipedFacts = 320 << 20
)

// Set is the contents of some files, not yet laid over anything.
type Set struct {
	contents
	// given are the paths as they were asked for.
	given []string
	// planFolders hold a plan or a state, which speaks for the Terraform source in and below them.
	planFolders []string
}

// Read reads files, folders and, for "-", stdin. Objects that name no
// namespace take the one given, which may be empty.
func Read(paths []string, stdin io.Reader, namespace string) (*Set, error) {
	set := &Set{contents: contents{namespace: namespace}, given: paths}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if err := set.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	set.dropPlannedSource()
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

// NamesOtherNamespaces reports whether a manifest is outside a namespace.
func (s *Set) NamesOtherNamespaces(namespace string) bool {
	manifests := &s.layers[proposed]
	return slices.ContainsFunc(manifests.ServiceAccounts, func(a facts.ServiceAccount) bool { return a.Namespace != namespace }) ||
		slices.ContainsFunc(manifests.Workloads, func(w facts.Workload) bool { return w.Namespace != namespace })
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

var jsonStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\{\s*["}]|\[\s*[\[{"\]]|[{\[]$)`) })

// readStream adds one file's contents, or nothing if any of it is bad.
func (s *Set) readStream(r io.Reader, name string, valueLimit limit) error {
	r = input.Capped(input.Text(r), name, MaxFile)
	if valueLimit.err != nil {
		r = input.WithinMemory(r, MaxPipedFacts)
	}
	text := bufio.NewReaderSize(r, 16<<10)
	head, err := text.Peek(8 << 10)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read %s: %w", name, err)
	}
	head = bytes.Clone(head)
	start, file, whole := bytes.TrimSpace(head), contents{namespace: s.namespace, objects: new(atomic.Int64)}, value{file: name}
	switch releaseNamespace, isRelease := helmRelease(head); {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return unusable(whole, binaryPlan)
	case bytes.IndexByte(head, 0) >= 0:
		return hint.With(unusableError{at: whole}, "it is binary, or UTF-16 without a byte order mark; "+readable)
	case isRelease:
		file.namespace = cmp.Or(releaseNamespace, file.namespace)
		err = file.readYAML(&helmManifests{lines: text}, name)
	case jsonStart().Match(start):
		err = file.readJSON(text, name, 1, valueLimit)
	case bytes.HasPrefix(bytes.ToUpper(start[:min(3, len(start))]), []byte("%7B")):
		if whole.raw, err = input.ReadAll(text, name, int64(policyLimit.bytes)); err == nil {
			err = file.barePolicy(whole)
		}
	default:
		err = file.readYAML(text, name)
	}
	if err != nil || file.recognised == 0 {
		return explainUnread(whole, head, &file, err)
	}
	if len(file.plans) > 0 && name != facts.Stdin {
		s.planFolders = append(s.planFolders, filepath.Dir(name))
	}
	s.add(&file)
	return nil
}
