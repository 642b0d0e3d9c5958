package cloudformation

import (
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// A condition is one of these, or facts.AfterApply.
const (
	yes = "true"
	no  = "false"
)

var opposite = map[string]string{yes: no, no: yes, facts.AfterApply: facts.AfterApply}

func (e *evaluator) condition(s *stack, name string) document.Value {
	return e.once(reference{stack: s, section: "Conditions", name: name}, func() document.Value {
		return document.Quoted(e.test(s, s.conditions[name]))
	})
}

func (e *evaluator) test(s *stack, v document.Value) string {
	e.depth++
	defer func() { e.depth-- }()
	members := v.Members()
	equals, not := members["Fn::Equals"].Items(), members["Fn::Not"].Items()
	switch {
	case e.depth > maxDepth:
		return textOf(e.tooLarge())
	case members["Condition"].Present():
		return textOf(e.condition(s, members["Condition"].Text()))
	case len(equals) == 2:
		return e.equals(e.text(s, equals[0]), e.text(s, equals[1]))
	case len(not) == 1:
		return opposite[e.test(s, not[0])]
	case members["Fn::And"].Present():
		return e.decideBy(no, s, members["Fn::And"].Items())
	case members["Fn::Or"].Present():
		return e.decideBy(yes, s, members["Fn::Or"].Items())
	}
	if text := e.text(s, v); text == yes || text == no {
		return text
	}
	return textOf(e.unknown("a condition is missing, or is not one that irsactl evaluates"))
}

// decideBy is Fn::And if one false operand decides, and Fn::Or if a true one does.
func (e *evaluator) decideBy(decisive string, s *stack, operands []document.Value) string {
	outcome := opposite[decisive]
	for _, operand := range operands {
		switch e.test(s, operand) {
		case decisive:
			return decisive
		case facts.AfterApply:
			outcome = facts.AfterApply
		}
	}
	return outcome
}

func (e *evaluator) equals(a, b string) string {
	switch {
	case a == b && !isUnknown(a):
		return yes
	// No stand-in turns out empty.
	case !isUnknown(a+b) && (a == "" || b == ""), !e.isOpen(a) && !e.isOpen(b):
		return no
	}
	return textOf(e.unknown(e.whyOpen(a + " " + b)))
}

// isOpen reports whether text may turn out to equal another.
func (e *evaluator) isOpen(text string) bool { return isUnknown(text) || e.standins.Holds(text) }

func (e *evaluator) whyOpen(text string) string {
	switch {
	case strings.Contains(text, e.standins.Region()):
		return "it depends on the region; give --var AWS::Region=…"
	case strings.Contains(text, e.standins.AccountID()):
		return "it depends on the account; give --var AWS::AccountId=…"
	}
	return "it depends on a value that is not known until the stack is deployed"
}
