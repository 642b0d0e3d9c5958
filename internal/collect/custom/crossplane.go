package custom

import "github.com/irsactl/irsactl/internal/facts"

func readProviderConfig(o *object, r *facts.Resource) {
	source := o.spec().get("credentials.source")
	asked := request(facts.FromKeys, source)
	switch source.required() {
	case "IRSA":
		asked.Source = facts.FromControllerIRSA
	case "PodIdentity":
		asked.Source = facts.FromController
	case "WebIdentity":
		// A token from a Secret or another file is out of sight, as keys are.
		if identity := o.spec().get("credentials.webIdentity"); !identity.key("tokenConfig").present() {
			asked.Source = facts.FromControllerToken
			asked.Role = hop(identity.key("roleARN"))
		}
	}
	for _, link := range o.spec().key("assumeRoleChain").items() {
		next := hop(link.key("roleARN"))
		next.ExternalID = link.key("externalID").verbatim()
		next.Tags = sessionTags(link.key("tags"))
		next.TransitiveTags = link.key("transitiveTagKeys").texts()
		asked.Hops = append(asked.Hops, next)
	}
	r.Requests = append(r.Requests, asked)
}
