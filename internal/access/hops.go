package access

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// holding is a grant that a token, an association or a resource gives, from which further hops set out.
type holding struct {
	finding.Grant
	isPattern bool
	// use ends in the grant's role. It has no roles where EKS keeps the session to itself.
	use assume.Use
}

func (h *holding) footing() footing {
	if h.Verdict == finding.Unknown {
		return footing{doubtful, h.Caveat}
	}
	return footing{certain, h.Caveat}
}

func (n *node) footingOfCalls() footing {
	if n.mayCall == policy.Maybe {
		return footing{doubtful, n.doubt}
	}
	return footing{}
}

// listing is a grant that competes with the others of its service account to the same role.
type listing struct {
	finding.Grant
	certainty certainty
	isPattern bool
	// isHeld marks the grant of a holding, and counts one that makes the run unknown if it is.
	isHeld, counts bool
}

func (a *accessBuilder) newSearch() *search {
	s := &search{graph: newGraph(a.Index, a.Calls), limit: mostListed, fromNode: map[*node]*reach{}, beyondFan: map[*fan]*reach{}}
	s.gains = gains{map[string]gain{}, map[rewriteKey]gain{}}
	if a.narrowed && len(a.roleTargets) == 0 {
		s.limit = math.MaxInt
	}
	s.isWanted = func(n *node) bool { return n.mayCall != policy.No && a.wants(n.session.ARN) }
	s.isNotable = func(n *node) bool { return len(a.roleTargets) > 0 || s.powerOf(n).Privilege != "" }
	return s
}

// followHops turns the holdings into grants, with all that they lead to.
func (a *accessBuilder) followHops() {
	s := a.newSearch()
	var all []listing
	for i := range a.holdings {
		all = append(all, a.listingsOf(s, &a.holdings[i])...)
	}
	for _, l := range bestOfEach(all) {
		if l.isPattern {
			a.Patterns = append(a.Patterns, l.Grant)
		} else {
			a.Grants = append(a.Grants, l.Grant)
		}
		if l.Verdict == finding.Unknown && l.counts {
			a.Summary.Unknown++
		}
	}
	a.noteUnfollowed(s.graph)
}

func (a *accessBuilder) listingsOf(s *search, h *holding) []listing {
	h.FromBinding = h.Bound || h.InUse
	held := listing{Grant: h.Grant, certainty: h.footing().certainty, isPattern: h.isPattern, isHeld: true, counts: true}
	if len(h.use.Roles) == 0 {
		if len(a.Calls) > 0 || !a.wants(h.RoleARN) {
			return nil
		}
		return []listing{held}
	}
	var listings []listing
	start := s.start(h.use)
	if start.mayCall != policy.No && a.wants(h.RoleARN) {
		held.describe(s, start, h.footing())
		listings = append(listings, held)
	}
	// Whoever gives no permission policies has not asked about hops, so their doubts do not fail that run.
	counts := start.gap == "" || len(a.Calls) > 0
	further := func(arn string, from *route) listing {
		path := slices.Concat(h.Path, []string{h.RoleARN}, from.roles())
		return listing{isPattern: h.isPattern, counts: counts, Grant: finding.Grant{
			Namespace: h.Namespace, ServiceAccount: h.ServiceAccount, Mechanism: h.Mechanism, RoleARN: arn, Via: path[len(path)-1], Path: path,
			FromBinding: h.FromBinding,
		}}
	}
	reach := s.from(start)
	for _, r := range reach.routes {
		// A way back to the same role matters only if it sheds a limit.
		isHome := r.to.session.ARN == start.session.ARN && s.powerOf(r.to).Privilege == s.powerOf(start).Privilege && r.to.mayCall <= start.mayCall
		if !isHome {
			l := further(r.to.session.ARN, r.before)
			l.describe(s, r.to, h.footing().and(r.footing))
			listings = append(listings, l)
		}
	}
	for _, f := range reach.folds {
		l := further(f.account.IAMARN("role/*"), f.from)
		l.stand(h.footing().and(f.footing))
		l.Folded = f.count
		l.Caveat = strings.TrimSuffix(fmt.Sprintf("at least %s, which are not listed; %s", finding.Count(f.count, "role"), l.Caveat), "; ")
		listings = append(listings, l)
	}
	return listings
}

func (l *listing) describe(s *search, n *node, f footing) {
	if power := s.powerOf(n); power.Privilege != "" {
		l.Privilege, l.Power, l.Over = power.Privilege, power, n.over
	}
	l.stand(f.and(n.footingOfCalls()))
}

func (l *listing) stand(f footing) {
	l.certainty, l.Verdict, l.Caveat = f.certainty, finding.OK, f.caveat
	if f.certainty == doubtful {
		l.Verdict = finding.Unknown
	}
}

// bestOfEach keeps every held grant, and the best further one to each role if it says more than those.
func bestOfEach(all []listing) []*listing {
	type key struct {
		grantKey
		privilege policy.Privilege
		isPattern bool
	}
	best := make(map[key]*listing, len(all))
	keyOfListing := func(l *listing) key {
		return key{grantKey{l.Namespace, l.ServiceAccount, l.RoleARN, "", l.Mechanism}, l.Privilege, l.isPattern}
	}
	for i := range all {
		l := &all[i]
		other := best[keyOfListing(l)]
		switch {
		case other == nil, l.certainty < other.certainty:
		case l.certainty > other.certainty, other.isHeld, !l.isHeld && len(l.Path) >= len(other.Path):
			continue
		}
		best[keyOfListing(l)] = l
	}
	var kept []*listing
	for i := range all {
		if l := &all[i]; l.isHeld || best[keyOfListing(l)] == l {
			kept = append(kept, l)
		}
	}
	return kept
}
