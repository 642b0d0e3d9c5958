package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Call is what a session asks to do. With no Resource, it asks whether there is any on which it may.
type Call struct{ Action, Resource string }

// Decision is what a session's own policies say to a call. It knows nothing of
// resource, organisation and endpoint policies.
type Decision struct {
	Allowed Truth
	// Doubt explains a Maybe.
	Doubt string
	// Layer is the one that refuses.
	Layer facts.PolicyLayer
	// Statement of Document allows or denies the call or, if nothing does either,
	// is the Allow that comes nearest. Both are nil if none comes near.
	Document  *Document
	Statement *Statement
	// Denied is whether Statement is a Deny.
	Denied bool
	// Miss says what keeps the nearest Allow from applying.
	Miss *Miss
}

// Miss is the part of an Allow that does not fit a call.
type Miss struct {
	// Element is "Action", "NotAction", "Resource", "NotResource", or a condition's operator and key.
	Element string
	// Expected is the policy's nearest value, and Found the call's.
	Expected, Found string
	// Line is that of Expected, within the document.
	Line int
	// Hint names a slip that is often made, such as a bucket without "/*".
	Hint string
}

// Evaluate decides a call, and says why.
func (s *Session) Evaluate(call Call) Decision { return s.decide(call) }

// Allows is Evaluate without the search for the nearest Allow, which is the slow part.
func (s *Session) Allows(call Call) Truth { return s.decide(call).Allowed }

// Denies reports whether a Deny applies to a call. It matters alone where a resource's policy does the allowing.
func (s *Session) Denies(call Call) Truth {
	request, denied := s.request(call), truth(s.Gap != "")
	denied = min(denied, Maybe)
	for _, layer := range s.layers() {
		for _, document := range layer {
			denied = max(denied, document.answer(&request).denied)
		}
	}
	return denied
}

// Resources returns globs, for Like, that cover every resource on which the session may be allowed an action.
func (s *Session) Resources(action string) []string {
	var globs []string
	for _, document := range s.Identity {
		if document.Policy == nil {
			return []string{"*"}
		}
		for _, statement := range document.Policy.Statements {
			if statement.Deny || statement.coversAction(action) == No {
				continue
			}
			for _, resource := range statement.Resources {
				if statement.NotResource || strings.Contains(resource.Text, "${") || facts.IsUnresolved(resource.Text) {
					return []string{"*"}
				}
				globs = append(globs, resource.Text)
			}
		}
	}
	if s.Gap != "" {
		return []string{"*"}
	}
	return slices.Compact(slices.Sorted(slices.Values(globs)))
}

func (s *Session) request(call Call) Request {
	return Request{Actions: []string{call.Action}, resource: call.Resource, lookup: s.lookup}
}

// layers must each allow a call.
func (s *Session) layers() [][]*Document {
	layers := [][]*Document{s.Identity}
	for _, limit := range []*Document{s.Boundary, s.Policy} {
		if limit != nil {
			layers = append(layers, []*Document{limit})
		}
	}
	return layers
}

func (s *Session) decide(call Call) Decision {
	request := s.request(call)
	decision := Decision{Allowed: Yes}
	if s.Gap != "" {
		decision.Allowed, decision.Doubt = Maybe, s.Gap
	}
	for number, layer := range s.layers() {
		allowed, doubt := No, ""
		if number == 0 && s.Gap != "" {
			allowed = Maybe
		}
		for _, document := range layer {
			answer := document.answer(&request)
			switch {
			case answer.denied == Yes:
				return Decision{Layer: document.Layer, Document: document, Statement: answer.deny, Denied: true}
			case answer.denied == Maybe:
				decision.Allowed, decision.Doubt = min(decision.Allowed, Maybe), cmp.Or(decision.Doubt, answer.doubt)
			}
			if answer.allowed == Yes && number == 0 {
				decision.Document, decision.Statement = document, answer.allow
			}
			allowed, doubt = max(allowed, answer.allowed), cmp.Or(doubt, answer.doubt)
		}
		switch {
		case allowed == No && decision.Allowed != No:
			decision = Decision{Layer: facts.IdentityPolicy}
			if number > 0 {
				decision.Layer, decision.Document = layer[0].Layer, layer[0]
			}
		case allowed == Maybe:
			decision.Allowed, decision.Doubt = min(decision.Allowed, Maybe), cmp.Or(decision.Doubt, doubt)
		}
	}
	return decision
}

// answer is what one document says to a call.
type answer struct {
	allowed, denied Truth
	allow, deny     *Statement
	doubt           string
}

func (d *Document) answer(r *Request) answer {
	if d.Policy == nil {
		return answer{allowed: Maybe, denied: Maybe, doubt: d.Gap}
	}
	var a answer
	for i := range d.Policy.Statements {
		s := &d.Policy.Statements[i]
		applies, doubt := d.Policy.applies(s, r, r.Actions[0])
		switch {
		case s.Deny && applies > a.denied:
			a.denied, a.deny = applies, s
		case !s.Deny && applies > a.allowed:
			a.allowed, a.allow = applies, s
		}
		if applies == Maybe {
			a.doubt = cmp.Or(a.doubt, doubt)
		}
	}
	return a
}

func (p *Policy) coversResource(s *Statement, r *Request) (Truth, string) {
	if r.resource == "" {
		return truth(!s.Deny || !s.NotResource && slices.Contains(Texts(s.Resources), "*")), ""
	}
	listed := No
	for _, value := range s.Resources {
		want, expanded := p.expand(operator{base: "ArnLike"}, value.Text, r)
		if expanded == Yes {
			expanded = truth(want.matches(r.resource))
		}
		listed = max(listed, expanded)
	}
	if s.NotResource {
		listed = listed.not()
	}
	return listed, "a resource depends on something that cannot be seen from here"
}

// KeysUsed returns the condition keys that a policy tests or puts into a variable, each with its line.
func (p *Policy) KeysUsed() []Value {
	var keys []Value
	inVariables := func(values []Value) {
		for _, value := range values {
			for _, after := range strings.Split(value.Text, "${")[1:] {
				variable, _, _ := strings.Cut(after, "}")
				key, _, _ := strings.Cut(variable, ",")
				keys = append(keys, Value{strings.TrimSpace(key), value.Line})
			}
		}
	}
	for _, s := range p.Statements {
		inVariables(s.Resources)
		for _, c := range s.Conditions {
			keys = append(keys, Value{c.Key, c.Line})
			inVariables(c.Values)
		}
	}
	return keys
}
