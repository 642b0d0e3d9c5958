package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// certainty ranks a way to a role. The lower is the better.
type certainty int

const (
	certain certainty = iota
	// ifSent holds if the caller sends a value that it is free to choose.
	ifSent
	doubtful
)

// footing is how certain something is, and why not more.
type footing struct {
	certainty certainty
	caveat    string
}

func (f footing) and(other footing) footing {
	if other.certainty > f.certainty || f.caveat == "" {
		return footing{max(f.certainty, other.certainty), other.caveat}
	}
	return f
}

// graph has the sessions that service accounts can come to, and the hops between them.
// It grows as it is searched, and has one node for all the sessions that fare alike.
type graph struct {
	ix      *index.Index
	targets *targets
	calls   []policy.Call
	tested  policy.Distinctions
	nodes   map[nodeKey]*node
	// reached are the nodes, in the order in which they were made.
	reached []*node
	// wideFans are by the class of their callers.
	wideFans map[wideKey]*fan
}

type nodeKey struct {
	role string
	// carried is the class of the tags that pass on, and own that of all else that the session brings.
	carried, own string
}

type wideKey struct {
	account                        facts.Account
	carried, caller, policies, gap string
}

type node struct {
	key     nodeKey
	session *policy.Session
	carried map[string]string
	// seen is the session with what is known of its hops, and gap says why that is not all.
	seen *policy.Session
	gap  string
	fans []*fan
	// undecided is whether the gap may hide a hop.
	undecided bool
	// power is complete once powerOf has judged its Routes, and over is the role that one of them gains.
	power policy.Power
	over  string
	// mayCall is whether the session is allowed the calls in question.
	mayCall policy.Truth
	doubt   string
}

// fan is a list of hops, which many callers may share.
type fan struct {
	hops []hop
	// routes are all that set out by a large fan, once they are asked for.
	routes []*route
}

type hop struct {
	to *node
	footing
}

func newGraph(ix *index.Index, calls []policy.Call) *graph {
	g := &graph{ix: ix, calls: calls, tested: policy.Distinctions{}, nodes: map[nodeKey]*node{}, wideFans: map[wideKey]*fan{}}
	g.targets = newTargets(ix, g.tested)
	added := map[*policy.Policy]bool{nil: true}
	add := func(document *policy.Document) {
		if document != nil && !added[document.Policy] {
			added[document.Policy] = true
			g.tested.AddPermissions(document.Policy, calls)
		}
	}
	for i := range ix.RolePolicies {
		role := ix.PermissionsOf(ix.RolePolicies[i].RoleARN)
		for _, document := range role.Identity {
			add(document)
		}
		add(role.Boundary)
	}
	return g
}

// start returns the node of the session that a use has in its last role.
func (g *graph) start(use assume.Use) *node {
	session := g.ix.Session(&use, len(use.Roles)-1)
	use.Roles = append(slices.Clone(use.Roles), assume.Hop{})
	carried := use.Call(len(use.Roles)-1, g.ix.Cluster, g.ix.Now).Inherited
	key := nodeKey{role: session.ARN, carried: g.tested.ClassOfTags(carried), own: g.tested.ClassOfToken(session.Token)}
	if len(session.SessionTags) > len(carried) {
		key.own += g.tested.ClassOfTags(session.SessionTags)
	}
	// No other association has this one's session policy.
	if session.Policy != nil {
		key.own += use.ServiceAccount.String()
	}
	return g.add(key, session, carried)
}

// add returns the node of a key, and makes it if there is none.
func (g *graph) add(key nodeKey, session *policy.Session, carried map[string]string) *node {
	if n := g.nodes[key]; n != nil {
		return n
	}
	n := &node{key: key, session: session, carried: carried, power: session.Power(), mayCall: policy.Yes}
	n.seen, n.gap = session.ForHops()
	for _, call := range g.calls {
		decision := chain.Decide(session, call)
		if decision.Allowed == policy.Maybe {
			n.doubt = "whether it may call " + call.Action + ": " + decision.Doubt
		}
		n.mayCall = min(n.mayCall, decision.Allowed)
	}
	g.nodes[key], g.reached = n, append(g.reached, n)
	return n
}

// fansOf returns a node's hops: those that either side names, and those that it shares with its like.
func (g *graph) fansOf(n *node) []*fan {
	if n.fans != nil {
		return n.fans
	}
	named := g.targets.naming(n.session.Role)
	wide, permitted, policies := n.seen.ForWildcards()
	for _, arn := range permitted {
		if role := g.ix.Role(arn); role != nil {
			named = append(named, role)
		}
	}
	account := facts.AccountOf(n.session.ARN)
	trusting := g.targets.byAccount[account.ID()]
	n.undecided = n.gap != "" && len(named)+len(trusting)+len(g.targets.byAnyone)+len(g.targets.unread) > 0
	key := wideKey{account, n.key.carried, g.targets.callers.ClassOfCaller(n.session), policies, n.gap}
	if g.wideFans[key] == nil {
		g.wideFans[key] = g.fanTo(append(matching(trusting, wide.Resources(policy.AssumeRole)), g.targets.byAnyone...), n, wide)
	}
	n.fans = []*fan{g.fanTo(named, n, n.seen), g.wideFans[key]}
	return n.fans
}

func (g *graph) fanTo(roles []*facts.Role, from *node, caller *policy.Session) *fan {
	slices.SortFunc(roles, compareRoles)
	found := &fan{}
	for _, role := range slices.Compact(roles) {
		if footing, possible := g.judgeHop(from, caller, role); possible {
			session := &policy.Session{Role: g.ix.PermissionsOf(role.ARN), SessionTags: from.carried, Now: g.ix.Now}
			found.hops = append(found.hops, hop{g.add(nodeKey{role: role.ARN, carried: from.key.carried}, session, from.carried), footing})
		}
	}
	return found
}

// judgeHop decides by the policies that were seen. A hop that only the others could allow is left undecided.
func (g *graph) judgeHop(from *node, caller *policy.Session, role *facts.Role) (footing, bool) {
	trust, err := g.ix.Policy(role)
	if err != nil || facts.AccountOf(role.ARN).Partition() != facts.AccountOf(caller.ARN).Partition() {
		return footing{}, false
	}
	call := policy.RoleCall{CallerARN: caller.ARN, CallerID: caller.ID, Caller: caller, Inherited: from.carried, Now: g.ix.Now}
	allowed, doubt := permits(caller, from.gap, role.ARN, trust.Admit(call))
	if allowed == policy.Yes {
		return footing{}, true
	}
	if admission, keys := trust.AdmitIfSent(call); keys != nil {
		switch sent, why := permits(caller, from.gap, role.ARN, admission); {
		case sent == policy.Yes:
			return footing{ifSent, "if the caller sends the " + strings.Join(keys, " and ") + " that role " + facts.RoleName(role.ARN) + " expects"}, true
		case sent > allowed:
			allowed, doubt = sent, why
		}
	}
	return footing{doubtful, doubt}, allowed == policy.Maybe
}

// permits joins a trust policy's answer and that of the caller's own policies.
func permits(caller *policy.Session, gap, targetARN string, trust policy.Admission) (policy.Truth, string) {
	if trust.Allowed == policy.No {
		return policy.No, ""
	}
	own, doubt := chain.MayCall(caller, targetARN, trust.Actions, policy.Result{Allowed: policy.Yes})
	if gap != "" && own == policy.Yes {
		own, doubt = policy.Maybe, gap
	}
	allowed := min(trust.Allowed, own)
	if trust.Directly > allowed && facts.AccountOf(caller.ARN) == facts.AccountOf(targetARN) {
		if named, why := chain.MayCall(caller, targetARN, trust.Actions, policy.Result{Allowed: policy.Yes, NamesCaller: true}); min(trust.Directly, named) > allowed {
			allowed, doubt = min(trust.Directly, named), why
		}
	}
	return allowed, cmp.Or(trust.Doubt, doubt, "a condition of the trust policy depends on something that cannot be seen from here")
}
