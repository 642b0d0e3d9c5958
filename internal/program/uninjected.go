package program

import (
	"slices"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/sdk"
)

// blameUninjected reports a container with no chain of its own, once its log shows that it wants one.
func (j *judge) blameUninjected(ofItsPod []*chain.Trace, e *facts.Evidence) {
	if e.Error != facts.NoCredentials && (e.Error != facts.AccessDenied || !callerOf(e).isNode) {
		return
	}
	at := slices.IndexFunc(ofItsPod, func(t *chain.Trace) bool { return t.Chain.Resource == "" && t.Program != nil })
	if at < 0 || ofItsPod[at].Stopped() {
		return
	}
	trace := ofItsPod[at]
	spec := trace.Program.Spec
	if !slices.ContainsFunc(spec.Containers, func(c facts.Container) bool { return c.Name == e.Container && !sdk.VariablesOf(&c).Attempts() }) {
		return
	}
	fault := finding.Finding{
		Check: finding.PodNotInjected, Pods: podsOf(trace), Origin: trace.Program.Pod.Origin(),
		Message: "container " + e.Container + " of " + trace.Program.String() + " calls AWS, and was given no credentials",
		Help:    "if another webhook adds the container later, have it set the variables and the mount itself",
	}
	if slices.Contains(admission.SkippedContainers(spec), e.Container) {
		fault.Help = "take the container out of the annotation " + facts.SkipContainersAnnotation + " in the pod template"
	}
	j.attach(&fault, e)
	trace.Fail(chain.LinkEvidence, fault)
}
