package terraform

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
)

// The resource types that carry service accounts, besides the workloads.
const (
	tfDefaultServiceAccount = "kubernetes_default_service_account"
	tfAnnotations           = "kubernetes_annotations"
	tfManifest              = "kubernetes_manifest"
	tfKubectlManifest       = "kubectl_manifest"
	tfHelmRelease           = "helm_release"
)

var tfCarrierTypes = []string{tfServiceAccount, tfDefaultServiceAccount, tfAnnotations, tfManifest, tfKubectlManifest, tfHelmRelease}

func isCarrier(kind string) bool {
	return slices.Contains(tfCarrierTypes, kind) || tfWorkloads[kind].kind != ""
}

// carrier reads a resource that makes Kubernetes objects.
func (t *plan) carrier(r *resource, into *facts.Snapshot) {
	switch r.kind {
	case tfServiceAccount, tfDefaultServiceAccount:
		t.settle(r, "metadata")
		t.serviceAccount(r, []string{"metadata", "annotations"}, into)
	case tfAnnotations:
		t.annotations(r, into)
	case tfManifest:
		t.settle(r, "manifest")
		object := block{r.values, r.unknown}.member("manifest").json("")
		manifest.Reader{Namespace: "default"}.ReadEmbedded(object, r.origin("manifest"), into)
	case tfKubectlManifest:
		t.settle(r, "yaml_body", "override_namespace")
		reader := manifest.Reader{Namespace: "default", Override: r.text("override_namespace")}
		reader.ReadEmbeddedText(t.secretText(r, "yaml_body"), r.origin("yaml_body"), into)
	case tfHelmRelease:
		t.helmRelease(r, into)
	default:
		t.workload(r, into)
	}
}

// serviceAccount reads the ServiceAccount that the metadata names, with the annotations at a path.
func (t *plan) serviceAccount(r *resource, annotations []string, into *facts.Snapshot) {
	meta := metav1.ObjectMeta{
		Name: cmp.Or(r.text("metadata", "name"), "default"), Namespace: cmp.Or(r.text("metadata", "namespace"), "default"),
		Annotations: r.block(annotations...).textMap(), Labels: r.block("metadata", "labels").textMap(),
	}
	if facts.IsUnresolved(meta.Name + meta.Namespace) {
		into.Unread = append(into.Unread, facts.Unread{
			What: r.kind, Why: "its name is masked, or not known until apply", Origin: r.origin(), AffectsAny: true,
			NamesIdentity: mention.Identity(r.values.Raw) || r.isUnknown(annotations...) || mention.Identity(r.unknown.Raw),
		})
		return
	}
	role := append(slices.Clone(annotations), facts.RoleAnnotation)
	// With the whole map unknown, so are its keys, one of which may be misspelt.
	if r.isUnknown(annotations...) {
		meta.Annotations[facts.RoleAnnotation] = facts.AfterApply
	}
	if cause := r.cause(annotations[0]); cause != "" && meta.Annotations[facts.RoleAnnotation] == facts.AfterApply {
		into.Unread = append(into.Unread, facts.Unread{
			What: r.kind, Why: "its role is not known until apply" + cause, NamesIdentity: true, Origin: r.origin(),
			Object: facts.Ref{Kind: facts.ServiceAccountKind, Name: meta.Name}, Namespace: meta.Namespace,
		})
	}
	account := convert.ServiceAccount(&meta, r.origin(role...))
	account.Patch = r.kind == tfAnnotations
	if !account.Patch || len(account.Annotations)+len(account.Strays) > 0 {
		into.ServiceAccounts = append(into.ServiceAccounts, account)
	}
}

// annotations reads kubernetes_annotations, which adds to an object that exists.
func (t *plan) annotations(r *resource, into *facts.Snapshot) {
	t.settle(r, "kind", "metadata", "annotations", "template_annotations")
	kind := r.text("kind")
	if kind == facts.ServiceAccountKind {
		t.serviceAccount(r, []string{"annotations"}, into)
		return
	}
	for _, attribute := range []string{"annotations", "template_annotations"} {
		keys := slices.Collect(maps.Keys(r.block(attribute).textMap()))
		var why string
		switch {
		case facts.IsUnresolved(kind) && (r.isUnknown(attribute) || slices.ContainsFunc(keys, facts.ResemblesRoleAnnotation)):
			why = "the kind of object that it annotates is masked, or not known until apply"
		case slices.ContainsFunc(keys, facts.ResemblesRoleAnnotation):
			why = "it puts the role annotation on a " + kind + ", and the annotation only counts on a service account"
		case attribute == "template_annotations" && (r.isUnknown(attribute) || slices.ContainsFunc(keys, facts.IsWebhookAnnotation)):
			why = "it may change what the webhook gives the pods of a " + kind
		default:
			continue
		}
		into.Unread = append(into.Unread, facts.Unread{What: r.kind, Why: why, NamesIdentity: true, Origin: r.origin(attribute)})
	}
}
