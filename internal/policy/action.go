package policy

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// actionIndex is what is worked out once about a statement's actions.
type actionIndex struct {
	// byService splits a long list, under "" for a service with a wildcard. AWS's own policies have thousands of actions.
	byService  map[string][]Value
	unresolved bool
}

const longActionList = 24

func indexActions(actions []Value) actionIndex {
	index := actionIndex{unresolved: slices.ContainsFunc(actions, func(v Value) bool { return facts.IsUnresolved(v.Text) })}
	if len(actions) <= longActionList {
		return index
	}
	index.byService = map[string][]Value{}
	for _, action := range actions {
		service := strings.ToLower(serviceOf(action.Text))
		if indexWildcard(service) >= 0 {
			service = ""
		}
		index.byService[service] = append(index.byService[service], action)
	}
	return index
}

func serviceOf(action string) string {
	service, _, _ := strings.Cut(action, ":")
	return service
}

func (s *Statement) coversAction(action string) Truth {
	ofService, ofAny := s.Actions, []Value(nil)
	if s.actions.byService != nil {
		ofService, ofAny = s.actions.byService[strings.ToLower(serviceOf(action))], s.actions.byService[""]
	}
	matches := func(listed Value) bool { return like(listed.Text, action, true) }
	listed := No
	switch {
	case slices.ContainsFunc(ofService, matches), slices.ContainsFunc(ofAny, matches):
		listed = Yes
	case s.actions.unresolved:
		listed = Maybe
	}
	if s.NotAction {
		return listed.not()
	}
	return listed
}
