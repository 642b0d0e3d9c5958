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
func Like(glob, value string) bool {
	wildcard := indexWildcard(glob)
	switch {
	case wildcard < 0:
		return glob == value
	case !strings.HasPrefix(value, glob[:wildcard]):
		return false
	case glob[wildcard:] == "*":
		return true
	}
	// Most patterns fit, and so stay on the stack.
	var room [64]rune
	return pattern(room[:0]).appendGlob(glob[wildcard:]).matches(value[wildcard:])
}

func indexWildcard(glob string) int {
	for i := range len(glob) {
		if glob[i] == '*' || glob[i] == '?' {
			return i
		}
	}
	return -1
}

// overlap returns a glob for texts that match both a and b, if any does. It is
// whole if it stands for all such texts.
func overlap(a, b string) (both string, whole, found bool) {
	switch {
	case Like(a, typical(b)):
		return b, true, true
	case Like(b, typical(a)):
		return a, true, true
	}
	left, right := []rune(a), []rune(b)
	failed := map[[2]int]bool{}
	var walk func(i, j int) (string, bool)
	walk = func(i, j int) (string, bool) {
		if i == len(left) && j == len(right) {
			return "", true
		}
		if failed[[2]int{i, j}] {
			return "", false
		}
		for _, step := range overlapSteps(left[i:], right[j:]) {
			if rest, ok := walk(i+step.left, j+step.right); ok {
				return step.text + rest, true
			}
		}
		failed[[2]int{i, j}] = true
		return "", false
	}
	both, found = walk(0, 0)
	return both, false, found
}

// overlapStep uses up the start of one glob or of both, and adds text to what they have in common.
type overlapStep struct {
	left, right int
	text        string
}

func overlapSteps(left, right []rune) []overlapStep {
	leftRuns, rightRuns := len(left) > 0 && left[0] == '*', len(right) > 0 && right[0] == '*'
	switch {
	case leftRuns && rightRuns:
		return []overlapStep{{1, 0, "*"}, {0, 1, "*"}}
	case leftRuns && len(right) > 0:
		return []overlapStep{{0, 1, string(right[0])}, {1, 0, ""}}
	case rightRuns && len(left) > 0:
		return []overlapStep{{1, 0, string(left[0])}, {0, 1, ""}}
	case leftRuns:
		return []overlapStep{{1, 0, ""}}
	case rightRuns:
		return []overlapStep{{0, 1, ""}}
	case len(left) == 0 || len(right) == 0:
		return nil
	case left[0] == '?' || left[0] == right[0]:
		return []overlapStep{{1, 1, string(right[0])}}
	case right[0] == '?':
		return []overlapStep{{1, 1, string(left[0])}}
	}
	return nil
}

// anyName is a name that no policy spells out, and longer than any run of ? in one.
const anyName = "****************"

// typical returns a text that matches glob, and another glob only if that matches all that glob does.
func typical(glob string) string { return strings.ReplaceAll(glob, "*", anyName) }
