package tffunc

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/collect/standin"
	"github.com/irsactl/irsactl/internal/facts"
)

// A text is partial if a part of it is unknown, and unsettled if it is partial or holds a stand-in.

func isUnsettled(text string) bool {
	_, _, found := standin.Span(text)
	return found || facts.HasAfterApply(text)
}

// mayBeEmpty reports whether text is made of unknown parts alone.
func mayBeEmpty(text string) bool {
	return text != "" && strings.ReplaceAll(text, facts.AfterApply, "") == ""
}

// certainEnds returns what text starts and ends with, whatever apply chooses.
func certainEnds(text string) (prefix, suffix string) {
	start, end, _ := standin.Span(text)
	if first := strings.Index(text, facts.AfterApply); first >= 0 {
		start, end = min(start, first), max(end, strings.LastIndex(text, facts.AfterApply)+len(facts.AfterApply))
	}
	return text[:start], text[end:]
}

func textOf(value cty.Value) (text string, isText bool) {
	value, _ = value.Unmark()
	if !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return "", false
	}
	return value.AsString(), true
}

func hasElements(value cty.Value) bool {
	return value.IsKnown() && !value.IsNull() && value.CanIterateElements()
}

// anyText reports whether a string or a key, at any depth, passes the test.
func anyText(test func(string) bool, values ...cty.Value) bool {
	return slices.ContainsFunc(values, func(value cty.Value) bool {
		value, _ = value.Unmark()
		if text, isText := textOf(value); isText {
			return test(text)
		}
		if hasElements(value) {
			for key, element := range value.Elements() {
				if !value.Type().IsSetType() && anyText(test, key) || anyText(test, element) {
					return true
				}
			}
		}
		return false
	})
}

func hasKeys(value cty.Value) bool {
	return hasElements(value) && (value.Type().IsMapType() || value.Type().IsObjectType())
}

// mayHaveKey reports whether a key that a map lacks now may be in it after apply.
func mayHaveKey(collection cty.Value, key string) bool {
	collection, _ = collection.Unmark()
	if hasKeys(collection) {
		for other := range collection.Elements() {
			if !equalTexts(key, other.AsString()).IsKnown() {
				return true
			}
		}
	}
	return false
}

// equal is the operator ==.
func equal(a, b cty.Value) cty.Value {
	textA, isTextA := textOf(a)
	textB, isTextB := textOf(b)
	if isTextA && isTextB {
		return equalTexts(textA, textB)
	}
	answer := a.Equals(b)
	switch {
	case !answer.IsKnown() || !hasElements(a) || !hasElements(b) || a.LengthInt() != b.LengthInt():
		return answer
	case anyText(facts.HasAfterApply, a, b), answer.False() && anyText(isUnsettled, a, b):
		return cty.UnknownVal(cty.Bool)
	}
	return answer
}

func equalTexts(a, b string) cty.Value {
	if a == b && !facts.HasAfterApply(a) {
		return cty.True
	}
	if !isUnsettled(a) {
		a, b = b, a
	}
	if !isUnsettled(a) || b == "" && !mayBeEmpty(a) {
		return cty.False
	}
	prefixA, suffixA := certainEnds(a)
	prefixB, suffixB := certainEnds(b)
	startsFit := strings.HasPrefix(prefixB, prefixA) || isUnsettled(b) && strings.HasPrefix(prefixA, prefixB)
	endsFit := strings.HasSuffix(suffixB, suffixA) || isUnsettled(b) && strings.HasSuffix(suffixA, suffixB)
	if startsFit && endsFit {
		return cty.UnknownVal(cty.Bool)
	}
	return cty.False
}
