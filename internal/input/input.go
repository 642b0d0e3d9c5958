// Package input turns a user's file into UTF-8 text of a bounded size.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/metrics"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes r by its byte order mark, and passes it through without one.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadAll returns the text of r, which errors call name, or refuses it for
// being longer than limit bytes.
func ReadAll(r io.Reader, name string, limit int64) ([]byte, error) {
	var text bytes.Buffer
	if _, err := text.ReadFrom(io.LimitReader(Text(r), limit+1)); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if int64(text.Len()) > limit {
		return nil, TooLarge(name, limit)
	}
	return text.Bytes(), nil
}

// TooLarge is the refusal of an input that is past its limit.
func TooLarge(name string, limit int64) error {
	if limit >= 1<<20 {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return fmt.Errorf("%s is larger than the limit of %d KiB", name, limit>>10)
}

// Capped returns a reader that fails once r has given more than limit bytes.
func Capped(r io.Reader, name string, limit int64) io.Reader {
	return io.MultiReader(io.LimitReader(r, limit), overflow{r, TooLarge(name, limit)})
}

type overflow struct {
	rest io.Reader
	err  error
}

func (o overflow) Read(p []byte) (int, error) {
	if n, err := o.rest.Read(p); n == 0 {
		return 0, err
	}
	return 0, o.err
}

// Unreadable words an error of the os package, which would repeat the path.
func Unreadable(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
}

// WithinMemory returns a reader that fails once the program has come to hold
// limit bytes more than it did. No count of objects bounds that, since one
// object can be made to keep much.
func WithinMemory(r io.Reader, limit uint64) io.Reader {
	return &memoryGuard{source: r, limit: limit, start: liveHeap()}
}

type memoryGuard struct {
	source       io.Reader
	limit, start uint64
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (g *memoryGuard) Read(p []byte) (int, error) {
	if liveHeap() > g.start+g.limit {
		return 0, fmt.Errorf("what is kept of the pipe is larger than the limit of %d MiB; save it to a file", g.limit>>20)
	}
	return g.source.Read(p)
}
