// Package shell writes commands for people to paste, in which users' text stays text.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Quote returns word as one word of bash or zsh.
func Quote(word string) string {
	// No shell word can hold a NUL, the one thing for which Quote fails in bash.
	quoted, _ := syntax.Quote(strings.ReplaceAll(word, "\x00", "\uFFFD"), syntax.LangBash)
	return quoted
}

// Command returns the words as a command line.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
