package controller

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
)

const fluxGate = "ObjectLevelWorkloadIdentity"

// mintsFrom is the first version of each controller that mints tokens. Before it, an
// object's service account only lent its image pull secrets.
var mintsFrom = map[facts.Controller]string{facts.FluxSource: "1.6.0", facts.FluxImage: "0.35.0", facts.FluxKustomize: "1.6.0"}

func isFlux(controller facts.Controller) bool { return mintsFrom[controller] != "" }

func (j *judge) flux(object *facts.Resource) {
	installations := j.installationsOf(object.Controller)
	for i := range object.Requests {
		switch asked := &object.Requests[i]; {
		case asked.Source == facts.FromKeys:
		case asked.Source == facts.FromMintedToken && len(installations) == 0:
			why, _ := j.whyUnseen(object.Controller)
			j.fluxBorrows(j.start(object), asked, asked.ServiceAccount.Name, func(r *request) {
				r.Unknown(chain.LinkController, "it needs the feature gate "+fluxGate+", and "+why)
			})
		default:
			j.forEach(installations, []*facts.Resource{object}, func(r *request) { j.fluxRequest(r, asked) })
		}
	}
}

func (j *judge) fluxRequest(r *request, asked *facts.CredentialRequest) {
	name := asked.ServiceAccount.Name
	if r.resource.Kind != "HelmRepository" && r.Controller.hasGate(fluxGate) {
		name = cmp.Or(name, r.Controller.flag("default-service-account", ""))
	}
	if older, _ := r.Controller.isOlderThan(mintsFrom[r.resource.Controller]); older || name == "" {
		if r.resource.Controller == facts.FluxKustomize {
			// Whether a file is encrypted with AWS KMS cannot be seen.
			r.needsNoRole = true
			return
		}
		r.ambient(asked)
		return
	}
	j.fluxBorrows(r, asked, name, func(r *request) {
		switch {
		case r.Controller.hasGate(fluxGate):
			r.OK(chain.LinkController, r.Controller.String()+" has the feature gate "+fluxGate)
		case facts.IsUnresolved(r.Controller.flag("feature-gates", "")):
			r.Unknown(chain.LinkController, "the controller's --feature-gates are not known")
		default:
			r.Fail(chain.LinkController, r.fault(asked.Setting, "names a service account, and "+r.Controller.String()+" lacks the feature gate for that",
				"start the controller with --feature-gates="+fluxGate+"=true, or remove "+asked.Setting.Path))
		}
	})
}

func (j *judge) fluxBorrows(r *request, asked *facts.CredentialRequest, name string, gate func(*request)) {
	users := j.ix.UsersOf(facts.Key{Namespace: r.resource.Namespace, Name: name})
	// A key for SOPS may be of another cloud, whose ServiceAccount has no role annotation.
	if r.resource.Controller == facts.FluxKustomize && !users.IsBound() && users.ServiceAccount != nil {
		r.needsNoRole = true
		return
	}
	var installations []*Installation
	if r.Controller != nil {
		installations = append(installations, r.Controller)
	}
	if !r.borrows(users.Key, installations) {
		return
	}
	if gate(r); r.Stopped() {
		return
	}
	if first, annotated := r.annotatedRole(users, asked.Setting, "remove "+asked.Setting.Path+" and bind the controller's own service account"); annotated {
		j.mint(r, asked, installations, []string{facts.STSAudience}, []assume.Hop{first})
	}
}
