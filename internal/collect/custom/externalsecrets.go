package custom

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

func readExternalSecrets(o *object, r *facts.Resource) {
	spec := o.spec()
	switch o.kind.Name {
	case "SecretStore", "ClusterSecretStore":
		r.Class = spec.key("controller").text()
		if aws := spec.get("provider.aws"); aws.present() {
			r.Requests = append(r.Requests, storeRequest(o, aws))
		}
	case "ClusterGenerator":
		for _, name := range []string{"ecrAuthorizationTokenSpec", "stsSessionTokenSpec"} {
			if generator := spec.key("generator").key(name); generator.present() {
				r.Requests = append(r.Requests, generatorRequest(generator))
			}
		}
	case "ExternalSecret", "PushSecret":
		r.References = secretSources(spec)
	default:
		r.Requests = append(r.Requests, generatorRequest(spec))
	}
}

func storeRequest(o *object, aws value) facts.CredentialRequest {
	asked := request(facts.FromController, aws)
	if ref := aws.get("auth.jwt.serviceAccountRef"); ref.present() {
		asked = mintedRequest(ref)
	} else if keys := aws.get("auth.secretRef"); keys.present() {
		asked = request(facts.FromKeys, keys)
	}
	for _, role := range aws.key("additionalRoles").items() {
		asked.Hops = append(asked.Hops, hop(role))
	}
	if last := hop(aws.key("role")); last.RoleARN != "" {
		last.ExternalID = aws.key("externalID").verbatim()
		last.Tags = storeTags(o, aws)
		last.TransitiveTags = aws.key("transitiveTagKeys").texts()
		asked.Hops = append(asked.Hops, last)
	}
	return asked
}

func storeTags(o *object, aws value) map[string]string {
	// A ClusterSecretStore is tagged with the namespace of whichever secret uses it, and has none here.
	tags := map[string]string{"esoNamespace": o.Namespace, "esoStoreName": o.Name, "esoStoreKind": o.kind.Name}
	switch policy := aws.key("sessionTagsPolicy"); policy.verbatim() {
	case "", "None":
		return sessionTags(aws.key("sessionTags"))
	case "Simple":
	case "Custom":
		custom := aws.key("customSessionTags")
		for _, tag := range custom.children('{', "a map") {
			tags[tag.name] = custom.child(tag).text()
		}
	default:
		policy.mustBe("None, Simple or Custom")
	}
	return tags
}

// generatorRequest prefers keys to a token, which is the reverse of a store.
func generatorRequest(spec value) facts.CredentialRequest {
	asked := request(facts.FromController, spec)
	if keys := spec.get("auth.secretRef"); keys.present() {
		asked = request(facts.FromKeys, keys)
	} else if ref := spec.get("auth.jwt.serviceAccountRef"); ref.present() {
		asked = mintedRequest(ref)
	}
	asked.Hops = hopIfSet(spec.key("role"))
	return asked
}

// secretSources are the stores and generators that an ExternalSecret or a PushSecret names.
func secretSources(spec value) []facts.Reference {
	var found []facts.Reference
	seen := map[facts.Ref]bool{}
	add := func(ref value, group, defaultKind string) {
		named := facts.Ref{Kind: cmp.Or(ref.key("kind").text(), defaultKind), Name: ref.key("name").text(), Group: group}
		if named.Name != "" && !seen[named] {
			seen[named] = true
			found = append(found, facts.Reference{Ref: named})
		}
	}
	add(spec.key("secretStoreRef"), kinds.ESOGroup, "SecretStore")
	for _, ref := range spec.key("secretStoreRefs").items() {
		add(ref, kinds.ESOGroup, "SecretStore")
	}
	add(spec.get("selector.generatorRef"), kinds.GeneratorsGroup, "")
	for _, entry := range append(spec.key("data").items(), spec.key("dataFrom").items()...) {
		add(entry.get("sourceRef.storeRef"), kinds.ESOGroup, "SecretStore")
		add(entry.get("sourceRef.generatorRef"), kinds.GeneratorsGroup, "")
	}
	return found
}
