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
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
		return hint.With(fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err)), "-f takes a file, a folder, or - for standard input")
	}
	if info.IsDir() {
		return s.readFolder(path)
	}
	return s.readFile(path)
}

func (s *Set) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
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

// unusableError is a file that is recognised, and needs another command to make
// it readable. With no why, it is not recognised at all.
type unusableError struct {
	at  value
	why string
}

func (e unusableError) Error() string {
	if e.why == "" {
		return e.at.origin().String() + " is not something that irsactl reads"
	}
	return e.at.origin().String() + " " + e.why
}

func unusable(at value, why, remedy string) error { return hint.With(unusableError{at, why}, remedy) }

const (
	renderHelm = "render it first: helm template RELEASE CHART -n NAMESPACE | irsactl doctor -n NAMESPACE -f -"
	showPlan   = "turn it into JSON first: terraform show -json FILE > plan.json"
	readable   = "-f reads manifests, `kubectl get -o json|yaml`, the AWS CLI's JSON or YAML, `terraform show -json` and snapshots"
)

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

// explainUnread says what a file that gave no facts seems to be.
func explainUnread(file value, head []byte, read *contents, err error) error {
	_, malformed := errors.AsType[syntaxError](err)
	looksLike := func(pattern string) bool { return regexp.MustCompile(pattern).Match(head) }
	switch name := strings.ToLower(filepath.Base(file.file)); {
	case err != nil && !malformed:
		return err
	case looksLike(`(?m)^(resource|module|terraform|data|provider) ["{]`):
		return unusable(file, "is Terraform source", "plan it first: terraform plan -out tfplan && terraform show -json tfplan > plan.json")
	case looksLike(`^\s*(An error occurred|aws: |Error from server|error: |Error: |Unable to locate credentials)`):
		return unusable(file, "holds an error message where a command's output should be", "run that command again")
	case looksLike(`^(NAMESPACE|NAME) {2,}|^Name: {2,}|^ROLES?\t`):
		return unusable(file, "is a table for people to read", "save it with `kubectl get -o yaml` or `aws --output json`")
	case malformed && looksLike(`apiVersion|"Roles?"|(?m:^Roles?:)|RoleDetailList|Statement|format_version|irsactlSnapshot|"cluster"|association|OpenIDConnect|ClientIDList|SummaryMap`):
		return err
	case malformed:
		return foreignError{err}
	case read.layers[observed].Skipped.Objects == 0:
		return unusable(file, "is empty", "check that the command that wrote it succeeded")
	case strings.HasPrefix(name, "values"), name == "chart.yaml", looksLike(`(?m)^(serviceAccount|replicaCount|fullnameOverride):`):
		return unusable(file, "is part of a Helm chart, not a manifest", renderHelm)
	}
	return unusable(file, "", readable)
}

// foreignError marks a file that does not parse and shows no sign of being ours.
type foreignError struct{ error }

func (e foreignError) Unwrap() error { return e.error }

func (s *Set) readFolder(root string) error {
	before := s.recognised
	var firstUnusable error
	// The final separator makes the walk follow a root that is a symbolic link.
	err := filepath.WalkDir(filepath.Clean(root)+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && filepath.Clean(path) != filepath.Clean(root) && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules")
		switch {
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case entry.IsDir():
			return nil
		case hidden || !isCandidate(path):
			s.layers[observed].Skipped.Files++
			return nil
		}
		err = s.readFile(path)
		recognised, isUnusable := errors.AsType[unusableError](err)
		if _, isForeign := errors.AsType[foreignError](err); !isUnusable && !isForeign {
			return err
		}
		s.layers[observed].Skipped.Files++
		if recognised.why != "" {
			s.layers[observed].Coverage = append(s.layers[observed].Coverage, facts.Coverage{Kind: facts.KindFiles, Name: path, Gap: err.Error()})
			if firstUnusable == nil {
				firstUnusable = err
			}
		}
		return nil
	})
	switch {
	case err != nil || s.recognised > before:
		return err
	case firstUnusable != nil:
		return firstUnusable
	}
	return hint.With(fmt.Errorf("the folder %s has no file that irsactl reads", root), readable)
}

// isCandidate leaves out documents, source code and backups, whose examples and
// old versions are not facts, and anything that is not a plain file.
func isCandidate(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (HasDataExtension(path) || filepath.Ext(path) == "")
}

// HasDataExtension reports whether a name ends as saved output usually does.
func HasDataExtension(path string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml", ".txt", ".out", ".tfplan", ".tfstate"}, strings.ToLower(filepath.Ext(path)))
}
