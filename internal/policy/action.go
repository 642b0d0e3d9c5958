package policy

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// actionList is a statement's actions, in lower case and ready to be searched.
type actionList struct {
	globs []string
	// byService takes the plain services out of a long list. AWS's own policies have thousands of actions.
	byService  map[string][]string
	unresolved bool
}

const longActionList = 24

func newActionList(values []Value) actionList {
	var list actionList
	if len(values) > longActionList {
		list.byService = map[string][]string{}
	} else {
		list.globs = make([]string, 0, len(values))
	}
	for _, value := range values {
		glob := strings.ToLower(value.Text)
		switch service := serviceOf(glob); {
		case facts.IsUnresolved(value.Text):
			list.unresolved = true
		case list.byService != nil && indexWildcard(service) < 0:
			list.byService[service] = append(list.byService[service], glob)
		default:
			list.globs = append(list.globs, glob)
		}
	}
	return list
}

func serviceOf(action string) string {
	service, _, _ := strings.Cut(action, ":")
	return service
}

// coversAction is quickest for an action that is in lower case already.
func (s *Statement) coversAction(action string) Truth {
	action = strings.ToLower(action)
	matches := func(glob string) bool { return Like(glob, action) }
	listed := No
	switch {
	case slices.ContainsFunc(s.actions.globs, matches), slices.ContainsFunc(s.actions.byService[serviceOf(action)], matches):
		listed = Yes
	case s.actions.unresolved:
		listed = Maybe
	}
	if s.NotAction {
		return listed.not()
	}
	return listed
}
