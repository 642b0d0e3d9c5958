package controller

import (
	"strconv"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
)

func (j *judge) certManager(issuer *facts.Resource) {
	installations, resources := j.installationsOf(facts.CertManager), []*facts.Resource{issuer}
	for i := range issuer.Requests {
		switch asked := &issuer.Requests[i]; {
		case asked.Source == facts.FromController:
			j.forEach(installations, resources, func(r *request) { r.ambientIssuer(asked) })
		case asked.Source != facts.FromMintedToken:
		case issuer.ClusterScoped:
			j.forEach(installations, resources, func(r *request) {
				j.issuerBorrows(r, r.Controller.flag("cluster-resource-namespace", "kube-system"), asked, []*Installation{r.Controller})
			})
		default:
			j.issuerBorrows(j.start(issuer), issuer.Namespace, asked, installations)
		}
	}
}

func (r *request) ambientIssuer(asked *facts.CredentialRequest) {
	flag, byDefault := "issuer-ambient-credentials", "false"
	if r.resource.ClusterScoped {
		flag, byDefault = "cluster-issuer-ambient-credentials", "true"
	}
	switch allowed, err := strconv.ParseBool(r.Controller.flag(flag, byDefault)); {
	case err != nil:
		r.Unknown(chain.LinkResource, "the controller's --"+flag+" is not known")
	case allowed:
		r.ambient(asked)
	default:
		r.misconfigured(asked.Setting, "has no credentials of its own, and may not use the controller's",
			"name a service account in auth.kubernetes.serviceAccountRef and a role beside it, or start cert-manager with --"+flag)
	}
}

// issuerBorrows judges a minted token. cert-manager does not read the ServiceAccount's annotations.
func (j *judge) issuerBorrows(r *request, namespace string, asked *facts.CredentialRequest, installations []*Installation) {
	users := j.ix.UsersOf(facts.Key{Namespace: namespace, Name: asked.ServiceAccount.Name})
	if !r.borrows(users.Key, installations) || !r.exists(users, asked.Setting) {
		return
	}
	if asked.Role.RoleARN == "" {
		r.Fail(chain.LinkBinding, r.fault(asked.Setting, "names a service account and no role, and cert-manager does not read the role annotation",
			"set role beside auth in the route53 solver"))
		return
	}
	if users.ServiceAccount == nil {
		r.Unknown(chain.LinkBinding, "the service account "+users.Key.String()+" was not seen")
	} else {
		r.OK(chain.LinkBinding, "the issuer names the role itself")
	}
	audiences := asked.Audiences
	if len(audiences) == 0 {
		audiences = []string{facts.STSAudience}
	}
	j.mint(r, asked, installations, audiences, r.hops(asked.Role))
}
