// Package secret keeps tokens and keys out of whatever is printed or saved.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Mask stands in for a value that must not be shown.
const Mask = "(masked)"

// starts are how tokens and keys begin. Looking for them first spares most text the patterns.
var starts = []string{"eyJ", "ZXlK", "k8s-aws-v1.", "AKIA", "ASIA", "IQoJb3", "FwoGZX", "-----BEGIN", "ghp_", "ghs_", "github_pat_", "glpat-", "xox"}

var shapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		// A JWT, one in base64, an EKS login token, and an STS session token.
		`\b(?:eyJ|ZXlK|k8s-aws-v1\.|IQoJb3|FwoGZX)[\w+/.=-]{16,}`,
		`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,
		`-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*`,
		`\b(?:gh[ps]_|github_pat_|glpat-|xox[abp]-)[\w-]{16,}`,
	}, "|"))
})

// Redact masks each part of text that is shaped like a token or a key.
func Redact(text string) string {
	if slices.ContainsFunc(starts, func(start string) bool { return strings.Contains(text, start) }) {
		text = shapes().ReplaceAllLiteralString(text, Mask)
	}
	if len(text) < secretKeyLength {
		return text
	}
	for word := range strings.FieldsFuncSeq(text, isQuoteOrSpace) {
		if isSecretAccessKey(word) {
			text = strings.ReplaceAll(text, word, Mask)
		}
	}
	return text
}

func isQuoteOrSpace(r rune) bool { return r == ' ' || r == '\n' || r == '"' || r == '\'' || r == '=' }

const secretKeyLength = 40

// isSecretAccessKey knows a key, which has no prefix, by its length and its mix of characters.
func isSecretAccessKey(word string) bool {
	if len(word) != secretKeyLength {
		return false
	}
	upper, lower := 0, 0
	for _, r := range word {
		switch {
		case unicode.IsUpper(r):
			upper++
		case unicode.IsLower(r):
			lower++
		case !unicode.IsDigit(r) && r != '/' && r != '+':
			return false
		}
	}
	// A path or a name in camel case has few capitals, and a thumbprint has one case.
	return upper >= 8 && lower >= 6
}
