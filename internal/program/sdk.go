package program

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/sdk"
)

// sdk judges the SDKs that the program is known to have.
func (j *judge) sdk(trace *chain.Trace) {
	mechanism, container := trace.Chain.Use.Mechanism, trace.Program.Container
	packages, where := j.packagesOf(trace)
	flaws, working := sdk.Judge(packages, mechanism)
	switch {
	case len(flaws) > 0 && flaws[0].Certain:
		trace.Chain.SDKSeen = true
		trace.Fail(chain.LinkSDK, unsupported(trace, flaws, where))
	case len(flaws) > 0:
		fault := unsupported(trace, flaws, where)
		fault.Notes = append(fault.Notes, "it has another SDK too, and which one the program uses is not known")
		trace.Warn(chain.LinkSDK, fault)
	case len(working) > 0:
		trace.Chain.SDKSeen = true
		trace.OK(chain.LinkSDK, describe(working[0])+", "+where)
	case j.ix.ImageOf(container) != nil:
		why := cmp.Or(j.ix.ImageOf(container).Gap, "no AWS SDK whose version can be judged was found in it")
		trace.LeaveUnchecked("the SDK in "+container.Image, why)
	}
	if stale := sdk.StaleClients(packages); len(stale) > 0 {
		trace.Report(finding.Finding{
			Check: finding.KubernetesClientOutdated, Severity: finding.Warning, Pods: podsOf(trace), Origin: trace.Program.Pod.Origin(),
			Message:  trace.Program.String() + " has a Kubernetes client that never reads its API token again",
			Expected: finding.Labelled("needs", stale[0].Package.Name+" "+stale[0].Needs), Found: finding.Labelled("has", describe(stale[0].Package)),
			Help: "upgrade it; EKS refuses a token after 90 days, and `irsactl stale-tokens` shows which pods use an old one",
		})
	}
}

// packagesOf takes the surest source that has anything to say.
func (j *judge) packagesOf(trace *chain.Trace) (_ []facts.Package, where string) {
	container := trace.Program.Container
	image := j.ix.ImageOf(container)
	if image != nil && len(image.Packages) > 0 {
		return image.Packages, "in the image " + container.Image
	}
	if packages, known := sdk.OfWellKnown(container.Image); known {
		return packages, "by the tag of " + container.Image
	}
	// A user agent is that of some pod of the service account, so it speaks only for a sole program.
	if trace.Chain.Resource == "" && len(j.images[trace.ServiceAccount]) == 1 {
		return j.userAgents[trace.ServiceAccount], "by its user agent in CloudTrail"
	}
	return nil, ""
}

func describe(p facts.Package) string { return strings.TrimSpace(p.Name + " " + p.Version) }

func unsupported(trace *chain.Trace, flaws []sdk.Flaw, where string) finding.Finding {
	flaw, mechanism := flaws[0], trace.Chain.Use.Mechanism
	fault := finding.Finding{
		Check: finding.SDKUnsupported, Pods: podsOf(trace), Origin: trace.Program.Pod.Origin(),
		Found: finding.Labelled("has", describe(flaw.Package)), Notes: []string{"found " + where},
	}
	if flaw.Package.Path != "" {
		fault.Notes[0] += ", at " + flaw.Package.Path
	}
	if flaw.Needs == "" {
		fault.Message = trace.Program.String() + " lacks its SDK's STS module, without which IRSA is passed over"
		fault.Expected, fault.Help = finding.Labelled("needs", flaw.MissingModule), "add "+flaw.MissingModule+" to the program's dependencies"
		return fault
	}
	fault.Message = trace.Program.String() + " has an SDK that is too old for " + mechanism.Title()
	fault.Expected, fault.Help = finding.Labelled("needs", flaw.Package.Name+" "+flaw.Needs), "upgrade it and build the image again"
	if mechanism == assume.PodIdentity {
		fault.Help += ", or use IRSA until then"
	}
	if slices.ContainsFunc(flaws, func(f sdk.Flaw) bool { return f.WorksAtFirst }) {
		fault.Notes = append(fault.Notes, "this version works at first, and fails once its first token has expired")
	}
	return fault
}

// UnreadImages lists, once each, the images whose SDK would bear on a chain.
func UnreadImages(ix *index.Index, traces []*chain.Trace) []facts.ImageRef {
	var unread []facts.ImageRef
	listed := map[facts.ImageRef]bool{}
	for _, trace := range traces {
		p := trace.Program
		if p == nil || len(trace.Chain.Use.Roles) == 0 || p.Container.Image == "" || ix.ImageOf(p.Container) != nil {
			continue
		}
		ref := facts.ImageRef{Name: p.Container.Image, Digest: p.Container.Digest}
		if node := ix.Node(p.Spec.Node); node != nil {
			ref.Architecture = node.Architecture
		}
		if !listed[ref] {
			listed[ref] = true
			// A tag that says "too old" may be a mirror's own, so only the image settles that.
			byTag, _ := sdk.OfWellKnown(ref.Name)
			if _, working := sdk.Judge(byTag, assume.PodIdentity); len(working) == 0 {
				unread = append(unread, ref)
			}
		}
	}
	return unread
}
