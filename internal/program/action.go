package program

import (
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// lastSession is the one with which a trace's program ends up.
func (j *judge) lastSession(trace *chain.Trace) *policy.Session {
	return j.ix.Session(&trace.Chain.Use, len(trace.Chain.Use.Roles)-1)
}

// actions adds a link for each call that was asked about. One refusal does not hide the next.
func (j *judge) actions(trace *chain.Trace, reached bool) {
	for _, call := range j.scope.Calls {
		switch {
		case !reached:
			trace.Chain.Links = append(trace.Chain.Links, finding.Link{Name: chain.LinkAction, Verdict: finding.NotReached})
		case trace.Chain.Use.LastRole() == "":
			trace.Unknown(chain.LinkAction, "whether it may call "+chain.CallText(call)+": no role was seen to ask about")
		default:
			j.action(trace, call)
		}
	}
}

func (j *judge) action(trace *chain.Trace, call policy.Call) {
	session := j.lastSession(trace)
	switch decision := chain.Decide(session, call); decision.Allowed {
	case policy.Yes:
		detail := "the role's own policies allow " + chain.CallText(call)
		if call.Resource == "" {
			detail += " on some resource"
		}
		if decision.Statement != nil {
			detail += ", by " + chain.StatementLabel(decision.Document, decision.Statement)
		}
		trace.OK(chain.LinkAction, detail)
	case policy.Maybe:
		trace.Unknown(chain.LinkAction, "whether role "+facts.RoleName(session.ARN)+" may call "+chain.CallText(call)+": "+decision.Doubt)
	case policy.No:
		trace.Fail(chain.LinkAction, j.denied(trace, session, call, decision))
	}
	trace.LeaveUnchecked("resource, organisation and endpoint policies", "--action is judged by the role's own policies alone")
}

// denied is the finding for a call that the session's own policies refuse.
func (j *judge) denied(trace *chain.Trace, session *policy.Session, call policy.Call, decision policy.Decision) finding.Finding {
	j.refused[refusedAction(session.ARN, call.Action)] = true
	fault := chain.Denied(session, call, decision)
	if len(fault.Fixes) > 0 && facts.IsRoleARN(session.ARN) {
		flags := []string{"--action", call.Action}
		if call.Resource != "" {
			flags = append(flags, "--resource", call.Resource)
		}
		fault.Commands = []string{j.ix.Commands.IrsactlAbout("fix", trace.ServiceAccount, flags...)}
	}
	return fault
}
