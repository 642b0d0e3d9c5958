package tfeval

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/facts"
)

// overlay fills the unknown parts of a planned value from the evaluated one.
func overlay(planned, evaluated cty.Value) cty.Value {
	planned, marks := planned.Unmark()
	switch {
	case planned.IsWhollyKnown() || !evaluated.IsKnown() || evaluated.IsNull():
	case !planned.IsKnown():
		planned = evaluated
	case isMap(planned):
		members := planned.AsValueMap()
		for name, member := range members {
			members[name] = overlay(member, Member(evaluated, name))
		}
		planned = cty.ObjectVal(members)
	case isList(planned):
		if others, ok := Items(evaluated); ok {
			planned = cty.TupleVal(overlayItems(planned.AsValueSlice(), others))
		}
	}
	return planned.WithMarks(marks)
}

// overlayItems pairs elements by what is known of them, since the plan does not say whether a
// list is a set, and prints a set in an order of its own.
func overlayItems(planned, evaluated []cty.Value) []cty.Value {
	inOrder := func(matches func(p, e cty.Value) bool) []cty.Value {
		if !slices.EqualFunc(planned, evaluated, matches) {
			return nil
		}
		items := make([]cty.Value, len(planned))
		for i := range items {
			items[i] = overlay(planned[i], evaluated[i])
		}
		return items
	}
	if items := inOrder(fits); items != nil {
		return items
	}
	if items := inAnyOrder(planned, evaluated); items != nil {
		return items
	}
	// The plan may know an element that we cannot evaluate, such as the text of a file.
	if items := inOrder(func(p, e cty.Value) bool { return fits(p, e) || p.IsWhollyKnown() && holds(e, facts.HasAfterApply) }); items != nil {
		return items
	}
	return planned
}

// maxPairs bounds the work of pairing the elements of a set.
const maxPairs = 1_000_000

func inAnyOrder(planned, evaluated []cty.Value) []cty.Value {
	if len(planned)*len(evaluated) > maxPairs {
		return nil
	}
	items, taken := slices.Clone(evaluated), make([]bool, len(evaluated))
	// The more that is known of an element, the fewer it fits, so it chooses first.
	byKnown := slices.Clone(planned)
	slices.SortStableFunc(byKnown, func(a, b cty.Value) int { return knownParts(b) - knownParts(a) })
	for _, p := range byKnown {
		at := -1
		for i, e := range evaluated {
			if !taken[i] && fits(p, e) {
				at = i
				break
			}
		}
		if at < 0 {
			return nil
		}
		items[at], taken[at] = overlay(p, evaluated[at]), true
	}
	return items
}

func knownParts(v cty.Value) int {
	v, _ = v.Unmark()
	if _, ok := Text(v); ok {
		return 1
	}
	count := 0
	if isList(v) || isMap(v) {
		for _, item := range v.Elements() {
			count += knownParts(item)
		}
	}
	return count
}

// fits reports whether an evaluated value has all that is known of a planned one.
// What the source does not set is the provider's default, and fits.
func fits(planned, evaluated cty.Value) bool {
	planned, _ = planned.Unmark()
	switch {
	case !planned.IsKnown() || planned.IsNull() || evaluated.IsNull():
		return true
	case isMap(planned):
		for name, member := range planned.AsValueMap() {
			if !fits(member, Member(evaluated, name)) {
				return false
			}
		}
		return true
	case isList(planned):
		others, _ := Items(evaluated)
		items := planned.AsValueSlice()
		if len(items)*len(others) > maxPairs {
			return false
		}
		return !slices.ContainsFunc(items, func(p cty.Value) bool {
			return knownParts(p) > 0 && !slices.ContainsFunc(others, func(e cty.Value) bool { return fits(p, e) })
		})
	}
	want, _ := Text(planned)
	got, ok := Text(evaluated)
	return ok && got == want
}
