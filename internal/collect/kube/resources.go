package kube

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/irsactl/irsactl/internal/collect/custom"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

type resourceScope struct{ resource, namespace string }

// usesStores reports whether a kind only refers to stores. There are many of these, and they are seldom needed.
func usesStores(kind kinds.Kind) bool {
	return kind.Group == kinds.ESOGroup && (kind.Name == "ExternalSecret" || kind.Name == "PushSecret")
}

// customObjects reads the custom workloads and the resources of a namespace or
// of the cluster, and the resources that are in no namespace.
func (r *Reading) customObjects(namespace string) {
	if _, started := r.listed.LoadOrStore(resourceScope{namespace: namespace}, true); started {
		return
	}
	r.noteDiscovery(namespace)
	r.listKinds(namespace, func(kind kinds.Kind) bool { return !kind.IsBuiltIn() && !usesStores(kind) })
}

func (r *Reading) noteDiscovery(namespace string) {
	_, err := r.served()
	r.keep(&facts.Snapshot{}, facts.Coverage{Kind: facts.KindResources, Namespace: namespace}, "get /apis", err)
}

func (r *Reading) listKinds(namespace string, wanted func(kinds.Kind) bool) {
	var reads sync.WaitGroup
	for _, kind := range kinds.All {
		if wanted(kind) {
			reads.Go(func() { r.listKind(kind, namespace) })
		}
	}
	reads.Wait()
}

// listKind lists a kind that package custom reads, unless it is not served or has been listed.
func (r *Reading) listKind(kind kinds.Kind, namespace string) {
	if kind.ClusterScoped {
		namespace = ""
	}
	_, everywhere := r.listed.Load(resourceScope{resource: kind.Resource()})
	if _, here := r.listed.LoadOrStore(resourceScope{kind.Resource(), namespace}, true); here || everywhere {
		return
	}
	// Only a target's own kind is essential: a role that was granted for pods alone must keep working.
	isTarget := slices.ContainsFunc(r.targets, func(target facts.Ref) bool { return target == kind.Ref(target.Name) })
	record := facts.Coverage{Kind: facts.KindResources, Namespace: namespace, Name: kind.Resource(), Essential: isTarget}
	if kind.Name == persistentVolume.Kind {
		record = facts.Coverage{Kind: facts.KindVolumes, Essential: isTarget}
	}
	versions := kind.Versions
	if !kind.IsBuiltIn() {
		served, err := r.served()
		if err != nil {
			// customObjects notes this for all kinds at once.
			if _, noted := r.listed.Load(resourceScope{namespace: namespace}); !noted || isTarget {
				r.keep(&facts.Snapshot{}, record, "get /apis", err)
			}
			return
		}
		versions = served.versionsOf(kind)
	}
	for _, version := range versions {
		found, err := r.listObjects(r.ctx, kind, version, namespace)
		if apierrors.IsNotFound(err) {
			continue
		}
		r.keep(found, record, "list "+kind.Resource(), err)
		if namespace == "" && !kind.ClusterScoped && apierrors.IsForbidden(err) {
			r.listOwnNamespace(kind, version)
		}
		return
	}
	if isTarget {
		r.keep(&facts.Snapshot{}, record, "get /apis", nil)
	}
}

// listOwnNamespace serves a user who may read only the context's namespace. A second denial would say nothing new.
func (r *Reading) listOwnNamespace(kind kinds.Kind, version string) {
	if found, err := r.listObjects(r.ctx, kind, version, r.client.Namespace); err == nil {
		record := facts.Coverage{Kind: facts.KindResources, Namespace: r.client.Namespace, Name: kind.Resource()}
		r.keep(found, record, "list "+kind.Resource(), nil)
	}
}

func (r *Reading) listObjects(ctx context.Context, kind kinds.Kind, version, namespace string) (*facts.Snapshot, error) {
	collection := resourceOf(kind, version)
	collection.plainJSON = true
	apiVersion, origin := kind.APIVersion(version), facts.Origin{Call: "list " + kind.Plural}
	return paged(ctx, r.client, collection, query{namespace: namespace}, func(result rest.Result, into *facts.Snapshot) (string, error) {
		var page struct {
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Items []jsontext.Value `json:"items"`
		}
		body, _ := result.Raw()
		if err := json.Unmarshal(body, &page, jsontext.AllowInvalidUTF8(true)); err != nil {
			return "", err
		}
		for _, item := range page.Items {
			if custom.IsWitness(apiVersion, kind.Name) {
				into.Evidence = append(into.Evidence, custom.ReadWitness(kind.Name, item, origin, namespace)...)
			} else if found, reads := custom.Read(apiVersion, kind.Name, item, origin, namespace); reads {
				into.Add(found)
			}
		}
		return page.Metadata.Continue, nil
	})
}
