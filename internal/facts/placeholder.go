package facts

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/input"
)

// Placeholder stands for a ${NAME} of a manifest that was given no value. The question mark
// tells it from the same text in a cluster or an account, where nothing will ever fill it.
func Placeholder(name string) string { return "${" + name + "?}" }

var placeholder = input.Pattern(`\$\{(\w+)\?\}`)

// HasPlaceholder reports whether text holds a Placeholder.
func HasPlaceholder(text string) bool {
	return strings.Contains(text, "?}") && placeholder().MatchString(text)
}

// WhyUnfilled names the flags that would fill the placeholders in text. It is "" if there are none.
func WhyUnfilled(text string) string {
	if !HasPlaceholder(text) {
		return ""
	}
	var flags []string
	for _, match := range placeholder().FindAllStringSubmatch(text, -1) {
		flags = append(flags, "--var "+match[1]+"=…")
	}
	slices.Sort(flags)
	return "a placeholder has no value; give " + strings.Join(slices.Compact(flags), " ")
}

// KnownStart returns what stands before the first part of text that is a Placeholder or AfterApply.
func KnownStart(text string) string {
	text, _, _ = strings.Cut(text, AfterApply)
	if HasPlaceholder(text) {
		return text[:placeholder().FindStringIndex(text)[0]]
	}
	return text
}
