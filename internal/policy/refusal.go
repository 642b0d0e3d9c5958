package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// Reason is the sort of thing that made a policy refuse. Where one statement
// fails in several ways, the lowest is the one reported.
type Reason int

// The reasons.
const (
	Denied Reason = iota
	WrongPrincipal
	MissingAction
	WrongKey
	LiteralWildcard
	WrongSubject
	WrongAudience
	UnmetCondition
)

// Refusal explains a refusal by the statement that came nearest to allowing.
type Refusal struct {
	Reason Reason
	// Statement is nil when the policy has no Allow at all.
	Statement *Statement
	// Condition is the one that failed, from WrongKey on.
	Condition *Condition
	Action    string
	// Expected is the policy's nearest value, and Found is the request's. Found
	// is empty for a key that the request lacks.
	Expected, Found string
	Line            int
	// Flaws counts the parts of Statement that fail.
	Flaws int
	cost  float64
}

// Closer orders refusals by how near they came, and otherwise by their content,
// never by their position.
func Closer(a, b *Refusal) int {
	return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Expected, b.Expected),
		cmp.Compare(a.conditionName(), b.conditionName()))
}

func (r *Refusal) conditionName() string {
	if r.Condition == nil {
		return ""
	}
	return r.Condition.Operator + " " + r.Condition.Key
}

// What each flaw adds to a statement's distance from the request.
const (
	principalCost = 1000
	conditionCost = 1
	// A statement that is right but for its action is nearer than one for another
	// subject, unless it is there to allow another of the request's actions.
	actionCost        = 0.9
	siblingActionCost = 100
	noAllowCost       = 1e9
)

func (p *Policy) nearest(r *Request, action string) *Refusal {
	best := &Refusal{Reason: WrongPrincipal, Action: action, Found: r.Caller, Line: p.root.line, cost: noAllowCost}
	for i := range p.Statements {
		if s := &p.Statements[i]; !s.Deny {
			if candidate := p.flaw(s, r, action); Closer(candidate, best) < 0 {
				best = candidate
			}
		}
	}
	return best
}

// flaw explains why an Allow statement does not apply.
func (p *Policy) flaw(s *Statement, r *Request, action string) *Refusal {
	var flaws []Refusal
	if covers, _ := s.coversCaller(r); covers == No {
		values := make([]Value, len(s.Principals))
		for i, principal := range s.Principals {
			values[i] = principal.Value
		}
		value, distance := closest(values, r.Caller, s.Line)
		flaws = append(flaws, Refusal{Reason: WrongPrincipal, Expected: secret.Redact(value.Text), Found: r.Caller, Line: value.Line, cost: principalCost * (1 + distance)})
	}
	if s.coversAction(action) == No {
		value, _ := closest(s.Actions, action, s.Line)
		flaw := Refusal{Reason: MissingAction, Expected: strings.Join(slices.Sorted(slices.Values(Texts(s.Actions))), ", "), Found: action, Line: value.Line, cost: actionCost}
		if slices.ContainsFunc(r.Actions, func(other string) bool { return s.coversAction(other) == Yes }) {
			flaw.cost = siblingActionCost
		}
		flaws = append(flaws, flaw)
	}
	for i := range s.Conditions {
		if c := &s.Conditions[i]; p.holds(c, r) == No {
			flaws = append(flaws, p.conditionFlaw(c, r))
		}
	}
	slices.SortFunc(flaws, func(a, b Refusal) int { return cmp.Or(cmp.Compare(a.Reason, b.Reason), Closer(&a, &b)) })
	first := flaws[0]
	first.Statement, first.Action, first.Flaws = s, action, len(flaws)
	for _, other := range flaws[1:] {
		first.cost += other.cost
	}
	return &first
}

func (p *Policy) conditionFlaw(c *Condition, r *Request) Refusal {
	if onSubject, ok := c.ifOnSubject(r); ok {
		c = onSubject
	}
	key := c.lowerKey
	got := r.lookup(key)
	found := got.text
	if got.inAnyNamespace != "" {
		found = facts.Key{Namespace: "<namespace>", Name: got.inAnyNamespace}.Subject()
	}
	if strings.HasPrefix(got.prefix, facts.SubjectPrefix) {
		found = got.prefix + "<name>"
	}
	value, distance := closest(c.Values, found, c.Line)
	flaw := Refusal{Reason: UnmetCondition, Condition: c, Expected: Shown(c.Key, value.Text), Found: found, Line: value.Line, cost: conditionCost + distance}
	claim, isOwnClaim := strings.CutPrefix(key, strings.ToLower(r.issuer)+":")
	switch {
	case got.absent && r.CallerType == Federated && !isGlobalKey(key) && (!isOwnClaim || claim != "amr" && claim != "email"):
		return keyFlaw(c, r)
	case got.absent:
	case p.wouldMatchAsPattern(c, r):
		flaw.Reason, flaw.cost = LiteralWildcard, conditionCost
		if i := slices.IndexFunc(c.Values, func(v Value) bool { return Like(v.Text, found) }); i >= 0 {
			flaw.Expected, flaw.Line = Shown(c.Key, c.Values[i].Text), c.Values[i].Line
		}
	case isOwnClaim && claim == "sub":
		flaw.Reason = WrongSubject
	case isOwnClaim && claim == "aud":
		flaw.Reason = WrongAudience
		// The statement names this very subject, whatever audience it wants.
		flaw.cost = conditionCost
	}
	return flaw
}

// keyFlaw sets a key that the token lacks beside the one that was meant.
func keyFlaw(c *Condition, r *Request) Refusal {
	claim := "aud"
	if strings.HasPrefix(strings.ToLower(c.Key[strings.LastIndex(c.Key, ":")+1:]), "s") ||
		slices.ContainsFunc(c.Values, func(v Value) bool { return strings.HasPrefix(v.Text, "system:") }) {
		claim = "sub"
	}
	meant := r.issuer + ":" + claim
	_, distance := closest(c.Values, r.lookup(strings.ToLower(meant)).text, c.Line)
	// Half price, since one wrong issuer usually spoils two keys. The sub key is
	// the one to show.
	cost := conditionCost/2.0 + distance
	if claim == "sub" {
		cost -= 0.001
	}
	return Refusal{Reason: WrongKey, Condition: c, Expected: c.Key, Found: meant, Line: c.Line, cost: cost}
}

func (p *Policy) wouldMatchAsPattern(c *Condition, r *Request) bool {
	if c.operator.negated || !strings.HasPrefix(c.operator.base, "StringEquals") {
		return false
	}
	asLike := *c
	asLike.operator.base = "StringLike"
	return p.holds(&asLike, r) != No
}

// closest returns the value most like text, and their distance from 0 to 1.
func closest(values []Value, text string, otherwiseLine int) (Value, float64) {
	best, least := Value{Line: otherwiseLine}, 1.0
	for i, value := range values {
		distance := float64(levenshtein.ComputeDistance(value.Text, text)) / float64(max(len(value.Text), len(text), 1))
		if i == 0 || distance < least || distance == least && value.Text < best.Text {
			best, least = value, distance
		}
	}
	return best, least
}
