package custom

import "github.com/irsactl/irsactl/internal/facts"

func readIssuer(o *object, r *facts.Resource) {
	for _, solver := range o.spec().get("acme.solvers").items() {
		if route53 := solver.get("dns01.route53"); route53.present() {
			r.Requests = append(r.Requests, route53Request(route53))
		}
	}
}

func route53Request(route53 value) facts.CredentialRequest {
	if ref := route53.get("auth.kubernetes.serviceAccountRef"); ref.present() {
		minted := mintedRequest(ref)
		minted.Role = hop(route53.key("role"))
		return minted
	}
	asked := request(facts.FromController, route53)
	// The API server writes an unset secretAccessKeySecretRef as one with an empty name.
	for _, path := range []string{"secretAccessKeySecretRef.name", "accessKeyIDSecretRef.name", "accessKeyID"} {
		if keys := route53.get(path); keys.verbatim() != "" {
			asked = request(facts.FromKeys, keys)
		}
	}
	asked.Hops = hopIfSet(route53.key("role"))
	return asked
}
