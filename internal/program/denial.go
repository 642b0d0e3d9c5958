package program

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// actionDenied joins what a denial says with what the caller's policies say, as far as they were seen.
func (j *judge) actionDenied(trace *chain.Trace, e *facts.Evidence) finding.Finding {
	fault := j.asAWSSays(e)
	session, isOwn := j.sessionOf(trace, e)
	if session != nil && e.Action != "" {
		j.refused[refusedAction(session.ARN, e.Action)] = true
		j.weigh(&fault, trace, session, e)
	}
	if e.Action == policy.TagSession && trace.Chain.Use.Mechanism == assume.PodIdentity {
		fault.Notes = append(fault.Notes, "Pod Identity's session tags pass on to every later role")
	}
	if callerOf(e).role != roleKey(trace.Chain.Use.LastRole()) {
		fault.Notes = append(fault.Notes, "this is not the role that "+nameOf(trace)+" is bound to; the program assumed it, or has it from elsewhere")
	}
	// A log line can name any role.
	if !isOwn {
		fault.Fixes, fault.Commands = nil, nil
	}
	return fault
}

// asAWSSays is the finding that the error alone gives.
func (j *judge) asAWSSays(e *facts.Evidence) finding.Finding {
	role := callerOf(e).role
	name := role.Name
	fault := finding.Finding{Check: finding.ActionDenied, Help: cmp.Or(chain.WhoChanges[e.DeniedBy], chain.AllowInRole)}
	if known := j.ix.RoleByKey(role); known != nil {
		fault.RoleARN, name = known.ARN, facts.RoleName(known.ARN)
	}
	fault.Message = "role " + name + " may not call " + chain.CallText(policy.Call{Action: cmp.Or(e.Action, "an action"), Resource: e.Resource})
	switch {
	case e.Action == "" && facts.IsRoleARN(e.Caller):
		fault.Message = "role " + name + " is refused by the service's own access control"
		fault.Help = "grant it there, as with a backend role in OpenSearch; no IAM policy will help"
	case e.ExplicitDeny && e.DeniedBy == facts.IdentityPolicy:
		fault.Notes, fault.Help = []string{"AWS blames a Deny in one of the role's own policies"}, chain.DenyInRole
	case e.ExplicitDeny && e.DeniedBy != "":
		fault.Notes = []string{"AWS blames a Deny in a " + string(e.DeniedBy)}
	case e.DeniedBy != "":
		fault.Notes = []string{"AWS says that no " + string(e.DeniedBy) + " allows it"}
	case askedFor(e).Name != "":
		fault.Help = "allow " + e.Action + " in the trust policy of role " + facts.RoleName(e.Resource) + ", and in a policy of the caller"
	default:
		fault.Notes = []string{"AWS names no policy; the resource's own, such as a key's or a bucket's, can be the cause too"}
	}
	return fault
}

// sessionOf returns the session that was denied, if a role's was, and whether it is one of the chain's.
func (j *judge) sessionOf(trace *chain.Trace, e *facts.Evidence) (_ *policy.Session, isOwn bool) {
	use := &trace.Chain.Use
	for number, hop := range slices.Backward(use.Roles) {
		if key := roleKey(hop.RoleARN); key.Name != "" && key == callerOf(e).role {
			return j.ix.Session(use, number), true
		}
	}
	known := j.ix.RoleByKey(callerOf(e).role)
	if known == nil {
		return nil, false
	}
	// Whoever assumed it may have sent any session tag.
	role := *j.ix.PermissionsOf(known.ARN)
	role.Tags, role.TagsSeen = nil, false
	return &policy.Session{Role: &role, Now: j.ix.Now}, false
}

// callOf is the call that was denied. Where --action asks about the same one, it is that, so that the two make one finding.
func (j *judge) callOf(session *policy.Session, e *facts.Evidence) policy.Call {
	for _, call := range j.scope.Calls {
		fits := call.Resource == "" || e.Resource == "" || policy.Like(e.Resource, call.Resource)
		if fits && strings.EqualFold(call.Action, e.Action) && chain.Decide(session, call).Allowed == policy.No {
			return call
		}
	}
	return policy.Call{Action: e.Action, Resource: e.Resource}
}

// weigh adds the evaluator's answer to a denial's finding.
func (j *judge) weigh(fault *finding.Finding, trace *chain.Trace, session *policy.Session, e *facts.Evidence) {
	call := j.callOf(session, e)
	decision := chain.Decide(session, call)
	blamesRole := e.DeniedBy == facts.IdentityPolicy || e.DeniedBy == facts.PermissionsBoundary
	// An error may leave out the resource, and an object's key is never kept.
	isExact := call.Resource != "" && (call.Resource == "*" || !strings.HasSuffix(call.Resource, "*"))
	switch {
	case decision.Allowed == policy.Maybe:
		if e.DeniedBy == facts.IdentityPolicy && !e.ExplicitDeny {
			fault.Fixes = []finding.Fix{{Kind: finding.FixPermission, RoleARN: session.ARN, Call: call}}
		}
		if session.AllSeen() {
			fault.Notes = append(fault.Notes, "the role's own policies leave it open: "+decision.Doubt)
		}
	case decision.Allowed == policy.No && !isExact && !blamesRole && !decision.Denied && allowsPartOf(session, call):
		fault.Notes = append(fault.Notes, "the role's own policies allow it on some of these; give --action and --resource to judge the one that was denied")
	case decision.Allowed == policy.No:
		refusedByBoth(fault, j.denied(trace, session, call, decision), decision, e)
		if !isExact && call.Resource != "" {
			fault.Notes = append(fault.Notes, "an object's key is not kept from a log; give --action and --resource to judge one")
		}
	case !isExact && (blamesRole || e.DeniedBy == ""):
		fault.Notes = append(fault.Notes, "the role's own policies allow it on some resources now; give --action and --resource to judge the one that was denied")
		if !e.ExplicitDeny {
			fault.Help = "if the policies were mended after that, look again in a few minutes; otherwise " + cmp.Or(chain.WhoChanges[e.DeniedBy], "check the exact resource, and its own policy")
		}
	case blamesRole:
		fault.Severity = finding.Warning
		fault.Message = "role " + facts.RoleName(session.ARN) + " was denied " + chain.CallText(call) + ", which its own policies allow now"
		fault.Help = "if the policies were mended after that, look again in a few minutes; if they come from files, check that they are applied"
	case e.DeniedBy != "":
		fault.Notes = append(fault.Notes, "the role's own policies allow it, so there is nothing to change in them")
	case askedFor(e).Name != "":
		fault.Notes = append(fault.Notes, "the caller's own policies allow it now")
		fault.Help = "allow " + e.Action + " in the trust policy of role " + facts.RoleName(e.Resource)
	default:
		fault.Notes = append(fault.Notes, "the role's own policies allow it now")
		fault.Help = "unless they were mended after that, look at the policy of the resource or its key, of the organisation, or of a VPC endpoint"
	}
}

// allowsPartOf reports whether an Allow names something that a call's wildcard stands for.
func allowsPartOf(session *policy.Session, call policy.Call) bool {
	return slices.ContainsFunc(session.Resources(call.Action), func(glob string) bool { return policy.Like(call.Resource, glob) })
}

// refusedByBoth gives a denial the evaluator's reason. Where AWS blames something else, its advice stands, since an Allow would not help.
func refusedByBoth(fault *finding.Finding, own finding.Finding, decision policy.Decision, e *facts.Evidence) {
	agrees := cmp.Or(e.DeniedBy, decision.Layer) == decision.Layer && (decision.Denied || !e.ExplicitDeny)
	switch {
	case !agrees:
		fault.Message, fault.RoleARN, fault.Expected, fault.Found = own.Message, own.RoleARN, own.Expected, own.Found
		fault.Notes = append(fault.Notes, "apart from that, "+own.Notes[0])
	case e.DeniedBy != "":
		own.Notes = slices.Concat(fault.Notes, slices.DeleteFunc(own.Notes, func(note string) bool { return note == chain.ResourceMayAllow }))
		*fault = own
	case askedFor(e).Name != "" && !decision.Denied:
		own.Help = fault.Help
		*fault = own
	default:
		*fault = own
	}
}

// ownPoliciesNote says what the chain's role would be told, for a denial that names no caller.
func (j *judge) ownPoliciesNote(trace *chain.Trace, e *facts.Evidence) []string {
	if e.Action == "" || trace.Chain.Use.LastRole() == "" {
		return nil
	}
	session, call := j.lastSession(trace), policy.Call{Action: e.Action}
	if session.Allows(call) != policy.No {
		return nil
	}
	return []string{"the policies of role " + facts.RoleName(session.ARN) + " allow " + e.Action + " on no resource"}
}
