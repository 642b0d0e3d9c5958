package cloudformation

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/collect/standin"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// The limits on evaluation. What is past them is unknown.
const (
	maxDepth     = 100
	maxValueSize = 1 << 20
	// maxWork is the bytes that one stack may read and write.
	maxWork = 32 << 20
)

// surroundings are what the rest of the input says of the place where the stacks go.
type surroundings struct {
	account merge.DefaultAccount
	cluster facts.Cluster
}

// notes are what a value rests on.
type notes struct {
	whyUnknown string
	// defaults are the parameters whose default was taken.
	defaults []string
	// imports are the stacks whose exports were read.
	imports []*stack
}

func (n *notes) add(other notes) {
	n.whyUnknown = cmp.Or(n.whyUnknown, other.whyUnknown)
	n.defaults, n.imports = union(n.defaults, other.defaults), union(n.imports, other.imports)
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// evaluation evaluates with both sets of stand-ins. It is not for concurrent use.
type evaluation [2]*evaluator

func (d *deployment) newEvaluation(around surroundings) evaluation {
	var both evaluation
	for side, set := range standin.Pair() {
		both[side] = &evaluator{deployment: d, surroundings: around, standins: set, known: map[reference]result{}, work: map[*stack]int{}}
	}
	return both
}

func (both evaluation) evaluate(s *stack, v document.Value) (document.Value, notes) {
	return both.agree(func(e *evaluator) document.Value { return e.value(s, v) })
}

var dynamicReference = input.Pattern(`\{\{resolve:[^{}"]*\}\}`)

// agree returns what both sets give, with a Pending name for each stand-in.
func (both evaluation) agree(compute func(*evaluator) document.Value) (document.Value, notes) {
	var values [2]document.Value
	for side, e := range both {
		e.notes = notes{}
		values[side] = compute(e)
		values[side].Raw = []byte(e.standins.Reveal(string(values[side].Raw)))
	}
	v, e := values[0], both[0]
	if !bytes.Equal(v.Raw, values[1].Raw) {
		v.Raw = e.unknown("it takes apart a value that AWS chooses when the stack is deployed").Raw
	}
	if dynamicReference().Match(v.Raw) {
		e.unknown("a {{resolve:…}} reference is read only when the stack is deployed")
		v.Raw = dynamicReference().ReplaceAllLiteral(v.Raw, []byte(facts.AfterApply))
	}
	if !facts.IsUnresolved(string(v.Raw)) {
		e.notes.whyUnknown = ""
	}
	return v, e.notes
}

// evaluator evaluates on demand, with one set of stand-ins.
type evaluator struct {
	*deployment
	surroundings
	standins *standin.Set
	known    map[reference]result
	work     map[*stack]int
	depth    int
	// notes are those of the value in hand.
	notes notes
}

// reference names something that is evaluated once.
type reference struct {
	stack           *stack
	section         string
	name, attribute string
}

type result struct {
	value document.Value
	notes notes
}

func (e *evaluator) unknown(why string) document.Value {
	e.notes.add(notes{whyUnknown: why})
	return document.Quoted(facts.AfterApply)
}

func (e *evaluator) once(key reference, compute func() document.Value) document.Value {
	found, isKnown := e.known[key]
	if !isKnown {
		e.known[key] = result{document.Quoted(facts.AfterApply), notes{whyUnknown: key.name + " depends on itself"}}
		outer := e.notes
		e.notes = notes{}
		found.value = onOneLine(compute())
		found.notes, e.notes = e.notes, outer
		e.known[key] = found
	}
	e.notes.add(found.notes)
	return found.value
}

func (e *evaluator) text(s *stack, v document.Value) string { return textOf(e.value(s, v)) }

func (e *evaluator) tooLarge() document.Value {
	return e.unknown(fmt.Sprintf("its evaluation passes the limit of %d levels, %d MiB for a value or %d MiB for a stack", maxDepth, maxValueSize>>20, maxWork>>20))
}

func (e *evaluator) value(s *stack, v document.Value) document.Value {
	if !v.Present() {
		return document.Value{}
	}
	e.depth++
	defer func() { e.depth-- }()
	var evaluated document.Value
	e.work[s] += len(v.Raw)
	switch {
	case e.depth > maxDepth, e.work[s] > maxWork:
		evaluated = e.tooLarge()
	case v.Is('{'), v.Is('['):
		evaluated = e.children(s, v)
	case facts.IsAccountID(string(v.Raw)):
		evaluated = document.Quoted(string(v.Raw))
	default:
		evaluated = v
	}
	if e.work[s] += len(evaluated.Raw); len(evaluated.Raw) > maxValueSize {
		evaluated = e.tooLarge()
	}
	evaluated.File, evaluated.Line = v.File, cmp.Or(evaluated.Line, v.Line)
	return evaluated
}

func (e *evaluator) children(s *stack, v document.Value) document.Value {
	var members []document.Member
	v.Children(func(name string, child document.Value) {
		members = append(members, document.Member{Name: name, Value: child})
	})
	for _, member := range members {
		if strings.HasPrefix(member.Name, "Fn::") || member.Name == "Ref" && len(members) == 1 {
			return e.call(s, member.Name, member.Value)
		}
	}
	evaluated := newContainer(v)
	for _, member := range members {
		if child := e.value(s, member.Value); child.Present() {
			evaluated.add(member.Name, member.Line, child)
		}
		if len(evaluated.Raw) > maxValueSize {
			return e.tooLarge()
		}
	}
	return evaluated.close()
}
