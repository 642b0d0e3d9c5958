package input

import (
	"regexp"
	"sync"
)

// Pattern compiles an expression when it is first used, since most runs need few.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
