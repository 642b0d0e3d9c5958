package controller

import (
	"cmp"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

func (j *judge) externalSecrets(store *facts.Resource) {
	installations := slices.DeleteFunc(slices.Clone(j.installationsOf(facts.ExternalSecrets)), func(i *Installation) bool {
		isOtherClass := store.Class != "" && store.Class != i.flag("controller-class", "default")
		return isOtherClass || !store.ClusterScoped && i.flag("namespace", store.Namespace) != store.Namespace
	})
	withSecrets := append([]*facts.Resource{store}, j.referrers[store]...)
	for i := range store.Requests {
		switch asked := &store.Requests[i]; asked.Source {
		case facts.FromController:
			j.forEach(installations, withSecrets, func(r *request) { r.ambient(asked) })
		case facts.FromMintedToken:
			j.mintingStore(withSecrets, asked, installations)
		default:
		}
	}
}

// mintingStore finds the namespace of the ServiceAccount that a store or a generator names.
func (j *judge) mintingStore(withSecrets []*facts.Resource, asked *facts.CredentialRequest, installations []*Installation) {
	store, named := withSecrets[0], asked.ServiceAccount.Namespace
	isGenerator := store.Group == kinds.GeneratorsGroup
	switch {
	case store.Kind == "STSSessionToken":
		j.start(withSecrets...).misconfigured(asked.Setting, "names a service account, which this generator refuses", "use static keys, or the controller's own credentials")
	case !store.ClusterScoped && !isGenerator && named != "" && store.Namespace != "" && named != store.Namespace:
		j.start(withSecrets...).misconfigured(asked.Setting, "names a service account in namespace "+named+", and may only use its own",
			"remove the namespace from "+asked.Setting.Path+", or use a ClusterSecretStore")
	case !store.ClusterScoped:
		j.storeBorrows(j.start(withSecrets...), store.Namespace, asked, installations)
	case named != "" && !isGenerator:
		j.storeBorrows(j.start(withSecrets...), named, asked, installations)
	default:
		j.borrowsInEachNamespace(withSecrets, asked, installations)
	}
}

// borrowsInEachNamespace judges a cluster-wide store that takes the ServiceAccount from wherever it is used.
func (j *judge) borrowsInEachNamespace(withSecrets []*facts.Resource, asked *facts.CredentialRequest, installations []*Installation) {
	store, secrets := withSecrets[0], map[string][]*facts.Resource{}
	for _, secret := range withSecrets[1:] {
		secrets[secret.Namespace] = append(secrets[secret.Namespace], secret)
	}
	for _, namespace := range slices.Sorted(maps.Keys(secrets)) {
		j.storeBorrows(j.start(append([]*facts.Resource{store}, secrets[namespace]...)...), namespace, asked, installations)
	}
	_, listed := j.ix.Recorded(facts.Scope{Kind: facts.KindResources, Namespace: j.ix.Namespace, Name: "externalsecrets." + kinds.ESOGroup})
	if len(secrets) == 0 && !listed {
		j.start(store).Unknown(chain.LinkResource, "it borrows a service account in the namespace of each ExternalSecret, and none was seen")
	}
}

func (j *judge) storeBorrows(r *request, namespace string, asked *facts.CredentialRequest, installations []*Installation) {
	users := j.ix.UsersOf(facts.Key{Namespace: namespace, Name: asked.ServiceAccount.Name})
	if !r.borrows(users.Key, installations) {
		return
	}
	first, annotated := r.annotatedRole(users, asked.Setting, "remove "+asked.Setting.Path+" and bind the controller's own service account")
	if annotated {
		audience := cmp.Or(users.Annotations()[facts.AudienceAnnotation], facts.STSAudience)
		j.mint(r, asked, installations, append([]string{audience}, asked.Audiences...), append([]assume.Hop{first}, r.hops(asked.Hops...)...))
	}
}
