// Package snapshot saves facts so that they are safe to attach to a ticket.
package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/natefinch/atomic"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

const (
	// Marker is the first key of a snapshot, and has its version.
	Marker = "irsactlSnapshot"
	// Version rises when a field of facts.Snapshot goes or changes its meaning.
	// The reader must then migrate each earlier one.
	Version = 1
)

// Encode returns the facts, less what no verdict depends on and what the reader
// of a ticket has no need to see. With s.Namespace, it holds that one alone. It changes s.
func Encode(s *facts.Snapshot) ([]byte, error) {
	for view := s; view != nil; view = view.Before {
		view.Namespace = s.Namespace
		if s.Namespace != "" {
			confine(view)
		}
		pruneEnvSources(view)
		reached := reachedRoles(view)
		pruneRoles(view, reached)
		prunePolicies(view, reached)
		pruneLabels(view)
		pruneRBAC(view)
		maskExternalIDs(view)
	}
	text, err := json.Marshal(struct {
		Version int             `json:"irsactlSnapshot"`
		Facts   *facts.Snapshot `json:"facts"`
	}{Version, s}, json.Deterministic(true), jsontext.WithIndent(" "), jsontext.AllowInvalidUTF8(true))
	return append(text, '\n'), err
}

// CheckReplaceable refuses a path that holds anything but a snapshot.
func CheckReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		//nolint:nilerr // A file that is not there loses nothing, and Save reports any other cause.
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return input.Unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	// A file that cannot be read shows no marker.
	head, _ := io.ReadAll(io.LimitReader(input.Text(file), 256))
	if bytes.HasPrefix(bytes.TrimLeft(head, "{ \t\r\n"), []byte(`"`+Marker+`"`)) {
		return nil
	}
	return hint.With(fmt.Errorf("%s exists and is not a snapshot, so it is left as it is", path),
		"to read it, put -f before it; to replace it, delete it first")
}

// Save replaces a file atomically, and writes through a link, a pipe or a device.
func Save(path string, text []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return writeThrough(path, text)
	}
	return atomic.WriteFile(path, bytes.NewReader(text))
}

// readerPatience is how long a named pipe may lack a reader.
const readerPatience = 5 * time.Second

// writeThrough writes to what is not a plain file. Opening a pipe waits for its reader.
func writeThrough(path string, text []byte) error {
	var file *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		opened <- err
	}()
	select {
	case <-time.After(readerPatience):
		return errors.New("it is a pipe that nothing reads")
	case err := <-opened:
		if err != nil {
			return err
		}
	}
	_, err := file.Write(text)
	return errors.Join(err, file.Close())
}
