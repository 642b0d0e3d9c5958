package controller

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

func (r *request) podsAnnotation(asked *facts.CredentialRequest, driver, instead, toPodIdentity string) {
	r.Chain.Effective = assume.IRSA
	r.OK(chain.LinkResource, "uses the IRSA role of the pod that mounts it")
	first, annotated := r.annotatedRole(r.Mounter.Users, asked.Setting, instead)
	if annotated && r.driverRequests(driver, facts.STSAudience) {
		use := r.webIdentity(facts.STSAudience, first)
		use.NeedsIRSA = r.name() + " uses its IRSA token; " + toPodIdentity
		r.follow(use)
	}
}

func (r *request) podsAssociation(asked *facts.CredentialRequest, driver, instead string) {
	users := r.Mounter.Users
	r.Chain.Effective = assume.PodIdentity
	r.OK(chain.LinkResource, "uses the association of the pod that mounts it")
	switch record, known := r.ix.AssociationsKnown(users.Key); {
	case users.Association != nil:
		r.OK(chain.LinkBinding, users.Key.String()+" has a Pod Identity association")
		if r.driverRequests(driver, facts.PodIdentityService) {
			r.follow(assume.OfAssociation(users.Association))
		}
	case !known || users.Key.Namespace == "":
		r.Unknown(chain.LinkBinding, "the associations were not seen: "+cmp.Or(record.Gap, "give the namespace with -n"))
	default:
		r.Fail(chain.LinkBinding, r.fault(asked.Setting, "takes its role from the association of "+users.Key.String()+", which has none", "create the association, or "+instead))
	}
}

// driverRequests judges whether the kubelet hands the driver a token for an audience. It reports false if the chain is broken.
func (r *request) driverRequests(name, audience string) bool {
	driver := r.ix.Resource("", facts.Ref{Kind: "CSIDriver", Name: name})
	// Before 3.0.0 the Secrets Store provider mints the token itself.
	mintsItself, versionKnown := false, name == facts.MountpointDriver
	if r.Controller != nil && !versionKnown {
		mintsItself, versionKnown = r.Controller.isOlderThan("3.0.0")
	}
	switch {
	case mintsItself:
		r.OK(chain.LinkToken, "minted by the provider for "+audience)
	case driver == nil || driver.Flaw != "":
		r.LeaveUnchecked("a volume's token", "the CSIDriver "+name+" was not seen; its tokenRequests must have "+audience)
		r.OK(chain.LinkToken, "requested for "+audience)
	case slices.Contains(driver.TokenAudiences, audience):
		r.OK(chain.LinkToken, "requested for "+audience)
	default:
		fault := finding.Finding{
			Check: finding.ControllerMisconfigured, Message: nameOf(driver) + " requests no token for " + audience + ", which a volume needs",
			Origin: driver.Origin, Element: "spec.tokenRequests", Help: "add the audience " + audience + " to spec.tokenRequests",
		}
		if versionKnown {
			r.Fail(chain.LinkToken, fault)
			return false
		}
		fault.Notes = []string{"the provider needs it from version 3.0.0, and its version was not seen"}
		r.Warn(chain.LinkToken, fault)
	}
	return true
}
