package facts

import "strings"

// Clue says what to look for in the source of a fact, to find the line to edit.
type Clue struct {
	// Wrong is the text at fault, and Right what it was compared with. Either may be empty.
	Wrong, Right string
	// IsKey is whether Wrong is a condition key.
	IsKey bool
	// Under are parts of the names, in lower case, of the keys under which the text may stand.
	Under []string
	// OnlyText is whether Under means nothing without Wrong, as when the fault may be an omission.
	OnlyText bool
	// Statement is the number of a policy's statement, from 1, or else 0.
	Statement int
}

// BindingClue leads to where an object names its role.
func BindingClue() Clue { return Clue{Under: []string{"role-arn", "role_arn", "rolearn"}} }

// An attribute's steps may hold dots and slashes, as an annotation's key does.
const attributeSeparator = "\n"

// JoinAttribute writes a path for Origin.Attribute.
func JoinAttribute(path []string) string { return strings.Join(path, attributeSeparator) }

// AttributePath returns the steps of the origin's Attribute.
func (o Origin) AttributePath() []string {
	if o.Attribute == "" {
		return nil
	}
	return strings.Split(o.Attribute, attributeSeparator)
}

// Locator turns the place where a fact was read into the place to edit, or returns it as it is.
type Locator func(Origin, Clue) Origin
