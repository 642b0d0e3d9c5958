package cloudformation

import (
	"slices"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
)

func (e *evaluator) call(s *stack, function string, argument document.Value) document.Value {
	arguments := argument.Items()
	switch {
	case function == "Ref":
		return e.ref(s, e.text(s, argument))
	case function == "Fn::GetAtt":
		id, attribute, _ := strings.Cut(strings.Join(textsOf(e.value(s, argument)), "."), ".")
		return e.attribute(s, id, attribute)
	case function == "Fn::Sub" && argument.Is('"'):
		return e.substitute(s, argument, nil)
	case function == "Fn::Sub" && len(arguments) == 1:
		return e.substitute(s, arguments[0], nil)
	case function == "Fn::Sub" && len(arguments) == 2:
		return e.substitute(s, arguments[0], arguments[1].Members())
	case function == "Fn::Join" && len(arguments) == 2:
		return e.join(e.text(s, arguments[0]), textsOf(e.value(s, arguments[1])))
	case function == "Fn::Split" && len(arguments) == 2:
		return e.split(e.text(s, arguments[0]), e.text(s, arguments[1]))
	case function == "Fn::Select" && len(arguments) == 2:
		return e.selectItem(e.text(s, arguments[0]), e.value(s, arguments[1]))
	case function == "Fn::If" && len(arguments) == 3:
		return e.choose(s, arguments)
	case function == "Fn::FindInMap" && len(arguments) >= 3:
		return e.findInMap(s, arguments)
	case function == "Fn::ToJsonString":
		return document.Quoted(string(onOneLine(e.value(s, argument)).Raw))
	case function == "Fn::ImportValue":
		return e.importValue(s, e.text(s, argument))
	case function == "Fn::Transform":
		return e.unknown("a macro makes it; " + giveProcessed)
	}
	return e.unknown("irsactl does not evaluate this use of " + function)
}

func (e *evaluator) substitute(s *stack, pattern document.Value, variables document.Members) document.Value {
	if !pattern.Is('"') {
		return e.unknown("Fn::Sub takes plain text")
	}
	var done strings.Builder
	for rest := pattern.Text(); ; {
		before, opened, _ := strings.Cut(rest, "${")
		name, after, isClosed := strings.Cut(opened, "}")
		if !isClosed {
			done.WriteString(rest)
			break
		}
		done.WriteString(before)
		done.WriteString(e.variable(s, strings.TrimSpace(name), variables))
		if rest = after; done.Len() > maxValueSize {
			return e.tooLarge()
		}
	}
	return document.Value{Raw: pattern.AppendInPlace(nil, done.String()), Line: pattern.Line}
}

func (e *evaluator) variable(s *stack, name string, variables document.Members) string {
	if literal, isEscaped := strings.CutPrefix(name, "!"); isEscaped {
		return "${" + literal + "}"
	}
	if own, isOwn := variables[name]; isOwn {
		return e.text(s, own)
	}
	if id, attribute, isAttribute := strings.Cut(name, "."); isAttribute {
		return textOf(e.attribute(s, id, attribute))
	}
	return textOf(e.ref(s, name))
}

func (e *evaluator) join(separator string, parts []string) document.Value {
	if len(separator)*len(parts) > maxValueSize {
		return e.tooLarge()
	}
	return document.Quoted(strings.Join(parts, separator))
}

func (e *evaluator) split(separator, text string) document.Value {
	if isUnknown(separator + text) {
		return e.unknown("Fn::Split takes a value that is not known")
	}
	return listValue(strings.Split(text, separator))
}

func (e *evaluator) selectItem(index string, list document.Value) document.Value {
	items := list.Items()
	if at, err := strconv.Atoi(index); err == nil && at >= 0 && at < len(items) {
		return items[at]
	}
	return e.unknown("Fn::Select finds no such item")
}

func (e *evaluator) choose(s *stack, arguments []document.Value) document.Value {
	switch textOf(e.condition(s, arguments[0].Text())) {
	case yes:
		return e.value(s, arguments[1])
	case no:
		return e.value(s, arguments[2])
	}
	return e.unknown("condition " + arguments[0].Text() + " is not known")
}

func (e *evaluator) findInMap(s *stack, arguments []document.Value) document.Value {
	keys := []string{e.text(s, arguments[0]), e.text(s, arguments[1]), e.text(s, arguments[2])}
	if slices.ContainsFunc(keys, e.isOpen) {
		return e.unknown(e.whyOpen(strings.Join(keys, " ")))
	}
	e.work[s] += len(s.mappings[keys[0]].Raw)
	if found := s.mappings[keys[0]].Members()[keys[1]].Members()[keys[2]]; found.Present() {
		return onOneLine(e.value(s, found))
	}
	if len(arguments) > 3 {
		return e.value(s, arguments[3].Get("DefaultValue"))
	}
	return e.unknown("Fn::FindInMap finds no such entry")
}
