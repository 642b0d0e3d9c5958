package controller

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/sets"
)

// borrows makes it a request for the token of a ServiceAccount that the controller mints.
// It reports false if the namespace is not known.
func (r *request) borrows(key facts.Key, installations []*Installation) bool {
	r.ServiceAccount, r.Chain.Workload, r.Chain.Effective = key, facts.Ref{}, assume.IRSA
	if len(installations) > 0 && r.Controller == nil {
		r.Controller = installations[0]
	}
	if facts.IsUnresolved(key.String()) {
		r.ServiceAccount = facts.Key{}
		r.Unknown(chain.LinkResource, "the service account that it names is not known")
		return false
	}
	r.OK(chain.LinkResource, "borrows the token of "+key.String())
	return true
}

// mint judges the token request, and then follows the roles.
func (j *judge) mint(r *request, asked *facts.CredentialRequest, installations []*Installation, audiences []string, roles []assume.Hop) {
	audiences = sets.FirstOfEach(slices.Clone(audiences))
	if len(audiences) > 1 {
		r.Fail(chain.LinkToken, r.fault(asked.Setting, "asks for a token with several audiences, which STS refuses", "remove "+asked.Setting.Path+".audiences"))
		return
	}
	j.mayMint(r, asked, installations, audiences[0])
	use := r.webIdentity(audiences[0], roles...)
	use.TokenOrigin = originOf(r.resource, asked.Setting)
	use.NeedsIRSA = fmt.Sprintf("%s borrows its token, which is bound to no pod; remove %s, and give the controller's own service account the role",
		r.name(), asked.Setting.Path)
	r.follow(use)
}

// mayMint judges the controller's RBAC. What was not seen of it changes no verdict.
func (j *judge) mayMint(r *request, asked *facts.CredentialRequest, installations []*Installation, audience string) {
	const what = "the right to mint a token"
	minted := "minted for " + audience
	if len(installations) == 0 {
		why, _ := j.whyUnseen(r.resource.Controller)
		r.LeaveUnchecked(what, why)
		r.OK(chain.LinkToken, minted)
		return
	}
	var rights rights
	for _, installation := range installations {
		j.addRights(&rights, installation.Key(), r.ServiceAccount)
	}
	record, listed := j.ix.Recorded(facts.Scope{Kind: facts.KindRBAC, Namespace: r.ServiceAccount.Namespace})
	if rights.granted {
		r.OK(chain.LinkToken, minted)
		return
	}
	if !listed && (!rights.bound || rights.roleUnseen || record.Gap != "") || rights.aggregated {
		r.LeaveUnchecked(what, cmp.Or(record.Gap, "the controller's roles and bindings were not all seen"))
		r.OK(chain.LinkToken, minted)
		return
	}
	controller := r.Controller.Key()
	fault := r.fault(asked.Setting, fmt.Sprintf("borrows the token of %s, which %s may not mint", r.ServiceAccount, controller),
		"let the controller create serviceaccounts/token for that service account")
	fault.Check, fault.Commands = finding.TokenRequestForbidden, j.ix.Commands.AllowMinting(controller, r.ServiceAccount)
	if listed {
		r.Fail(chain.LinkToken, fault)
		return
	}
	fault.Notes = []string{"no role in the input grants it, and files are not a whole listing"}
	r.Warn(chain.LinkToken, fault)
}
