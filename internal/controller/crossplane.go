package controller

import (
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
)

func (j *judge) crossplane(config *facts.Resource) {
	for i := range config.Requests {
		if asked := &config.Requests[i]; asked.Source != facts.FromKeys {
			j.forEach(j.installationsOf(facts.Crossplane), []*facts.Resource{config}, func(r *request) { r.providerConfig(asked) })
		}
	}
}

func (r *request) providerConfig(asked *facts.CredentialRequest) {
	if asked.Source == facts.FromController {
		r.ambient(asked)
		return
	}
	const toPodIdentity = " to PodIdentity"
	r.OK(chain.LinkResource, "uses the provider's own IRSA token")
	use, has := r.ownCredentials(asked.Setting)
	if !has {
		return
	}
	if use.Mechanism != assume.IRSA {
		r.Fail(chain.LinkToken, r.fault(asked.Setting, "needs an IRSA token file, and "+r.Controller.String()+" uses Pod Identity", "set "+asked.Setting.Path+toPodIdentity))
		return
	}
	use.NeedsIRSA = r.name() + " needs its IRSA token file; set " + asked.Setting.Path + toPodIdentity
	if asked.Source == facts.FromControllerToken {
		use.Roles = r.hops(asked.Role)
		use.NeedsIRSA += ", and move the role to assumeRoleChain"
	}
	r.followOn(use, r.hops(asked.Hops...)...)
}
