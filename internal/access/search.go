package access

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// mostListed is the number of roles, one hop from a session, past which a sweep folds them.
const mostListed = 20

// route is a way to a node.
type route struct {
	to     *node
	before *route
	length int
	footing
}

// roles returns the ARNs along a route, its end included.
func (r *route) roles() []string {
	arns := make([]string, r.length)
	for at := r; at.length > 0; at = at.before {
		arns[at.length-1] = at.to.session.ARN
	}
	return arns
}

// then continues a route with one that sets out from its end.
func (r *route) then(next *route) *route {
	if next.length == 0 {
		return r
	}
	before := r.then(next.before)
	return &route{next.to, before, before.length + 1, r.and(next.footing)}
}

// fold stands for many roles of one account.
type fold struct {
	account facts.Account
	count   int
	// from is the route to the session that can assume so many.
	from *route
	footing
}

// reach is where a session can get to.
type reach struct {
	routes []*route
	folds  []fold
}

// search finds each session's reach, and what lies beyond each large fan only once.
type search struct {
	*graph
	gains
	// limit is the size of the largest fan whose roles are all listed.
	limit int
	// isWanted says whether a node is to be reported, and isNotable whether it is never folded.
	isWanted, isNotable func(*node) bool
	fromNode            map[*node]*reach
	beyondFan           map[*fan]*reach
}

// entrance is the best route to a caller of a large fan.
type entrance struct {
	from *route
	fan  *fan
}

// walk returns the shortest of the most certain routes to each node, and stops at fans past the limit.
func (s *search) walk(first []*fan, limit int) (routes []*route, entrances []entrance) {
	found, entered := map[*node]bool{}, map[*fan]bool{}
	for worst, heldBack := certain, true; heldBack; worst++ {
		heldBack = false
		queue, queued, followed := []*route{{}}, map[*node]bool{}, map[*fan]bool{}
		for i := 0; i < len(queue); i++ {
			at, fans := queue[i], first
			if at.to != nil {
				fans = s.fansOf(at.to)
			}
			for _, f := range fans {
				if len(f.hops) > limit && !entered[f] {
					entered[f], entrances = true, append(entrances, entrance{at, f})
				}
				if followed[f] || entered[f] {
					continue
				}
				followed[f] = true
				for _, h := range f.hops {
					if h.certainty > worst {
						heldBack = true
					} else if !queued[h.to] {
						queued[h.to], queue = true, append(queue, &route{h.to, at, at.length + 1, at.and(h.footing)})
					}
				}
			}
		}
		for _, r := range queue[1:] {
			if !found[r.to] {
				found[r.to], routes = true, append(routes, r)
			}
		}
	}
	return routes, entrances
}

// from returns the wanted nodes that a session can get to.
func (s *search) from(start *node) *reach {
	if known := s.fromNode[start]; known != nil {
		return known
	}
	routes, entrances := s.walk(s.fansOf(start), s.limit)
	var folds []fold
	for _, e := range entrances {
		beyond := s.beyond(e.fan)
		for _, r := range beyond.routes {
			routes = append(routes, e.from.then(r))
		}
		for _, f := range beyond.folds {
			folds = append(folds, fold{f.account, f.count, e.from, e.from.and(f.footing)})
		}
	}
	slices.SortStableFunc(routes, func(a, b *route) int {
		return cmp.Or(cmp.Compare(a.certainty, b.certainty), cmp.Compare(a.length, b.length))
	})
	listed := map[*node]bool{start: true}
	routes = slices.DeleteFunc(routes, func(r *route) bool {
		repeat := listed[r.to]
		listed[r.to] = true
		return repeat || !s.isWanted(r.to)
	})
	s.fromNode[start] = &reach{routes, bestOfEachAccount(folds)}
	return s.fromNode[start]
}

func (s *search) beyond(large *fan) *reach {
	if known := s.beyondFan[large]; known != nil {
		return known
	}
	beyond := &reach{}
	position := map[facts.Account]int{}
	for _, r := range s.routesBeyond(large) {
		account := facts.AccountOf(r.to.session.ARN)
		footing := r.and(r.to.footingOfCalls())
		switch at, begun := position[account]; {
		case !s.isWanted(r.to):
		case s.isNotable(r.to):
			beyond.routes = append(beyond.routes, r)
		case !begun:
			position[account], beyond.folds = len(beyond.folds), append(beyond.folds, fold{account: account, count: 1, footing: footing})
		case footing.certainty < beyond.folds[at].certainty:
			beyond.folds[at] = fold{account: account, count: 1, footing: footing}
		case footing.certainty == beyond.folds[at].certainty:
			beyond.folds[at].count++
		}
	}
	s.beyondFan[large] = beyond
	return beyond
}

func bestOfEachAccount(folds []fold) []fold {
	slices.SortStableFunc(folds, func(a, b fold) int {
		return cmp.Or(cmp.Compare(a.account, b.account), cmp.Compare(a.certainty, b.certainty), cmp.Compare(b.count, a.count))
	})
	return slices.CompactFunc(folds, func(a, b fold) bool { return a.account == b.account })
}
