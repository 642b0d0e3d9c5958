package custom

import "github.com/irsactl/irsactl/internal/facts"

func readFluxSource(o *object, r *facts.Resource) {
	provider := o.spec().key("provider")
	if provider.verbatim() != "aws" {
		return
	}
	asked := request(facts.FromController, provider)
	account, keys := o.spec().key("serviceAccountName"), o.spec().key("secretRef")
	switch {
	case keys.present():
		asked = request(facts.FromKeys, keys)
	case account.verbatim() != "" && o.kind.Name != "HelmRepository":
		asked = fluxMintedRequest(account)
	}
	r.Requests = append(r.Requests, asked)
}

// readKustomization passes over spec.serviceAccountName, which is only impersonated within Kubernetes.
func readKustomization(o *object, r *facts.Resource) {
	decryption := o.spec().key("decryption")
	if account := decryption.key("serviceAccountName"); account.verbatim() != "" && decryption.key("provider").verbatim() == "sops" {
		r.Requests = append(r.Requests, fluxMintedRequest(account))
	}
}

func fluxMintedRequest(account value) facts.CredentialRequest {
	minted := request(facts.FromMintedToken, account)
	minted.ServiceAccount.Name = account.text()
	return minted
}
