package program

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// lookup finds the traces that a piece of evidence may be about.
type lookup struct {
	all       []*chain.Trace
	byWitness map[facts.Reference][]*chain.Trace
	byAccount map[facts.Key][]*chain.Trace
	byRole    map[facts.RoleKey][]*chain.Trace
}

func newLookup(traces []*chain.Trace) *lookup {
	l := &lookup{traces, map[facts.Reference][]*chain.Trace{}, map[facts.Key][]*chain.Trace{}, map[facts.RoleKey][]*chain.Trace{}}
	for _, trace := range traces {
		for _, witness := range trace.Witnesses {
			l.byWitness[witness] = append(l.byWitness[witness], trace)
		}
		l.byAccount[trace.ServiceAccount] = append(l.byAccount[trace.ServiceAccount], trace)
		for _, hop := range trace.Chain.Use.Roles {
			l.byRole[facts.KeyOfRole(hop.RoleARN)] = append(l.byRole[facts.KeyOfRole(hop.RoleARN)], trace)
		}
	}
	return l
}

// join sets each piece of evidence beside the chain that it is about.
func (j *judge) join(traces []*chain.Trace) (unplaced []finding.Finding) {
	if len(j.ix.Evidence) == 0 {
		return nil
	}
	l := newLookup(traces)
	var successes []*facts.Evidence
	for _, e := range j.inOrder() {
		candidates, isStray := j.candidates(l, e)
		switch trace := pick(candidates, e); {
		case isStray:
			unplaced = append(unplaced, j.unplaced(e))
		case trace == nil:
			j.blameUninjected(l.byWitness[e.About()], e)
		case e.Error == facts.RoleAssumed:
			successes = append(successes, e)
			j.confirmWorking(trace, e)
		case !isMended(e, successes):
			j.account(trace, e)
		}
	}
	return unplaced
}

// inOrder puts successes first, then what says most, and then the newest.
func (j *judge) inOrder() []*facts.Evidence {
	rank := func(e *facts.Evidence) int {
		switch {
		case e.Error == facts.RoleAssumed:
			return 0
		case isVague(e):
			return 2
		}
		return 1
	}
	var all []*facts.Evidence
	for i := range j.ix.Evidence {
		all = append(all, &j.ix.Evidence[i])
	}
	slices.SortStableFunc(all, func(a, b *facts.Evidence) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), b.Time.Compare(a.Time), cmp.Compare(a.Error, b.Error), cmp.Compare(a.Action, b.Action))
	})
	return all
}

// isVague is evidence that any other about the same chain says more than.
func isVague(e *facts.Evidence) bool {
	return e.Error == facts.CredentialsNotFetched || e.Error == facts.SecretNotFetched || e.Error == facts.NoCredentials || e.Error == facts.AccessDenied && e.Caller == ""
}

// isMended reports whether the same service account or pod has since got the role that it was refused.
func isMended(e *facts.Evidence, successes []*facts.Evidence) bool {
	isRefusal := e.Source == facts.FromCloudTrail && e.Error != facts.AccessDenied || e.Source == facts.FromAgentLog
	return isRefusal && slices.ContainsFunc(successes, func(s *facts.Evidence) bool {
		isSame := s.Source == e.Source && s.ServiceAccount == e.ServiceAccount && s.Object == e.Object
		return isSame && s.Time.After(e.Time) && cmp.Or(e.Resource, s.Resource) == s.Resource
	})
}

// isThisClusters tells a CloudTrail record from those of clusters that share a service account's name.
func (j *judge) isThisClusters(e *facts.Evidence) bool {
	return e.Host != "" && (e.Host == j.ix.Cluster.Name || j.ix.Cluster.Issuer != "" && facts.SameIssuer(e.Host, j.ix.Cluster.Issuer))
}

// candidates also reports an error of the user's own log that names no chain in scope.
func (j *judge) candidates(l *lookup, e *facts.Evidence) (_ []*chain.Trace, isStray bool) {
	byRole := slices.Concat(l.byRole[callerOf(e).role], l.byRole[askedFor(e)])
	switch {
	case e.Source == facts.FromCloudTrail && e.ServiceAccount.Name != "":
		if j.isThisClusters(e) {
			return l.byAccount[e.ServiceAccount], false
		}
		return nil, false
	case e.Source == facts.FromCloudTrail:
		return l.byRole[callerOf(e).role], false
	case e.Object.Name != "":
		return witnessed(l.byWitness[e.About()], e), false
	case len(j.scope.Targets) > 0, len(l.byAccount) == 1:
		return l.all, false
	}
	named := slices.Concat(l.byAccount[e.ServiceAccount], byRole)
	return named, len(named) == 0 && isError(e)
}

// witnessed narrows the chains of a pod or a resource to those that its evidence can be about.
func witnessed(traces []*chain.Trace, e *facts.Evidence) []*chain.Trace {
	if e.Object.Kind != facts.PodKind {
		return traces
	}
	return slices.DeleteFunc(slices.Clone(traces), func(trace *chain.Trace) bool {
		switch {
		case trace.Chain.Resource == "":
			return e.Container != "" && e.Container != trace.Container
		// A volume fails in its pod's events.
		case trace.Pod == e.Object.Name:
			return e.Source != facts.FromEvent && e.Error != facts.SecretNotFetched
		}
		// A controller's log is about all of its resources, unless it names this one's role or is about the way to AWS.
		return namesRole(trace, e) == 0 && trace.ServiceAccount != e.ServiceAccount && !isAboutTheWay(e)
	})
}

func isAboutTheWay(e *facts.Evidence) bool {
	return slices.Contains([]facts.ErrorKind{facts.NameUnresolved, facts.HostUnreachable, facts.CertificateRefused, facts.NotSTS}, e.Error)
}

// namesRole counts the roles of a chain that the evidence names.
func namesRole(trace *chain.Trace, e *facts.Evidence) int {
	roles := trace.Chain.Use.Roles
	if len(roles) == 0 {
		return 0
	}
	isAsked := func(hop assume.Hop) bool { return facts.KeyOfRole(hop.RoleARN) == askedFor(e) }
	switch {
	case askedFor(e).Name != "" && slices.ContainsFunc(roles[min(1, len(roles)-1):], isAsked):
		return len(roles) + 1
	case askedFor(e).Name == "" && facts.KeyOfRole(trace.Chain.Use.LastRole()) == callerOf(e).role:
		return 1
	}
	return 0
}

// pick returns the chain that the evidence is most likely about: one whose role it names, then one
// that is known to be broken or may be, and then a volume's for an event and a container's for a log.
func pick(traces []*chain.Trace, e *facts.Evidence) *chain.Trace {
	if len(traces) == 0 {
		return nil
	}
	score := func(trace *chain.Trace) []int {
		return []int{
			namesRole(trace, e), count(trace.ServiceAccount == e.ServiceAccount), count(trace.Stopped()), count(confirmedBy(trace, e) != nil),
			count((trace.Chain.Resource != "") == (e.Source == facts.FromEvent || e.Error == facts.SecretNotFetched)),
		}
	}
	return slices.MaxFunc(traces, func(a, b *chain.Trace) int { return slices.Compare(score(a), score(b)) })
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// caller is who AWS says made a call.
type caller struct {
	role           facts.RoleKey
	isNode, isUser bool
}

func callerOf(e *facts.Evidence) caller {
	arn, session, assumed := facts.ParseSessionARN(e.Caller)
	if !assumed {
		return caller{role: roleKey(e.Caller), isUser: strings.Contains(e.Caller, ":user/")}
	}
	return caller{role: roleKey(arn), isNode: facts.IsNodeSession(session)}
}

// askedFor is the role that a call to STS asked for.
func askedFor(e *facts.Evidence) facts.RoleKey {
	if e.Error == facts.AccessDenied && !strings.HasPrefix(e.Action, "sts:") {
		return facts.RoleKey{}
	}
	return roleKey(e.Resource)
}

func roleKey(arn string) facts.RoleKey {
	if !facts.IsRoleARN(arn) {
		return facts.RoleKey{}
	}
	return facts.KeyOfRole(arn)
}
