// Package input turns a user's file into UTF-8 text of a bounded size.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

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
