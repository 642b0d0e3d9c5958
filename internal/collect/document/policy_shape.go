package document

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/facts"
)

// HasKnownShape reports whether what is unknown in a policy is only among its principals, actions,
// resources, and the keys and values of its conditions.
func HasKnownShape(text string) bool {
	policy := Value{Raw: []byte(text)}
	if !policy.Is('{') || !jsontext.Value(policy.Raw).IsValid() || isUnknownOutside(policy, "Statement", "Id") {
		return false
	}
	statements := []Value{policy.Get("Statement")}
	if statements[0].Is('[') {
		statements = statements[0].Items()
	}
	return !slices.ContainsFunc(statements, func(statement Value) bool {
		members := statement.Members()
		parts := []Value{statement, members["Principal"], members["NotPrincipal"], members["Condition"]}
		parts = slices.AppendSeq(parts, maps.Values(members["Condition"].Members()))
		return slices.ContainsFunc(parts, func(part Value) bool { return facts.HasAfterApply(part.Text()) }) ||
			isUnknownOutside(statement, "Sid", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition") ||
			hasUnknownKey(members["Condition"]) || hasUnknownKey(members["Principal"])
	})
}

func isUnknownOutside(object Value, names ...string) bool {
	for name, member := range object.Members() {
		if !slices.Contains(names, name) && facts.HasAfterApply(name+string(member.Raw)) {
			return true
		}
	}
	return false
}

func hasUnknownKey(object Value) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(object.Members())), facts.HasAfterApply)
}
