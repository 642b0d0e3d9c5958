package chain

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// TypoNotes describes a difference between two values that is easy to overlook.
func TypoNotes(a, b string) []string {
	switch {
	case a == b || a == "" || b == "":
	case facts.Tidied(a) == facts.Tidied(b):
		return []string{"the two differ only in white space or quotes"}
	case strings.EqualFold(a, b):
		return []string{"the two differ only in letter case"}
	case strings.Contains(a+b, "${") || strings.Contains(a+b, "{{") || strings.Contains(a, "<"):
		return []string{"this looks like a template placeholder that was never filled in"}
	}
	return nil
}
