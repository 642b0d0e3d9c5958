package facts

import "strings"

// pendingStart opens a Pending name.
const pendingStart = "(new "

// Pending names a value that AWS will choose when a change is applied, such as a new cluster's
// id or the suffix of a generated name, by the address of what has it. Unlike AfterApply, it can
// be compared: it equals itself, and no text that could be written today. A report may show it.
// A command, a script or a request must not hold it.
func Pending(address string) string {
	// It stands inside ARNs, condition keys, globs and JSON strings, and must not split them.
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == '"':
			return -1
		case r < ' ' || strings.ContainsRune(`:/*?$(){}\`, r):
			return '_'
		}
		return r
	}, address)
	return pendingStart + plain + ")"
}

// HasPending reports whether text holds a Pending name.
func HasPending(text string) bool { return strings.Contains(text, pendingStart) }
