package program

import (
	"slices"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/explain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// account joins evidence to the finding that explains it, or makes one of its own.
func (j *judge) account(trace *chain.Trace, e *facts.Evidence) {
	if !isError(e) {
		return
	}
	// A call that was made with the role shows a fault of its own, whatever else is wrong.
	hadRole := e.Error == facts.AccessDenied && askedFor(e).Name == "" && callerOf(e).role == roleKey(trace.Chain.Use.LastRole()) && e.Caller != ""
	isExplanation := func(f finding.Finding) bool {
		return f.Severity == finding.Error && !hadRole || len(f.Evidence) > 0 && isVague(e)
	}
	if at := slices.IndexFunc(trace.Findings, isExplanation); at >= 0 {
		j.attach(&trace.Findings[at], e)
		return
	}
	if warning := confirmedBy(trace, e); warning != nil {
		trace.Confirm(warning)
		j.attach(warning, e)
		trace.AddLink(chain.LinkEvidence, finding.Broken, j.sighting(e))
		return
	}
	fault := j.diagnose(trace, e)
	j.attach(&fault, e)
	// A finding that points at a policy keeps that place.
	if fault.Pods = podsOf(trace); fault.Origin.File == "" && fault.Element == "" {
		fault.Origin = j.originOf(trace, e)
	}
	switch {
	case e.Error == facts.Throttled:
		fault.Severity = finding.Note
		trace.Report(fault)
	case trace.HasLink(chain.LinkEvidence) && (trace.Stopped() || fault.Check == finding.AWSError || fault.Severity == finding.Warning):
		trace.Report(fault)
	case fault.Check == finding.AWSError:
		fault.Commands = j.whoami(trace)
		trace.Warn(chain.LinkEvidence, fault)
	case fault.Severity == finding.Warning:
		trace.Warn(chain.LinkEvidence, fault)
	default:
		trace.Fail(chain.LinkEvidence, fault)
	}
}

// isError is false for a success, and for what is no evidence about a pod.
func isError(e *facts.Evidence) bool { return e.Error != facts.RoleAssumed && e.Error.AboutPod() }

func (j *judge) originOf(trace *chain.Trace, e *facts.Evidence) facts.Origin {
	if e.Origin.File != "" || trace.Program == nil {
		return e.Origin
	}
	return trace.Program.Pod.Origin()
}

// confirms lists, for each warning, the errors that show its fault to be real.
var confirms = map[finding.CheckID][]facts.ErrorKind{
	finding.EgressBlocked:       {facts.HostUnreachable, facts.NameUnresolved, facts.AgentUnreachable, facts.CredentialsNotFetched, facts.SecretNotFetched},
	finding.DNSUnavailable:      {facts.NameUnresolved, facts.HostUnreachable, facts.CredentialsNotFetched},
	finding.EndpointOverridden:  {facts.NotSTS, facts.CredentialsNotFetched},
	finding.AgentProxied:        {facts.AgentUnreachable, facts.AgentAddressWrong, facts.CredentialsNotFetched, facts.NoCredentials},
	finding.CredentialsShadowed: {facts.CredentialsInvalid, facts.CredentialsExpired},
	finding.SDKUnsupported:      {facts.SDKRefusesAgent, facts.STSModuleMissing, facts.AgentGotNoToken, facts.NoCredentials},
	finding.TrustActionMissing:  {facts.PodIdentityRefused},
	// This warning is about a controller with no role, or a driver with no token.
	finding.ControllerMisconfigured: {facts.NoCredentials, facts.AccessDenied, facts.CredentialsNotFetched},
}

// confirmedBy returns the trace's warning that the evidence bears out, or nil.
func confirmedBy(trace *chain.Trace, e *facts.Evidence) *finding.Finding {
	who := callerOf(e)
	for i := range trace.Findings {
		fault := &trace.Findings[i]
		byCaller := who.isUser && fault.Check == finding.CredentialsShadowed || who.isNode && fault.Check == finding.SDKUnsupported
		if fault.Severity == finding.Warning && (byCaller || slices.Contains(confirms[fault.Check], e.Error)) {
			return fault
		}
	}
	return nil
}

func (j *judge) attach(fault *finding.Finding, e *facts.Evidence) {
	fault.Evidence = append(slices.Clip(fault.Evidence), finding.Sighting{Source: e.Source, Time: e.Time, Error: e.Error, Said: j.sighting(e)})
}

var sourceNames = map[facts.EvidenceSource]string{
	facts.FromLog: "the log", facts.FromPreviousLog: "the log before the last restart", facts.FromAgentLog: "the agent's log",
	facts.FromEvent: "an event", facts.FromStatus: "a status", facts.FromCloudTrail: "CloudTrail",
}

// sighting words an error with its source and its age.
func (j *judge) sighting(e *facts.Evidence) string { return explain.Causes(*e).Error + j.when(e) }

func (j *judge) when(e *facts.Evidence) string {
	said := " (in " + sourceNames[e.Source]
	if !e.Time.IsZero() {
		said += ", " + finding.Span(j.ix.Now.Unix()-e.Time.Unix()) + " ago"
	}
	return said + ")"
}

// confirmWorking draws a success as a link, if it is the chain's own first role.
func (j *judge) confirmWorking(trace *chain.Trace, e *facts.Evidence) {
	use := &trace.Chain.Use
	switch {
	case len(use.Roles) == 0 || trace.Stopped() || trace.HasLink(chain.LinkEvidence):
	case roleKey(use.Roles[0].RoleARN) == askedFor(e) || roleKey(use.LastRole()) == askedFor(e):
		trace.OK(chain.LinkEvidence, "the role was assumed"+j.when(e))
	case askedFor(e).Name != "":
		trace.Report(finding.Finding{
			Check: finding.AWSError, Severity: finding.Note, RoleARN: e.Resource,
			Message:  trace.ServiceAccount.String() + " was given another role than the one that it is bound to" + j.when(e),
			Expected: finding.Labelled("bound to", use.Roles[0].RoleARN), Found: finding.Labelled("asked for", e.Resource),
			Help: "an older pod, a controller or the program's own settings may ask for it; `irsactl access` lists what it may assume",
		})
	}
}

// unplaced is the finding for an error of the user's log that names no chain.
func (j *judge) unplaced(e *facts.Evidence) finding.Finding {
	fault := finding.Finding{
		Check: finding.AWSError, Severity: finding.Warning, Origin: e.Origin,
		Message: "the log has an AWS error that names no role of a chain in scope",
		Help:    "name the workload that wrote the log, as in `irsactl doctor deploy/NAME --log PATH`",
	}
	j.attach(&fault, e)
	return fault
}
