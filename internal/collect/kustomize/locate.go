package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// field is a string of an object, with the nearest key above it.
type field struct {
	key   string
	value document.Value
}

// changedFields returns the strings of a value that its source does not have.
func changedFields(key string, built, source document.Value) []field {
	if !isCollection(built) {
		if built.Text() == "" || built.Text() == source.Text() {
			return nil
		}
		return []field{{key, built}}
	}
	var fields []field
	for _, p := range pairsOf(built, source) {
		fields = append(fields, changedFields(cmp.Or(p.key, key), p.built, p.source)...)
	}
	return fields
}

func (b *build) locate(origin facts.Origin, clue facts.Clue) facts.Origin {
	var best document.Value
	bestFit, isAmbiguous := 0, false
	for _, o := range b.objects {
		lastLine := o.built.At(int64(len(o.built.Raw))).Line
		if o.built.File != origin.File || origin.Line < o.built.Line || origin.Line > lastLine {
			continue
		}
		for _, f := range changedFields("", o.built, o.source) {
			fit := f.fit(clue)
			// An origin is either the whole object or one field.
			if fit == 0 || fit < bestFit || origin.Line != o.built.Line && origin.Line != f.value.Line {
				continue
			}
			if at, found := b.setterOf(o, f); found {
				isAmbiguous = fit == bestFit && (isAmbiguous || at.Origin() != best.Origin())
				best, bestFit = at, fit
			}
		}
	}
	if bestFit > 0 && !isAmbiguous {
		origin.File, origin.Line = best.File, best.Line
	}
	return origin
}

// fit says how well a clue describes the field, from 0 for not at all.
func (f field) fit(clue facts.Clue) int {
	fit := 0
	if text := f.value.Text(); text == clue.Wrong || len(clue.Wrong) > 1 && strings.Contains(text, `"`+clue.Wrong+`"`) {
		fit += 2
	}
	// A clue spells keys as Terraform does.
	isUnder := func(part string) bool {
		return strings.Contains(strings.ToLower(f.key), strings.NewReplacer(" ", "", "_", "").Replace(part))
	}
	if !clue.OnlyText && slices.ContainsFunc(clue.Under, isUnder) {
		fit++
	}
	return fit
}

// setterOf returns the last line of a patch or a kustomization that gives a field its value.
func (b *build) setterOf(o *object, f field) (document.Value, bool) {
	// values has the field's text, and what that was before each prefix and suffix.
	values := []string{f.value.Text()}
	var renamedAt document.Value
	for _, k := range slices.Backward(b.parts) {
		if !k.isComponent() && !b.holds(k, o) {
			continue
		}
		value := values[len(values)-1]
		if f.key == "namespace" && k.safe.Namespace == value {
			return k.at("namespace"), true
		}
		bare := strings.TrimSuffix(strings.TrimPrefix(value, k.safe.NamePrefix), k.safe.NameSuffix)
		if bare != value && (f.key == "name" || strings.HasPrefix(f.key, "serviceAccount")) {
			values = append(values, bare)
			if !renamedAt.Present() {
				renamedAt = k.at("namePrefix")
			}
			if !renamedAt.Present() {
				renamedAt = k.at("nameSuffix")
			}
		}
		for _, s := range slices.Backward(k.steps) {
			if at, found := s.sets(o, f.key, values); found && !b.skipped[s] {
				return at, true
			}
		}
	}
	return renamedAt, renamedAt.Present()
}

func (b *build) holds(k *kustomization, o *object) bool {
	return slices.ContainsFunc(k.withParts(), func(part *kustomization) bool {
		return part.source.File == o.source.File || slices.ContainsFunc(part.resourceFiles, func(f *file) bool { return f.shown == o.source.File }) ||
			slices.ContainsFunc(b.standIns[part], func(s *standIn) bool { return s.patchFile == o.source.File })
	})
}

// sets returns where a step gives one of the values to a key of an object.
func (s *step) sets(o *object, key string, values []string) (document.Value, bool) {
	for _, replacement := range slices.Backward(s.replacements) {
		for _, target := range replacement.Get("targets").Items() {
			if !o.isSelected(target.Get("select", "kind").Text(), target.Get("select", "name").Text()) {
				continue
			}
			for _, path := range target.Get("fieldPaths").Items() {
				if strings.HasSuffix(strings.NewReplacer(`\`, "", "]", "").Replace(path.Text()), key) {
					return path, true
				}
			}
		}
	}
	for _, patch := range slices.Backward(s.patches) {
		if !s.patchesObject(patch, o) {
			continue
		}
		// A JSON patch has the key at the end of its path.
		isInPath := strings.HasSuffix(patch.Get("path").Text(), "/"+strings.ReplaceAll(key, "/", "~1"))
		for _, f := range changedFields("", patch, document.Value{}) {
			if (f.key == key || f.key == "value" && isInPath) && slices.Contains(values, f.value.Text()) {
				return f.value, true
			}
		}
	}
	return document.Value{}, false
}

func (s *step) patchesObject(patch document.Value, o *object) bool {
	if s.target != nil {
		return o.isSelected(s.target.Kind, s.target.Name)
	}
	return o.isSelected(patch.Get("kind").Text(), regexp.QuoteMeta(patch.Get("metadata", "name").Text()))
}

// isSelected takes a selector's patterns. The name may be any that the object had on its way.
func (o *object) isSelected(kind, name string) bool {
	isBetween := o.sourceName != "" && strings.Contains(name, o.sourceName) && strings.Contains(o.name, name)
	return matches(kind, o.kind) && (isBetween || matches(name, o.sourceName) || matches(name, o.name))
}

func matches(pattern, text string) bool {
	if regexp.QuoteMeta(pattern) == pattern {
		return pattern == "" || pattern == text
	}
	isMatch, _ := regexp.MatchString("^(?:"+pattern+")$", text)
	return isMatch
}
