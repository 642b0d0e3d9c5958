package controller

import (
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/container"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// ambient judges a request that starts from the credentials of the controller's own pod.
func (r *request) ambient(asked *facts.CredentialRequest) {
	r.OK(chain.LinkResource, "uses the controller's own credentials")
	if use, has := r.ownCredentials(asked.Setting); has {
		r.followOn(use, r.hops(asked.Hops...)...)
	}
}

func (r *request) followOn(use assume.Use, hops ...assume.Hop) {
	use.Roles = slices.Concat(use.Roles, hops)
	r.follow(use)
}

// ownCredentials sums up the Kubernetes half of the controller's own chain in one link, and returns its use.
func (r *request) ownCredentials(setting facts.Field) (assume.Use, bool) {
	own := r.Controller.ownChain(r.ix)
	var flaw finding.Link
	for _, link := range own.Chain.Links {
		if !link.InAWS && (link.Verdict == finding.Broken || link.Verdict == finding.Unknown && flaw.Name == "") {
			flaw = link
		}
	}
	switch flaw.Verdict {
	case finding.Broken:
		r.lacksCredentials(own, setting)
		return assume.Use{}, false
	case finding.Unknown:
		r.Unknown(chain.LinkController, r.Controller.String()+": "+flaw.Detail)
	default:
		r.OK(chain.LinkController, r.Controller.String()+" has a token")
	}
	return own.Chain.Use, len(own.Chain.Use.Roles) > 0
}

// lacksCredentials passes on the fault of the controller's own pod, or says that it has no role at all.
func (r *request) lacksCredentials(own *chain.Trace, setting facts.Field) {
	cause := own.Findings[slices.IndexFunc(own.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error })]
	if cause.Check != finding.NoIdentity {
		r.Chain.Effective = own.Chain.Effective
		r.Fail(chain.LinkController, cause)
		return
	}
	installation := r.Controller
	hasKey, mayHaveKey := container.StaticKey(r.ix, installation.users, installation.pods[0], installation.settings.Container)
	if hasKey {
		r.needsNoRole = true
		return
	}
	fault := r.fault(setting, "uses the credentials of "+installation.String()+", which has no role",
		"give service account "+installation.Key().String()+" a role, then re-create the controller's pods"+orInstead[r.resource.Controller])
	fault.Related, fault.Notes = own.Origin, []string{"the controller falls back to its node's role"}
	fault.Commands = []string{r.ix.Commands.Annotate(installation.Key(), "ROLE_ARN")}
	wastesRole := r.Mounter != nil && r.Mounter.Users.IsBound()
	if wastesRole {
		fault.Notes = append(fault.Notes, "the role of "+r.Mounter.Users.Key.String()+" is not used for this volume")
	}
	// Flux documents the node's role as a way to reach ECR.
	if isFlux(r.resource.Controller) || mayHaveKey && !wastesRole {
		r.Warn(chain.LinkController, fault)
	} else {
		r.Fail(chain.LinkController, fault)
	}
}

// orInstead is each controller's way to do without a role of its own.
var orInstead = map[facts.Controller]string{
	facts.ExternalSecrets: "; or name an annotated one in auth.jwt.serviceAccountRef",
	facts.CertManager:     "; or name one in auth.kubernetes.serviceAccountRef",
	facts.MountpointS3:    "; or set authenticationSource: pod, to use the role of the pod that mounts it",
}
