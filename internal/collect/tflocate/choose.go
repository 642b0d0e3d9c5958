package tflocate

import (
	"slices"
	"strings"
	"unicode"

	"github.com/irsactl/irsactl/internal/facts"
)

// The signs that a leaf is the one, from the weakest.
const (
	noSign = iota
	inStatement
	partOfText
	underLabel
	wholeText
	textUnderLabel
)

// choose returns the place of the leaf that fits the clue best, and the first of those that fit alike.
func choose(leaves []leaf, clue facts.Clue, instanceKeys []string, otherwise Place) Place {
	wrong := faultIn(clue)
	best, bestRank := otherwise, []int{noSign + 1}
	for _, l := range leaves {
		if clue.Statement > 0 && l.statement > 0 && l.statement != clue.Statement {
			continue
		}
		covered, isWhole := wrong.coveredBy(l.text)
		isUnder := slices.ContainsFunc(clue.Under, func(label string) bool { return strings.Contains(l.labels, label) })
		ofInstance := slices.ContainsFunc(instanceKeys, func(key string) bool { return key != "" && strings.Contains(l.labels, trail{}.under(key).labels) })
		var rank []int
		switch {
		case covered > 0 && isUnder:
			rank = []int{textUnderLabel, covered, score(ofInstance), score(l.text == clue.Wrong), len(l.text)}
		case isWhole:
			rank = []int{wholeText, score(ofInstance), score(l.text == clue.Wrong)}
		case isUnder && !clue.OnlyText:
			// No literal holds the wrong text, so it comes by a reference.
			rank = []int{underLabel, score(clue.Wrong != "" && l.text == ""), score(clue.Wrong != "" && ofInstance)}
		case covered > 0 && !clue.OnlyText:
			rank = []int{partOfText, covered, score(ofInstance), len(l.text)}
		case clue.Statement > 0 && l.statement == clue.Statement:
			rank = []int{inStatement, 0}
		}
		if slices.Compare(rank, bestRank) > 0 {
			best, bestRank = l.Place, rank
		}
	}
	return best
}

func score(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// fault is a wrong text, and the span of it that differs from the right one.
type fault struct {
	text       string
	start, end int
}

func faultIn(clue facts.Clue) fault {
	wrong, right := clue.Wrong, clue.Right
	if clue.IsKey {
		// The issuer comes from afar, and the claim's name is written where the key is.
		return fault{wrong, strings.LastIndex(wrong, ":") + 1, len(wrong)}
	}
	start, tail := 0, 0
	for start < min(len(wrong), len(right)) && wrong[start] == right[start] {
		start++
	}
	for tail < min(len(wrong), len(right))-start && wrong[len(wrong)-1-tail] == right[len(right)-1-tail] {
		tail++
	}
	end := len(wrong) - tail
	if start < end && isPunctuation(wrong[start:end]+right[start:len(right)-tail]) {
		return fault{wrong, start, end}
	}
	for start > 0 && isWordByte(wrong[start-1]) {
		start--
	}
	for end < len(wrong) && isWordByte(wrong[end]) {
		end++
	}
	// Where something is missing, its neighbours are at fault.
	if start == end {
		start, end = max(0, start-1), min(len(wrong), end+1)
	}
	return fault{wrong, start, end}
}

// coveredBy returns how much of the span a word accounts for, and whether it holds the whole text.
func (f fault) coveredBy(word string) (covered int, isWhole bool) {
	if word == "" || f.text == "" {
		return 0, false
	}
	if len(occurrences(word, f.text)) > 0 {
		return f.end - f.start, f.text != "*"
	}
	if isPunctuation(word) && !isPunctuation(f.text[f.start:f.end]) {
		return 0, false
	}
	for _, at := range occurrences(f.text, word) {
		covered = max(covered, min(f.end, at+len(word))-max(f.start, at))
	}
	return covered, false
}

// occurrences returns where a part stands in a text without cutting a word.
func occurrences(text, part string) []int {
	cuts := func(at int) bool { return at > 0 && at < len(text) && isWordByte(text[at-1]) && isWordByte(text[at]) }
	var found []int
	for from := 0; ; {
		at := strings.Index(text[from:], part)
		if at < 0 {
			return found
		}
		if at += from; !cuts(at) && !cuts(at+len(part)) {
			found = append(found, at)
		}
		from = at + 1
	}
}

func isWordByte(b byte) bool { return unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) }

func isPunctuation(text string) bool { return strings.Trim(text, ":/-_.") == "" }
