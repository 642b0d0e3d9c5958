package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// judgeUnbound counts the ServiceAccounts with no role, and points out a workload
// that seems meant for one that has a role and no workload. Most pods need no
// role, so that is only a note.
func (b *builder) judgeUnbound(unbound, all []*subject) {
	idle := map[facts.Key]bool{}
	for _, s := range all {
		if s.bound() && s.account != nil && len(s.runs) == 0 {
			idle[s.key] = true
		}
	}
	for _, s := range unbound {
		unseen := s.account == nil && s.key.Name != "default"
		if unseen && slices.ContainsFunc(s.runs, func(r run) bool { return r.pod == nil }) {
			b.leaveUnchecked("the service account", "a workload runs as it, and it was not seen", s.key)
		} else {
			b.report.Summary.Unbound++
		}
		var similar facts.Key
		if unseen {
			similar = b.similarIdle(s.key, idle)
		}
		for _, r := range s.runs {
			meant := similar
			if s.key.Name == "default" {
				meant = facts.Key{Namespace: s.key.Namespace, Name: r.owner.Name}
			}
			if idle[meant] {
				b.add(Finding{
					Check:    NoIdentity,
					Severity: Note,
					Message:  fmt.Sprintf("%s runs as %s, while %s has a role and nothing runs as it", r.owner.Kubectl(), s.key, meant),
					Origin:   r.origin(),
					Help:     "if the workload needs that role, correct its serviceAccountName or its namespace",
				}, s.key)
			}
		}
	}
}

func (f *Facts) similarIdle(key facts.Key, idle map[facts.Key]bool) facts.Key {
	if !f.affordsComparing(len(idle)) {
		return facts.Key{}
	}
	neighbours := map[string]facts.Key{}
	var namesakes []facts.Key
	for other := range idle {
		if other.Namespace == key.Namespace {
			neighbours[other.Name] = other
		} else if other.Name == key.Name {
			namesakes = append(namesakes, other)
		}
	}
	if len(namesakes) == 1 {
		return namesakes[0]
	}
	if name, found := Similar(key.Name, slices.Sorted(maps.Keys(neighbours))); found {
		return neighbours[name]
	}
	return facts.Key{}
}
