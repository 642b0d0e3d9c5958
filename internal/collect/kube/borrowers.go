package kube

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
)

// borrowerKind is a custom resource that can take a ServiceAccount's token with no pod of its own.
type borrowerKind struct {
	group, plural, kind string
	clusterScoped       bool
}

var borrowerKinds = []borrowerKind{
	{"external-secrets.io", "secretstores", "SecretStore", false},
	{"external-secrets.io", "clustersecretstores", "ClusterSecretStore", true},
	{"generators.external-secrets.io", "ecrauthorizationtokens", "ECRAuthorizationToken", false},
	{"cert-manager.io", "issuers", "Issuer", false},
	{"cert-manager.io", "clusterissuers", "ClusterIssuer", true},
	{"keda.sh", "triggerauthentications", "TriggerAuthentication", false},
	{"keda.sh", "clustertriggerauthentications", "ClusterTriggerAuthentication", true},
	{"source.toolkit.fluxcd.io", "ocirepositories", "OCIRepository", false},
	{"source.toolkit.fluxcd.io", "buckets", "Bucket", false},
	{"image.toolkit.fluxcd.io", "imagerepositories", "ImageRepository", false},
}

// borrowers reads the resources of each such kind that the cluster serves.
func (r *Reading) borrowers(namespace string) {
	var groups metav1.APIGroupList
	result, err := r.client.send(r.ctx, r.client.rest.Get().AbsPath("/apis"))
	if err == nil {
		err = result.Into(&groups)
	}
	r.keep(&facts.Snapshot{}, facts.Coverage{Kind: facts.KindResources, Namespace: namespace}, "get /apis", err)
	inParallel(borrowerKinds, func(kind borrowerKind) {
		at := slices.IndexFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == kind.group })
		if at < 0 {
			return
		}
		record := facts.Coverage{Kind: facts.KindResources, Namespace: namespace, Name: kind.plural + "." + kind.group}
		if kind.clusterScoped {
			record.Namespace = ""
		}
		found, err := r.listBorrowers(kind, groups.Groups[at].PreferredVersion.GroupVersion, record.Namespace)
		if !apierrors.IsNotFound(err) {
			r.keep(found, record, "list "+record.Name, err)
		}
	})
}

func (r *Reading) listBorrowers(kind borrowerKind, groupVersion, namespace string) (*facts.Snapshot, error) {
	found := &facts.Snapshot{}
	request := r.client.request(resource{prefix: "/apis/" + groupVersion, name: kind.plural}, namespace, "")
	result, err := r.client.send(r.ctx, request.SetHeader("Accept", "application/json"))
	if err != nil {
		return found, err
	}
	body, _ := result.Raw()
	var page struct {
		Items []jsontext.Value `json:"items"`
	}
	err = json.Unmarshal(body, &page)
	for _, item := range page.Items {
		var object struct {
			Metadata facts.Key `json:"metadata"`
		}
		if err := json.Unmarshal(item, &object); err != nil {
			return found, err
		}
		ref := facts.Ref{Group: kind.group, Kind: kind.kind, Name: object.Metadata.Name}
		if unread, shows := mention.Object(ref, object.Metadata.Namespace, item); shows {
			unread.Applied, unread.Origin = true, facts.Origin{Call: "list " + kind.plural}
			found.Unread = append(found.Unread, unread)
		}
	}
	return found, err
}

// Volumes reads the persistent volumes that take the role of the pod that mounts
// them, if a pod has a claim at all.
func (r *Reading) Volumes() {
	claimed := false
	r.eachSpec(func(_ string, spec *facts.PodSpec) {
		claimed = claimed || slices.ContainsFunc(spec.Volumes, func(v facts.Volume) bool { return v.Claim != "" })
	})
	if !claimed {
		return
	}
	found, err := list(r.ctx, r.client, resource{prefix: "/api/v1", name: "persistentvolumes"}, query{}, func(page *corev1.PersistentVolumeList, into *facts.Snapshot) {
		for i := range page.Items {
			if csi := page.Items[i].Spec.CSI; csi != nil && csi.VolumeAttributes["authenticationSource"] == "pod" {
				into.Unread = append(into.Unread, facts.Unread{
					What: "PersistentVolume", Why: "irsactl does not read this kind", Applied: true, AffectsAny: true,
					Object: facts.Ref{Kind: "PersistentVolume", Name: page.Items[i].Name},
				})
			}
		}
	})
	r.keep(found, facts.Coverage{Kind: facts.KindVolumes}, "list persistentvolumes", err)
}
