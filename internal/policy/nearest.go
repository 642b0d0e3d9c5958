package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/irsactl/irsactl/internal/facts"
)

// What each flaw adds to an Allow's distance from a call.
const (
	slipCost          = 0.5
	unmetCost         = 0.9
	otherResourceCost = 1
	otherActionCost   = 2
	exclusionCost     = 3
)

// flaw is a Miss with its cost. One that is far makes the statement one about something else.
type flaw struct {
	Miss
	cost float64
	far  bool
}

func compareFlaws(a, b flaw) int {
	return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.Element, b.Element), cmp.Compare(a.Expected, b.Expected))
}

// findNearest adds to an implicit deny the Allow of the refusing layer that comes nearest, if any is near.
func (s *Session) findNearest(call Call, decision *Decision) {
	documents := s.Identity
	if decision.Layer != facts.IdentityPolicy {
		documents = []*Document{decision.Document}
	}
	request := s.request(call)
	var best flaw
	for _, d := range documents {
		if d == nil || d.Policy == nil {
			continue
		}
		for i := range d.Policy.Statements {
			statement := &d.Policy.Statements[i]
			if statement.Deny {
				continue
			}
			found, near := d.Policy.miss(statement, &request, call.Action)
			if near && (decision.Statement == nil || cmp.Or(compareFlaws(found, best), compareStatements(d, statement, decision.Document, decision.Statement)) < 0) {
				best = found
				decision.Document, decision.Statement = d, statement
			}
		}
	}
	if decision.Statement != nil {
		miss := best.Miss
		miss.Expected, miss.Found = Shown(miss.Element, miss.Expected), Shown(miss.Element, miss.Found)
		decision.Miss = &miss
	}
}

// miss returns an Allow's first flaw, with the cost of them all.
func (p *Policy) miss(s *Statement, r *Request, action string) (flaw, bool) {
	var flaws, unmet []flaw
	if s.coversAction(action) == No {
		if flaws = append(flaws, actionFlaw(s, action)); flaws[0].far {
			return flaw{}, false
		}
	}
	if covers, _ := p.coversResource(s, r); covers == No {
		resource := p.resourceFlaw(s, r)
		// Another action on another resource is another matter.
		if resource.far || len(flaws) > 0 && resource.Hint == "" {
			return flaw{}, false
		}
		flaws = append(flaws, resource)
	}
	for i := range s.Conditions {
		if c := &s.Conditions[i]; p.holds(c, r) == No {
			unmet = append(unmet, p.unmetFlaw(c, r))
		}
	}
	slices.SortFunc(unmet, compareFlaws)
	flaws = append(flaws, unmet...)
	if len(flaws) == 0 {
		return flaw{}, false
	}
	first := flaws[0]
	for _, other := range flaws[1:] {
		first.cost += other.cost
	}
	return first, true
}

func actionFlaw(s *Statement, action string) flaw {
	if s.NotAction {
		listing := slices.DeleteFunc(slices.Clone(s.Actions), func(v Value) bool { return !like(v.Text, action, true) })
		value, _ := closest(listing, action, s.Line)
		return flaw{Miss: Miss{"NotAction", value.Text, action, value.Line, "the statement allows every action but those that it lists"}, cost: exclusionCost}
	}
	var related, mistyped []Value
	for _, value := range s.Actions {
		switch {
		case isMistyped(value.Text, action):
			mistyped = append(mistyped, value)
		case strings.EqualFold(serviceOf(value.Text), serviceOf(action)):
			related = append(related, value)
		}
	}
	if len(mistyped) > 0 {
		value, _ := closest(mistyped, action, s.Line)
		return flaw{Miss: Miss{"Action", value.Text, action, value.Line, "the action may be mistyped, and IAM saves one that does not exist"}, cost: slipCost}
	}
	value, distance := closest(related, action, s.Line)
	return flaw{Miss{"Action", value.Text, action, value.Line, ""}, otherActionCost + distance, len(related) == 0}
}

// isMistyped tells a slip of the finger from a namesake, such as PutObject for GetObject or sns: for sqs:.
func isMistyped(listed, action string) bool {
	const slips, verb = 2, 3
	if max(len(listed), len(action))-min(len(listed), len(action)) > slips || indexWildcard(listed) >= 0 {
		return false
	}
	service, name, _ := strings.Cut(strings.ToLower(action), ":")
	listedService, listedName, _ := strings.Cut(strings.ToLower(listed), ":")
	if listedService != service {
		return listedName == name && len(service) > verb && levenshtein.ComputeDistance(listedService, service) <= slips
	}
	distance := levenshtein.ComputeDistance(listedName, name)
	return distance == 1 || distance == slips && strings.HasPrefix(listedName, name[:min(1, len(name))])
}

func (p *Policy) resourceFlaw(s *Statement, r *Request) flaw {
	best, service := flaw{cost: math.Inf(1), far: true}, splitARN(r.resource)[serviceField]
	for _, value := range s.Resources {
		f := flaw{Miss: Miss{Element: "Resource", Expected: value.Text, Found: r.resource, Line: value.Line}, cost: otherResourceCost}
		if s.NotResource {
			matches, _ := p.resourceMatches(value.Text, r)
			f.Element, f.Hint, f.far = "NotResource", "the statement allows every resource but those that it lists", matches != Yes
		} else {
			f.Hint = p.resourceHint(value.Text, r)
			f.far = f.Hint == "" && splitARN(value.Text)[serviceField] != service
		}
		if f.Hint != "" && !s.NotResource {
			f.cost = slipCost
		}
		if f.cost += unshared(value.Text, r.resource) / 4; !f.far && compareFlaws(f, best) < 0 {
			best = f
		}
	}
	return best
}

// unshared is the part of two ARNs, from 0 to 1, that lies between their common start and their common end.
func unshared(a, b string) float64 {
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return 1 - float64(start+end)/float64(max(len(a), len(b), 1))
}

func (p *Policy) unmetFlaw(c *Condition, r *Request) flaw {
	got := r.lookup(c.lowerKey)
	value, distance := closest(c.Values, got.text, c.Line)
	miss := Miss{Element: c.Operator + " " + c.Key, Expected: value.Text, Found: got.text, Line: value.Line}
	switch {
	case got.absent:
		miss.Hint = "the session has no " + c.Key
	case c.operator.negated:
		miss.Hint = "the condition leaves this value out"
	case p.wouldMatchAsPattern(c, r):
		miss.Hint = "under StringEquals a wildcard is a plain character; StringLike takes wildcards"
	case value.Text != got.text && strings.EqualFold(value.Text, got.text):
		miss.Hint = letterCaseHint
	default:
		miss.Hint = cmp.Or(p.variableHint(value.Text, r), "the condition is not met")
	}
	return flaw{Miss: miss, cost: unmetCost + distance/20}
}
