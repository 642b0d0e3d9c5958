package policy

import (
	"cmp"
	"iter"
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
	// is the Allow that comes nearest. If none comes near, Statement is nil, and
	// Document is set only for a boundary or a session policy.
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

// Evaluate decides a call, and says why. The order of policies and statements plays no part.
func (s *Session) Evaluate(call Call) Decision {
	decision := s.decide(call)
	if decision.Allowed == No && !decision.Denied {
		s.findNearest(call, &decision)
	}
	return decision
}

// Allows is Evaluate without the search for the nearest Allow, which is the slow part.
func (s *Session) Allows(call Call) Truth { return s.decide(call).Allowed }

// Denies reports whether a Deny applies to a call. It matters alone where a resource's policy does the allowing.
func (s *Session) Denies(call Call) Truth {
	if needsNoPermission(call.Action) {
		return No
	}
	request, denied := s.request(call), No
	for _, layer := range s.layers() {
		denied = max(denied, layer.answer(&request, call.Action).deny.applies)
	}
	return denied
}

// needsNoPermission reports whether an action works even under a Deny.
func needsNoPermission(action string) bool { return strings.EqualFold(action, "sts:GetCallerIdentity") }

// layer is a set of policies, of which one must allow a call.
type layer struct {
	name      facts.PolicyLayer
	documents []*Document
	// limit is the one policy of a boundary or a session, or nil if there is none.
	limit *Document
	// gap says why there may be more documents.
	gap string
}

// layers start with the identity policies.
func (s *Session) layers() []layer {
	layers := append(make([]layer, 0, 3), layer{name: facts.IdentityPolicy, documents: s.Identity, gap: s.Gap})
	if s.Boundary != nil {
		layers = append(layers, layer{name: facts.PermissionsBoundary, documents: []*Document{s.Boundary}, limit: s.Boundary})
	}
	if s.Policy != nil {
		layers = append(layers, layer{name: facts.SessionPolicy, documents: []*Document{s.Policy}, limit: s.Policy})
	}
	return layers
}

func (s *Session) decide(call Call) Decision {
	switch {
	case needsNoPermission(call.Action):
		return Decision{Allowed: Yes}
	case call.Resource == "":
		return s.decideForAny(call.Action)
	}
	return s.decideOn(call)
}

// decideOn decides a call on one resource. With none, only its No is an answer.
func (s *Session) decideOn(call Call) Decision {
	request, action := s.request(call), call.Action
	decision := Decision{Allowed: Yes}
	for _, layer := range s.layers() {
		answer := layer.answer(&request, action)
		allow, deny := answer.allow, answer.deny
		switch {
		case deny.applies == Yes:
			return Decision{Layer: layer.name, Document: deny.document, Statement: deny.statement, Denied: true}
		case decision.Allowed == No:
		case allow.applies == No:
			decision = Decision{Layer: layer.name, Document: layer.limit}
		default:
			if layer.limit == nil {
				decision.Document, decision.Statement = allow.document, allow.statement
			}
			decision.Allowed = min(decision.Allowed, allow.applies, deny.applies.not())
			decision.Doubt = cmp.Or(decision.Doubt, allow.explain(), deny.explain())
		}
	}
	return decision
}

// match is a statement that applies to a call, or may. It has no statement if that is in a policy that was not seen.
type match struct {
	applies   Truth
	document  *Document
	statement *Statement
	doubt     string
}

// keepBest prefers what is surer, then what was seen, and otherwise goes by content and never by position.
func (m *match) keepBest(other match) {
	switch {
	case other.applies != m.applies:
		if other.applies > m.applies {
			*m = other
		}
	case m.statement == nil:
		if other.statement != nil || other.doubt < m.doubt {
			*m = other
		}
	case other.statement != nil:
		if cmp.Or(cmp.Compare(other.doubt, m.doubt), compareStatements(other.document, other.statement, m.document, m.statement)) < 0 {
			*m = other
		}
	}
}

func compareStatements(inA *Document, a *Statement, inB *Document, b *Statement) int {
	byText := func(a, b Value) int { return cmp.Compare(a.Text, b.Text) }
	return cmp.Or(cmp.Compare(inA.Name, inB.Name), cmp.Compare(inA.ARN, inB.ARN), cmp.Compare(a.Sid, b.Sid),
		slices.CompareFunc(a.Actions, b.Actions, byText), slices.CompareFunc(a.Resources, b.Resources, byText))
}

func (m *match) explain() string {
	switch {
	case m.applies != Maybe:
		return ""
	case m.statement == nil:
		return m.doubt
	case m.statement.Deny:
		return "a Deny in " + m.document.title() + " may apply: " + m.doubt
	}
	return "an Allow in " + m.document.title() + " may not apply: " + m.doubt
}

func (d *Document) title() string {
	if d.Layer == facts.PermissionsBoundary || d.Layer == facts.SessionPolicy {
		return strings.TrimSpace("the " + string(d.Layer) + " " + d.Name)
	}
	return "policy " + d.Name
}

// answer is what one layer says to a call.
type answer struct{ allow, deny match }

// addUnseen allows for a policy that could say anything.
func (a *answer) addUnseen(gap string) {
	a.allow.keepBest(match{applies: Maybe, doubt: gap})
	a.deny.keepBest(match{applies: Maybe, doubt: gap})
}

func (l *layer) answer(r *Request, action string) answer {
	var a answer
	if l.gap != "" {
		a.addUnseen(l.gap)
	}
	for _, d := range l.documents {
		if d.Policy == nil {
			a.addUnseen(cmp.Or(d.Gap, d.title()+" was not seen"))
			continue
		}
		for i := range d.Policy.Statements {
			s := &d.Policy.Statements[i]
			switch applies, doubt := d.Policy.applies(s, r, action); {
			case applies == No:
			case s.Deny:
				a.deny.keepBest(match{applies, d, s, doubt})
			default:
				a.allow.keepBest(match{applies, d, s, doubt})
			}
		}
	}
	return a
}

// statements yields those of a layer that may apply to an action, on whatever resource.
func (l *layer) statements(action string) iter.Seq2[*Document, *Statement] {
	return func(yield func(*Document, *Statement) bool) {
		for _, d := range l.documents {
			if d.Policy == nil {
				continue
			}
			for i := range d.Policy.Statements {
				if s := &d.Policy.Statements[i]; s.coversAction(action) != No && !yield(d, s) {
					return
				}
			}
		}
	}
}

func (l *layer) isWhole() bool {
	return l.gap == "" && !slices.ContainsFunc(l.documents, func(d *Document) bool { return d.Policy == nil })
}
