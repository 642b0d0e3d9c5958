package policy

import (
	"strings"
	"unicode/utf8"
)

// A pattern is text in which two reserved values stand for the wildcards, so
// that a literal * or ?, written ${*} or ${?}, stays apart from them.
type pattern []rune

const (
	anyRun rune = -1
	anyOne rune = -2
)

func compile(text string) pattern { return pattern(nil).appendGlob(text) }

func (p pattern) appendGlob(text string) pattern {
	for _, r := range text {
		switch {
		case r == '?':
			p = append(p, anyOne)
		case r != '*':
			p = append(p, r)
		default:
			p = append(p, anyRun)
		}
	}
	return p
}

// String spells the wildcards out, which is how an Equals operator reads them.
func (p pattern) String() string {
	text := make([]rune, len(p))
	for i, r := range p {
		switch r {
		case anyRun:
			text[i] = '*'
		case anyOne:
			text[i] = '?'
		default:
			text[i] = r
		}
	}
	return string(text)
}

func (p pattern) matches(value string) bool {
	at, lastRun, resume := 0, -1, 0
	for i := 0; i < len(value); {
		r, size := utf8.DecodeRuneInString(value[i:])
		switch {
		case at < len(p) && p[at] == anyRun:
			lastRun, resume = at, i
			at++
		case at < len(p) && (p[at] == anyOne || p[at] == r):
			at, i = at+1, i+size
		case lastRun >= 0:
			_, size = utf8.DecodeRuneInString(value[resume:])
			resume += size
			at, i = lastRun+1, resume
		default:
			return false
		}
	}
	for at < len(p) && p[at] == anyRun {
		at++
	}
	return at == len(p)
}

// Like reports whether value matches glob as under StringLike: * is any run of
// characters, and ? is any one.
func Like(glob, value string) bool { return like(glob, value, false) }

// like is pattern.matches for a glob with no escapes, which needs no compiling. It can ignore the case of ASCII letters.
func like(glob, value string, ignoreCase bool) bool {
	at, lastRun, resume := 0, -1, 0
	for i := 0; i < len(value); {
		switch inGlob := at < len(glob); {
		case inGlob && glob[at] == '*':
			if at++; at == len(glob) {
				return true
			}
			lastRun, resume = at, i
		case inGlob && glob[at] == '?':
			_, size := utf8.DecodeRuneInString(value[i:])
			at, i = at+1, i+size
		case inGlob && (glob[at] == value[i] || ignoreCase && lowerASCII(glob[at]) == lowerASCII(value[i])):
			at, i = at+1, i+1
		case lastRun >= 0:
			_, size := utf8.DecodeRuneInString(value[resume:])
			resume += size
			at, i = lastRun, resume
		default:
			return false
		}
	}
	return strings.TrimLeft(glob[at:], "*") == ""
}

func lowerASCII(letter byte) byte {
	if 'A' <= letter && letter <= 'Z' {
		return letter + 'a' - 'A'
	}
	return letter
}

// startsApart reports whether glob and value differ before any wildcard, variable or hidden text, and before either ends.
func startsApart(glob, value string) bool {
	for i := range min(len(glob), len(value)) {
		if letter := glob[i]; letter != value[i] || letter == '*' {
			return !strings.ContainsRune("*?$(", rune(letter)) && value[i] != '('
		}
	}
	return false
}

func indexWildcard(glob string) int {
	for i := range len(glob) {
		if glob[i] == '*' || glob[i] == '?' {
			return i
		}
	}
	return -1
}

// IsGlob reports whether text has a wildcard.
func IsGlob(text string) bool { return strings.ContainsAny(text, "*?") }

// LiteralPrefix is how everything that a glob matches begins.
func LiteralPrefix(glob string) string {
	if at := indexWildcard(glob); at >= 0 {
		return glob[:at]
	}
	return glob
}
