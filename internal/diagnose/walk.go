package diagnose

import (
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// The names of the links.
const (
	linkBinding     = "binding"
	linkInjection   = "injection"
	linkCredentials = "credentials"
	linkToken       = "token"
	linkProvider    = "provider"
	linkAgent       = "agent"
	linkProxy       = "proxy"
	linkRole        = "role"
	linkTrust       = "trust"
	linkTargetRole  = "target role"
	linkTargetTrust = "target trust"
	linkPermission  = "permission"
)

var awsLinks = []string{linkProvider, linkRole, linkTrust, linkTargetRole, linkTargetTrust, linkPermission}

// walk is one container's way along its chain. A link that cannot be decided
// does not stop it, since a later fault holds either way; a broken link does.
type walk struct {
	*Facts
	subject   *subject
	run       run
	spec      *facts.PodSpec
	container *facts.Container

	// policyOnly puts only the trust policy on trial, for whichever cluster it names.
	policyOnly bool

	chain     Chain
	findings  []Finding
	unchecked []Unchecked
	// trusted are the roles whose trust policy admitted, or may admit, an IRSA token.
	trusted []*facts.Role
}

func (f *Facts) newWalk(s *subject, r run) *walk {
	return &walk{Facts: f, subject: s, run: r, chain: Chain{Workload: r.owner, Effective: NoMechanism, Verdict: OK}}
}

func (w *walk) stopped() bool { return w.chain.Verdict == Broken }

func (w *walk) link(name string, verdict Verdict, detail string) {
	w.chain.Links = append(w.chain.Links, Link{name, verdict, detail})
	w.chain.Verdict = Worse(w.chain.Verdict, verdict)
}

func (w *walk) hasLink(name string) bool {
	return slices.ContainsFunc(w.chain.Links, func(link Link) bool { return link.Name == name })
}

func (w *walk) holds(name, detail string) { w.link(name, OK, detail) }

func (w *walk) doubts(name, why string) {
	w.link(name, Unknown, why)
	w.leavesUnchecked(name, why)
}

func (w *walk) leavesUnchecked(what, why string) {
	w.unchecked = append(w.unchecked, Unchecked{What: what, Why: why})
}

func (w *walk) breaks(name string, finding Finding) {
	w.link(name, Broken, finding.Message)
	finding.Severity = Error
	w.reports(finding)
}

// warns reports something whose outcome depends on the SDK or on AWS.
func (w *walk) warns(name string, finding Finding) {
	w.link(name, Unknown, finding.Message)
	finding.Severity = Warning
	w.reports(finding)
}

func (w *walk) reports(finding Finding) {
	for i := range finding.Cures {
		finding.Cures[i].ServiceAccount = w.subject.key
	}
	if finding.Related == (facts.Origin{}) && finding.Origin != w.bindingOrigin() {
		finding.Related = w.bindingOrigin()
	}
	w.findings = append(w.findings, finding)
}

// bindingOrigin is where the role is asked for.
func (w *walk) bindingOrigin() facts.Origin {
	switch s := w.subject; {
	case w.chain.ByHand:
	case s.association != nil:
		return s.association.Origin
	case s.account != nil:
		return s.account.Origin
	}
	return w.run.origin()
}

// step is a link that has yet to be judged.
type step struct {
	name  string
	judge func()
}

// follow judges each step in turn. One that is left out, because an earlier link
// is broken or was not seen, is not reached.
func (w *walk) follow(steps ...step) {
	for _, s := range steps {
		before := len(w.chain.Links)
		if !w.stopped() {
			s.judge()
		}
		// These two are links only where there is something to say.
		if len(w.chain.Links) == before && s.name != linkCredentials && s.name != linkProxy {
			w.chain.Links = append(w.chain.Links, Link{Name: s.name, Verdict: NotReached})
		}
	}
}

// podNames is the pod that the walk is about, if it runs.
func (w *walk) podNames() []string {
	if w.run.pod == nil {
		return nil
	}
	return []string{w.run.pod.String()}
}

// place names the workload in a message.
func (w *walk) place() string {
	if w.subject.key.Namespace == "" {
		return w.run.owner.Kubectl()
	}
	return fmt.Sprintf("%s in %s", w.run.owner.Kubectl(), w.subject.key.Namespace)
}

func assumption(assumed string) []string {
	if assumed == "" {
		return nil
	}
	return []string{"this assumes that " + assumed}
}
