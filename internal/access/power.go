package access

import (
	"math"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// gains remembers what an escalation that is confined to some roles leads to, by the glob of those roles.
type gains struct {
	byActing    map[string]gain
	byRewriting map[rewriteKey]gain
}

type rewriteKey struct {
	fan  *fan
	glob string
}

// gain is a role that is worth an escalation. With only a doubt, there may be one.
type gain struct{ roleARN, doubt string }

func (g gain) isCertain() bool { return g.roleARN != "" && g.doubt == "" }

func (g gain) or(other gain) gain {
	if other.isCertain() && !g.isCertain() || g.roleARN == "" && other != (gain{}) {
		return other
	}
	return g
}

// powerOf is a session's own power, or else that of a confined escalation that gains something.
func (s *search) powerOf(n *node) *policy.Power {
	routes := n.power.Routes
	n.power.Routes = nil
	var best gain
	for _, way := range routes {
		for _, glob := range way.Roles {
			var found gain
			if way.Rewrites {
				found = s.gainByRewriting(n, glob)
			} else {
				found = s.gainByActing(facts.AccountOf(n.session.ARN), glob)
			}
			if best.or(found) == best {
				continue
			}
			if best = found; found.roleARN == "" {
				n.power.Doubt = found.doubt
			} else {
				n.over = found.roleARN
				n.power = policy.Power{Privilege: policy.Escalates, Actions: way.Actions, Document: way.Document, Statement: way.Statement, Doubt: found.doubt}
			}
		}
	}
	return &n.power
}

// gainByActing looks for a privileged role among those that a session can come to act as.
func (s *search) gainByActing(account facts.Account, glob string) gain {
	key := string(account) + " " + glob
	found, done := s.byActing[key]
	if done {
		return found
	}
	for _, role := range matching(s.targets.all, []string{glob}) {
		if facts.AccountOf(role.ARN) != account || !policy.Like(glob, role.ARN) {
			continue
		}
		switch power := (&policy.Session{Role: s.ix.PermissionsOf(role.ARN), Now: s.ix.Now}).Power(); {
		case power.Privilege != "":
			found = found.or(gain{role.ARN, power.Doubt})
		case power.Doubt != "":
			found = found.or(gain{doubt: "it can come to act as role " + facts.RoleName(role.ARN) + ", which may be privileged: " + power.Doubt})
		}
		if found.isCertain() {
			break
		}
	}
	s.byActing[key] = found
	return found
}

// gainByRewriting looks for a role that a session can both give any permission and assume.
func (s *search) gainByRewriting(n *node, glob string) gain {
	routes, entrances := s.walk(s.fansOf(n), mostListed)
	found := rewritable(routes, glob)
	for _, e := range entrances {
		key := rewriteKey{e.fan, glob}
		if _, done := s.byRewriting[key]; !done {
			s.byRewriting[key] = rewritable(s.routesBeyond(e.fan), glob)
		}
		beyond := s.byRewriting[key]
		if beyond.isCertain() && e.from.certainty == doubtful {
			beyond.doubt = e.from.caveat
		}
		found = found.or(beyond)
	}
	return found
}

// routesBeyond is the whole walk from a large fan.
func (s *search) routesBeyond(large *fan) []*route {
	if large.routes == nil {
		large.routes, _ = s.walk([]*fan{large}, math.MaxInt)
	}
	return large.routes
}

func rewritable(routes []*route, glob string) gain {
	at := slices.IndexFunc(routes, func(r *route) bool {
		if !policy.Like(glob, r.to.session.ARN) {
			return false
		}
		// Its boundary is the most that it can be given.
		widest := *r.to.session.Role
		widest.Identity, widest.Gap = []*policy.Document{widest.Boundary}, ""
		return widest.Boundary == nil || (&policy.Session{Role: &widest, Now: r.to.session.Now}).Power().Privilege != ""
	})
	switch {
	case at < 0:
		return gain{}
	case routes[at].certainty == doubtful:
		return gain{routes[at].to.session.ARN, routes[at].caveat}
	}
	return gain{roleARN: routes[at].to.session.ARN}
}
