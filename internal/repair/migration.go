package repair

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
)

// verdict is a state with its reason.
type verdict struct {
	state  State
	reason string
}

// firstFlaw words the first link that keeps an identity from being ok.
func firstFlaw(identity *diagnose.Identity) verdict {
	for _, chain := range identity.Chains {
		for _, link := range chain.Links {
			switch {
			case link.Verdict == diagnose.Broken:
				return verdict{Blocked, link.Detail}
			case link.Verdict == diagnose.Unknown && identity.Verdict == diagnose.Unknown:
				return verdict{Unknown, link.Detail}
			}
		}
	}
	return verdict{}
}

// migration plans the steps for each identity that is ready.
type migration struct {
	before     *diagnose.Report
	identities []*diagnose.Identity
	states     map[facts.Key]verdict
}

func newMigration(f *diagnose.Facts, scope diagnose.Scope) (*migration, error) {
	before, err := f.Diagnose(scope)
	if err != nil {
		return nil, err
	}
	m := &migration{before: before, states: map[facts.Key]verdict{}}
	for i := range before.Identities {
		if identity := &before.Identities[i]; identity.Mechanism != diagnose.NoMechanism || len(scope.Targets) > 0 {
			m.identities = append(m.identities, identity)
		}
	}
	return m, nil
}

// attempt runs steps for every ready identity on a fresh copy of the facts. When
// one turns out not to be ready, it starts again without it, so that the plan
// holds no half of a move.
func (m *migration) attempt(s *facts.Snapshot, now time.Time, steps func(*editor, *diagnose.Identity) verdict, check func(*editor) error) (*editor, error) {
	for {
		e, ready := newEditor(s, now), maps.Clone(m.states)
		for _, identity := range m.identities {
			if key := identity.Key(); m.states[key].state == Ready {
				m.states[key] = steps(e, identity)
			}
		}
		if err := check(e); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(m.identities, func(i *diagnose.Identity) bool {
			return ready[i.Key()].state == Ready && m.states[i.Key()].state != Ready
		}) {
			return e, nil
		}
	}
}

func (m *migration) plan(e *editor, unchecked ...diagnose.Unchecked) *Plan {
	plan := &Plan{SchemaVersion: diagnose.SchemaVersion, ServiceAccounts: []Status{}, Changes: e.list(), Facts: e.Facts}
	for _, u := range m.before.Unchecked {
		if u.What != diagnose.OutsideTheChain {
			plan.Unchecked = append(plan.Unchecked, u)
		}
	}
	plan.Unchecked = append(plan.Unchecked, unchecked...)
	slices.SortStableFunc(plan.Unchecked, func(a, b diagnose.Unchecked) int { return strings.Compare(a.What, b.What) })
	counts := map[State]int{}
	for _, identity := range m.identities {
		v := m.states[identity.Key()]
		counts[v.state]++
		plan.ServiceAccounts = append(plan.ServiceAccounts, Status{identity.Namespace, identity.ServiceAccount, v.state, v.reason})
	}
	switch {
	case counts[Blocked] > 0:
		plan.Exit = diagnose.ExitFindings
	case counts[Unknown] > 0 || m.before.Summary.Incomplete:
		plan.Exit = diagnose.ExitUnknown
	}
	return plan
}
