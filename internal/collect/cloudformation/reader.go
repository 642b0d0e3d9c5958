package cloudformation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

const giveProcessed = "give the output of `aws cloudformation get-template --template-stage Processed --query TemplateBody`"

// stackReader turns the resources of one stack into facts.
type stackReader struct {
	evaluation
	*stack
	// notes are those of all that was evaluated.
	notes notes
	found merge.Facts
}

// setting is an evaluated property.
type setting struct {
	document.Value
	notes
}

func (d *deployment) factsOf(stacks []*stack, around surroundings) []merge.Facts {
	e := d.newEvaluation(around)
	var all []merge.Facts
	for _, s := range stacks {
		t := &stackReader{evaluation: e, stack: s, found: merge.Facts{Layer: merge.Proposed}}
		for _, r := range s.resources {
			t.read(r)
		}
		t.noteMacros()
		t.noteDefaults()
		all = append(all, t.found)
	}
	return all
}

func (t *stackReader) read(r *resource) {
	exists := t.existence(r)
	if exists.outcome == no {
		return
	}
	switch r.kind {
	case typeRole:
		t.role(r, exists.doubt)
	case typePolicy, typeRolePolicy, typeManagedPolicy:
		t.attachPolicy(r, exists.doubt)
	case typeProvider, cdkProvider:
		t.provider(r, exists.doubt)
	case typeCluster, cdkCluster:
		t.leaveUnread(r, exists.doubt)
	case typeAssociation, typeAddon, typeFargateProfile, cdkFargateProfile, cdkManifest, cdkChart:
		t.partOfCluster(r, exists.doubt)
	default:
		t.leaveUnread(r, t.whyOpaque(r))
	}
}

func (t *stackReader) compute(compute func(*evaluator) document.Value) setting {
	value, rests := t.agree(compute)
	t.notes.add(rests)
	return setting{value, rests}
}

func (t *stackReader) value(v document.Value) setting {
	return t.compute(func(e *evaluator) document.Value { return e.value(t.stack, v) })
}

func (t *stackReader) property(r *resource, name string) setting { return t.value(r.property(name)) }

// decisive is a property without which an identity cannot be judged.
func (t *stackReader) decisive(r *resource, name string) setting {
	found := t.property(r, name)
	t.leaveUnread(r, found.whyUnknown)
	return found
}

func (t *stackReader) attribute(r *resource, name string) string {
	return t.compute(func(e *evaluator) document.Value { return e.attribute(t.stack, r.id, name) }).Text()
}

// existence says whether a resource is made as it is written. doubt is why that is not known.
type existence struct{ outcome, doubt string }

func (t *stackReader) existence(r *resource) existence {
	found := existence{outcome: yes}
	if r.isComputed() {
		found = existence{facts.AfterApply, "a function or a macro makes its properties"}
	}
	for s := t.stack; s != nil; s, r = s.parent, s.call {
		if r.condition == "" {
			continue
		}
		switch condition := t.compute(func(e *evaluator) document.Value { return e.condition(s, r.condition) }); condition.Text() {
		case no:
			return existence{outcome: no}
		case facts.AfterApply:
			found = existence{facts.AfterApply, "it is made only under condition " + r.condition + ", and " + condition.whyUnknown}
		}
	}
	return found
}

// leaveUnread names a resource as not judged, if there is a reason.
func (t *stackReader) leaveUnread(r *resource, why string) {
	unread := facts.Unread{What: cmp.Or(r.kind, "part of a template"), Why: why, NamesIdentity: true, Origin: r.origin()}
	isRepeat := func(other facts.Unread) bool { return other.Origin == unread.Origin && other.Why == why }
	if why != "" && !slices.ContainsFunc(t.found.Objects.Unread, isRepeat) {
		t.found.Objects.Unread = append(t.found.Objects.Unread, unread)
	}
}

// noteMacros names a transform that may rewrite any resource. AWS's own leave those that are read as they are.
func (t *stackReader) noteMacros() {
	isMacro := func(name string) bool { return !strings.HasPrefix(name, "AWS::") || name == "AWS::Include" }
	if slices.ContainsFunc(textsOf(t.transform), isMacro) {
		t.found.Objects.Unread = append(t.found.Objects.Unread, facts.Unread{
			What: "Transform", Why: "a macro may change any resource; " + giveProcessed, NamesIdentity: true, Origin: t.transform.Origin(),
		})
	}
}

func (t *stackReader) noteDefaults() {
	if len(t.notes.defaults) > 0 {
		t.found.Objects.Unread = append(t.found.Objects.Unread, facts.Unread{
			What: "other values of parameters", Why: "this assumes that " + defaultsAssumed(t.notes.defaults), Listed: true, Origin: facts.Origin{File: t.start.File},
		})
	}
}

func defaultsAssumed(names []string) string {
	switch len(names) {
	case 0:
		return ""
	case 1:
		return "parameter " + names[0] + " has its default; --var " + names[0] + "=… gives another value"
	}
	return "parameters " + strings.Join(slices.Sorted(slices.Values(names)), ", ") + " have their defaults; --var NAME=… gives another value"
}
