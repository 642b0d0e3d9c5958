package custom

import (
	"strconv"

	"github.com/irsactl/irsactl/internal/facts"
)

func readSecretProviderClass(o *object, r *facts.Resource) {
	if o.spec().key("provider").verbatim() != "aws" {
		return
	}
	choice, source := o.spec().get("parameters.usePodIdentity"), facts.FromPodIRSA
	if text := choice.verbatim(); text != "" {
		usesPodIdentity, err := strconv.ParseBool(text)
		if err != nil {
			choice.mustBe(`"true" or "false"`)
		}
		if usesPodIdentity {
			source = facts.FromPodIdentity
		}
	}
	r.Requests = append(r.Requests, request(source, choice))
}
