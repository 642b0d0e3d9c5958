package policy

import "strings"

// maxOverlapWork bounds the product of two globs' lengths. Past it, overlap only offers one of them to try.
const maxOverlapWork = 1 << 16

// overlap returns a glob for texts that match both a and b, if any does. It is
// whole if it stands for all such texts.
func overlap(a, b string) (both string, whole, found bool) {
	switch {
	case covers(a, b):
		return b, true, true
	case covers(b, a):
		return a, true, true
	case indexWildcard(a) < 0 || indexWildcard(b) < 0:
		return "", false, false
	case len(a)*len(b) > maxOverlapWork:
		return a, false, true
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

// covers reports whether wide is sure to match all that narrow does.
func covers(wide, narrow string) bool {
	return wide == narrow || Like(wide, narrow) && (!strings.Contains(wide, "?") || !strings.Contains(narrow, "*"))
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
