// Package manifest reads Kubernetes objects: manifests, and what kubectl and Helm print.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/kube"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// groups has the API group of each kind that is read. A kind of the same name in
// another group, such as Volcano's Job, is something else.
var groups = map[string]string{
	"Namespace": "", "Node": "", "MutatingWebhookConfiguration": "admissionregistration.k8s.io",
	facts.ServiceAccountKind: "", facts.SecretKind: "", facts.ConfigMapKind: "", facts.PodKind: "", facts.ReplicationController: "",
	facts.Deployment: "apps", facts.StatefulSet: "apps", facts.DaemonSet: "apps", facts.ReplicaSet: "apps",
	facts.Job: "batch", facts.CronJob: "batch",
}

// kubeObject is a Kubernetes object of a kind that is read.
type kubeObject struct {
	document.Object
	kind    string
	meta    metav1.ObjectMeta
	applied bool
	into    *facts.Snapshot
}

// Reader reads Kubernetes objects.
type Reader struct {
	// Namespace is that of objects which name none. It may be empty.
	Namespace string
}

// Read reads a document that Recognises knows.
func (r Reader) Read(doc document.Object) (merge.Source, error) {
	found := []merge.Facts{{Layer: merge.Observed}}
	err := r.read(doc, &found[0])
	return merge.Source{Facts: found}, err
}

func (r Reader) read(doc document.Object, into *merge.Facts) error {
	if isKustomization(doc) {
		return document.Unusable(document.Value{File: doc.Start.File}, Kustomization)
	}
	kind := cmp.Or(doc.GetIgnoringCase("kind").Text(), strings.TrimSuffix(doc.ListKind, "List"))
	group, _, grouped := strings.Cut(doc.Members["apiVersion"].Text(), "/")
	want, known := groups[kind]
	switch {
	case kind == "":
		return hint.With(doc.Start.Fault("the object has no kind"), "kubectl writes a List's kind last, so the file may be cut off")
	case doc.HadItems || strings.HasSuffix(kind, "List"):
		return nil
	}
	if err := checkSeparated(doc); err != nil {
		return err
	}
	if isCustom := grouped && group != want && strings.Contains(group, "."); isCustom || !known {
		if meant := misspeltKind(kind); meant != "" && !isCustom {
			return doc.GetIgnoringCase("kind").Fault(fmt.Sprintf("the kind %q must be spelt %q", kind, meant))
		}
		r.addUnread(doc, kind, &into.Objects)
		return nil
	}
	if bytes.Count(doc.Members["spec"].Raw, []byte{'{'})+bytes.Count(doc.Members["spec"].Raw, []byte("null")) > MaxParts {
		return doc.Start.Fault(fmt.Sprintf("the %s has more than the limit of %d parts", kind, MaxParts))
	}
	var meta metadata
	if err := document.Decode(doc.Members["metadata"], "metadata", &meta); err != nil {
		return err
	}
	meta.Namespace = cmp.Or(meta.Namespace, r.Namespace)
	o := kubeObject{Object: doc, kind: kind, meta: meta.typed(), into: &into.Objects}
	o.applied = meta.UID != "" || meta.ResourceVersion != "" || !meta.Created.IsZero() || doc.Members["status"].Get("phase").Present()
	if !o.applied {
		into.Layer = merge.Proposed
		if err := o.checkManifest(); err != nil {
			return err
		}
	}
	if o.meta.Name == "" {
		return doc.Start.Fault("the " + kind + " has no metadata.name")
	}
	return o.read()
}

// misspeltKind returns the kind that is read and that this one is a slip for, or "".
func misspeltKind(kind string) string {
	kind = strings.ToLower(strings.TrimSpace(kind))
	for name := range groups {
		if levenshtein.ComputeDistance(kind, strings.ToLower(name)) <= len(name)/5 {
			return name
		}
	}
	return ""
}

// addUnread counts an object of another kind, and keeps what may bear on an identity.
func (r Reader) addUnread(doc document.Object, kind string, into *facts.Snapshot) {
	meta := doc.Members["metadata"].Members()
	ref := kube.RefOf(doc.Members["apiVersion"].Text(), kind, cmp.Or(meta["name"].Text(), meta["generateName"].Text()))
	unread, shows := mention.Object(ref, cmp.Or(meta["namespace"].Text(), r.Namespace), doc.Whole().Raw)
	into.Skipped.Objects++
	if shows {
		unread.Applied, unread.Origin = meta["uid"].Present() || meta["resourceVersion"].Present(), doc.Start.Origin()
		into.Unread = append(into.Unread, unread)
	}
}

func (o *kubeObject) read() error {
	origin := o.Start.Origin()
	switch o.kind {
	case "Namespace":
		o.into.Namespaces = append(o.into.Namespaces, kube.Namespace(&o.meta, origin))
	case "Node":
		o.into.Nodes = append(o.into.Nodes, kube.Node(&o.meta, origin))
	case "MutatingWebhookConfiguration":
		return o.webhooks()
	case facts.ServiceAccountKind:
		account := kube.ServiceAccount(&o.meta, origin)
		account.Origin = strayOrigin(o.Members["metadata"], append(account.Strays, facts.Stray{On: "annotation", Key: facts.RoleAnnotation}), origin)
		account.Proposed = !o.applied
		o.into.ServiceAccounts = append(o.into.ServiceAccounts, account)
	case facts.SecretKind, facts.ConfigMapKind:
		o.envSource()
	case facts.PodKind:
		return o.pod()
	default:
		return o.workload()
	}
	return nil
}

// strayOrigin is the line of the last of the keys that the metadata has.
func strayOrigin(meta document.Value, keys []facts.Stray, otherwise facts.Origin) facts.Origin {
	for _, key := range slices.Backward(keys) {
		if at := meta.Get(strings.TrimPrefix(key.On, "template ")+"s", key.Key); at.Present() {
			return at.Origin()
		}
	}
	return otherwise
}

func (o *kubeObject) webhooks() error {
	config := admissionv1.MutatingWebhookConfiguration{ObjectMeta: o.meta}
	var hooks []struct {
		Name         string `json:"name"`
		ClientConfig struct {
			Service *admissionv1.ServiceReference `json:"service"`
		} `json:"clientConfig"`
		Objects    *metav1.LabelSelector `json:"objectSelector"`
		Namespaces *metav1.LabelSelector `json:"namespaceSelector"`
	}
	err := document.Decode(o.Members["webhooks"], "webhooks", &hooks)
	for _, hook := range hooks {
		config.Webhooks = append(config.Webhooks, admissionv1.MutatingWebhook{
			Name: hook.Name, ClientConfig: admissionv1.WebhookClientConfig{Service: hook.ClientConfig.Service},
			ObjectSelector: hook.Objects, NamespaceSelector: hook.Namespaces,
		})
	}
	o.into.Webhooks = append(o.into.Webhooks, kube.Webhooks(&config, o.Start.Origin())...)
	return err
}

// envSource keeps the names of a Secret's or ConfigMap's entries, never their values.
func (o *kubeObject) envSource() {
	entries := o.Members["data"].Members()
	maps.Copy(entries, o.Members["stringData"].Members())
	maps.DeleteFunc(entries, func(_ string, v document.Value) bool { return !v.Present() || string(v.Raw) == `""` })
	o.into.EnvSources = append(o.into.EnvSources, facts.EnvSource{
		Key: facts.Key{Namespace: o.meta.Namespace, Name: o.meta.Name}, Kind: o.kind,
		Keys: slices.Sorted(maps.Keys(entries)), KeysKnown: true, Origin: o.Start.Origin(),
	})
	// Flux takes a chart's values from these, and Spark its pod templates.
	if o.kind == facts.ConfigMapKind && !o.applied && bytes.Contains(o.Members["data"].Raw, []byte(facts.RoleAnnotation)) {
		o.into.Unread = append(o.into.Unread, facts.Unread{
			What: o.kind, Why: "its data has the role annotation, and is not read", NamesIdentity: true,
			Object: facts.Ref{Kind: o.kind, Name: o.meta.Name}, Namespace: o.meta.Namespace, Origin: o.Start.Origin(),
		})
	}
}

func (o *kubeObject) noContainers() error {
	return document.Unusable(o.Start, patch)
}

func (o *kubeObject) pod() error {
	var spec podSpec
	var state status[corev1.PodCondition]
	if err := cmp.Or(document.Decode(o.Members["spec"], "spec", &spec), document.Decode(o.Members["status"], "status", &state)); err != nil {
		return err
	}
	if len(spec.Containers) == 0 {
		return o.noContainers()
	}
	pod := &corev1.Pod{ObjectMeta: o.meta, Spec: spec.typed(), Status: corev1.PodStatus{Phase: state.Phase, Conditions: state.Conditions}}
	if !o.applied {
		o.addWorkload(kube.PodManifest(pod, o.Start.Origin()), o.Members["metadata"])
	} else if converted, running := kube.Pod(pod, o.Start.Origin()); running {
		o.into.Pods = append(o.into.Pods, converted)
	}
	return nil
}

func (o *kubeObject) workload() error {
	var spec workloadSpec
	if err := document.Decode(o.Members["spec"], "spec", &spec); err != nil {
		return err
	}
	path := []string{"template", "metadata"}
	if spec.JobTemplate != nil {
		spec, path = spec.JobTemplate.Spec, append([]string{"jobTemplate", "spec"}, path...)
	}
	if len(spec.Template.Spec.Containers) == 0 {
		return o.noContainers()
	}
	template := corev1.PodTemplateSpec{ObjectMeta: spec.Template.Metadata.typed(), Spec: spec.Template.Spec.typed()}
	workload, counts := kube.Workload(o.kind, &o.meta, &template, o.Start.Origin())
	workload.RolloutHold = spec.rolloutHold()
	if o.kind == facts.Job {
		var state status[batchv1.JobCondition]
		if err := document.Decode(o.Members["status"], "status", &state); err != nil {
			return err
		}
		workload.Finished = kube.Finished(state.Conditions)
	}
	if counts {
		var templateMeta document.Value
		if len(workload.Template.Strays) > 0 {
			templateMeta = o.Members["spec"].Get(path...)
		}
		o.addWorkload(workload, templateMeta)
	}
	return nil
}

func (o *kubeObject) addWorkload(workload facts.Workload, templateMeta document.Value) {
	workload.Proposed, workload.NameGenerated = !o.applied, o.meta.GenerateName == o.meta.Name
	workload.Origin = strayOrigin(o.Members["metadata"], workload.Strays, strayOrigin(templateMeta, workload.Template.Strays, workload.Origin))
	o.into.Workloads = append(o.into.Workloads, workload)
}
