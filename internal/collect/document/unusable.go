package document

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/hint"
)

// Cause is a reason why a file that is recognised cannot be read as it is.
type Cause struct {
	// What is the sort of file, and Is how an error says so.
	What, Is, Remedy string
	// Damaged marks a file that was meant to be read as it is.
	Damaged bool
}

// The causes that any format can have.
var (
	Template = Cause{
		What: "template", Is: "is a template that has not been rendered",
		Remedy: "render it first: helm template RELEASE CHART -n NAMESPACE | irsactl doctor -n NAMESPACE -f -",
	}
	CutOff = Cause{What: "cut-off file", Remedy: "save it again, and check that the command that wrote it succeeded", Damaged: true}
)

// UnusableError is a file that needs another command to make it readable. With
// no cause, it is not recognised at all.
type UnusableError struct {
	At    Value
	Cause Cause
}

func (e UnusableError) Error() string {
	return e.At.Origin().String() + " " + cmp.Or(e.Cause.Is, "is not something that irsactl reads")
}

// Unusable is an UnusableError with its remedy as the hint.
func Unusable(at Value, why Cause) error { return hint.With(UnusableError{at, why}, why.Remedy) }
