package custom

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

func readKEDA(o *object, r *facts.Resource) {
	switch o.kind.Name {
	case "ScaledObject":
		r.References = []facts.Reference{{Ref: workloadRef(o.spec().key("scaleTargetRef"))}}
	case "ScaledJob":
		r.References = []facts.Reference{{Ref: r.Ref()}}
	default:
		r.Requests = append(r.Requests, authenticationRequest(o.spec()))
		return
	}
	for _, trigger := range o.spec().key("triggers").items() {
		if strings.HasPrefix(trigger.key("type").verbatim(), "aws-") {
			r.Requests = append(r.Requests, triggerRequest(trigger))
		}
	}
}

func authenticationRequest(spec value) facts.CredentialRequest {
	identity := spec.key("podIdentity")
	switch provider := identity.key("provider"); provider.verbatim() {
	case "aws":
	case "aws-eks":
		return request(facts.FromLegacyKEDA, provider)
	default:
		return request(facts.FromKeys, spec)
	}
	asked := request(facts.FromController, identity)
	if owner := identity.key("identityOwner"); owner.verbatim() == "workload" {
		asked = request(facts.FromWorkloadRole, owner)
	}
	if role := hop(identity.key("roleArn")); role.RoleARN != "" {
		role.ExternalID = identity.key("externalID").verbatim()
		asked.Role = role
	}
	return asked
}

func triggerRequest(trigger value) facts.CredentialRequest {
	ref, metadata := trigger.key("authenticationRef"), trigger.key("metadata")
	// Other settings come from variables too, as in queueURLFromEnv, and are no credentials.
	hasKeys := slices.ContainsFunc(metadata.children('{', "a map"), func(m member) bool {
		return m.name == "awsRoleArn" || strings.HasPrefix(m.name, "aws") && strings.HasSuffix(m.name, "FromEnv") && m.name != "awsRegionFromEnv"
	})
	if hasKeys && !ref.present() {
		return request(facts.FromKeys, metadata)
	}
	asked := request(facts.FromAuthentication, ref.or(trigger))
	asked.IdentityOwner = metadata.key("identityOwner").text()
	if ref.present() {
		kind := cmp.Or(ref.key("kind").text(), "TriggerAuthentication")
		asked.Authentication = facts.Ref{Kind: kind, Name: ref.key("name").required(), Group: kinds.KEDAGroup}
	}
	return asked
}
