// Package hint attaches a next step to an error. An error is lower case, has no
// full stop and names its cause; each hint is printed on a line below it.
package hint

import "errors"

type hinted struct {
	error
	hints []string
}

func (h hinted) Unwrap() error { return h.error }

// With returns err with hints attached.
func With(err error, hints ...string) error { return hinted{err, hints} }

// Of returns the hints attached anywhere in err's chain, outermost first.
func Of(err error) []string {
	var h hinted
	if !errors.As(err, &h) {
		return nil
	}
	return append(h.hints[:len(h.hints):len(h.hints)], Of(h.error)...)
}
