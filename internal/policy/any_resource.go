package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Whether an action is allowed on any resource is found by trying a typical
// resource of each set that the layers' Allows have in common.

// resourceSet is a glob for ARNs. It is partial if it is only a part of what some globs have in common.
type resourceSet struct {
	glob    string
	partial bool
}

// maxResourceSets bounds the work, which grows with the product of the layers' lists.
const maxResourceSets = 2000

func (s *Session) decideForAny(action string) Decision {
	bound := s.decideOn(Call{Action: action})
	if bound.Allowed == No {
		return bound
	}
	own := s.ownResources(action)
	sets, refusal, complete := s.allowedSets(action, "*")
	for _, set := range sets {
		decision := s.decideOnSet(action, set.glob, own)
		if decision.Allowed == Yes {
			return decision
		}
		if decision.Allowed > refusal.Allowed || refusal.Allowed == No && !refusal.Denied {
			refusal = decision
		}
		complete = complete && !set.partial
	}
	if refusal.Allowed == No && !complete {
		return Decision{Allowed: Maybe, Doubt: "its policies have too many patterns to work out which resources they allow together"}
	}
	return refusal
}

// decideOnSet tries one resource of the session's own account, and one of any.
func (s *Session) decideOnSet(action, glob string, own arnFields) Decision {
	anywhere := splitARN(glob)
	home := anywhere
	for i, field := range home {
		if field == "*" {
			home[i] = own[i]
		}
	}
	decision := s.decideOn(Call{action, typical(home.String())})
	if decision.Allowed == Yes && home[serviceField] != own[serviceField] {
		decision.Allowed = Maybe
		decision.Doubt = fmt.Sprintf("%s allows it on %s, which is another service's resource", decision.Document.title(), Shown("", glob))
	}
	if decision.Allowed != No || home == anywhere {
		return decision
	}
	elsewhere := s.decideOn(Call{action, typical(anywhere.String())})
	if elsewhere.Allowed == No {
		return decision
	}
	elsewhere.Allowed = Maybe
	elsewhere.Doubt = cmp.Or(elsewhere.Doubt, fmt.Sprintf("it is refused on %s, and may be allowed elsewhere", Shown("", home.String())))
	return elsewhere
}

// ownResources returns a glob for what an action usually acts on in the session's account.
func (s *Session) ownResources(action string) arnFields {
	role := splitARN(s.ARN)
	own := arnFields{"arn", role[partitionField], strings.ToLower(serviceOf(action)), "*", role[accountField], "*"}
	switch own[serviceField] {
	case "s3", "route53":
		own[regionField], own[accountField] = "", ""
	case "iam", "sts":
		own[serviceField], own[regionField] = "iam", ""
	}
	return own
}

// allowedSets returns the sets within scope that every layer may allow, or the refusal of the layer that leaves none.
func (s *Session) allowedSets(action, scope string) (sets []resourceSet, refusal Decision, complete bool) {
	request, layers := s.request(Call{}), s.layers()
	sets, complete = []resourceSet{{glob: scope}}, true
	narrow := func(globs []string) []resourceSet {
		if len(sets)*len(globs) > maxResourceSets {
			complete, globs = false, globs[:max(1, maxResourceSets/len(sets))]
		}
		return commonSets(sets, globs)
	}
	for _, layer := range layers {
		var globs []string
		if !layer.isWhole() {
			globs = append(globs, "*")
		}
		for d, statement := range layer.statements(action) {
			if applies, _ := d.Policy.applies(statement, &request, action); statement.Deny || applies == No {
				continue
			}
			if statement.NotResource {
				globs = append(globs, "*")
			} else {
				globs = append(globs, d.Policy.globs(statement, &request)...)
			}
		}
		slices.Sort(globs)
		complete = complete && !slices.ContainsFunc(sets, func(set resourceSet) bool { return set.partial })
		if sets = narrow(slices.Compact(globs)); len(sets) == 0 {
			return nil, Decision{Layer: layer.name, Document: layer.limit}, complete
		}
	}
	// What a Deny spares is not typical of the set that it lies in.
	for _, layer := range layers {
		for d, statement := range layer.statements(action) {
			if len(sets) > maxResourceSets {
				return sets, Decision{}, false
			}
			if statement.Deny && statement.NotResource {
				sets = append(sets, narrow(d.Policy.globs(statement, &request))...)
			}
		}
	}
	return sets, Decision{}, complete
}

// globs returns a statement's resources with their variables filled in.
func (p *Policy) globs(s *Statement, r *Request) []string {
	var globs []string
	for _, resource := range s.Resources {
		switch glob, set := p.expand(operator{base: "ArnLike"}, resource.Text, r); {
		case facts.IsUnresolved(resource.Text):
			globs = append(globs, p.widest(resource.Text))
		case set != No:
			globs = append(globs, glob.String())
		}
	}
	return globs
}

func commonSets(sets []resourceSet, globs []string) []resourceSet {
	var common []resourceSet
	for _, set := range sets {
		for _, glob := range globs {
			if both, found := set.within(glob); found {
				common = append(common, both)
			}
		}
	}
	return common
}

func (set resourceSet) within(glob string) (resourceSet, bool) {
	switch {
	case glob == "*":
		return set, true
	case set.glob == "*":
		return resourceSet{glob, set.partial}, true
	}
	fields, others := splitARN(set.glob), splitARN(glob)
	for i := range fields {
		both, whole, found := overlap(fields[i], others[i])
		if !found {
			return set, false
		}
		fields[i], set.partial = both, set.partial || !whole
	}
	set.glob = fields.String()
	return set, true
}
