package files

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agnivade/levenshtein"

	"github.com/irsactl/irsactl/internal/collect/kube"
	"github.com/irsactl/irsactl/internal/collect/mention"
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
	document
	kind    string
	meta    metav1.ObjectMeta
	applied bool
	into    *facts.Snapshot
}

func (c *contents) kubernetes(doc document) error {
	kind := cmp.Or(doc.folded("kind").text(), strings.TrimSuffix(doc.listKind, "List"))
	group, _, grouped := strings.Cut(doc.object["apiVersion"].text(), "/")
	want, known := groups[kind]
	switch {
	case kind == "":
		return hint.With(doc.start.fault("the object has no kind"), "kubectl writes a List's kind last, so the file may be cut off")
	case doc.hadItems || strings.HasSuffix(kind, "List"):
		return nil
	}
	if err := doc.checkSeparated(); err != nil {
		return err
	}
	if isCustom := grouped && group != want && strings.Contains(group, "."); isCustom || !known {
		if meant := misspeltKind(kind); meant != "" && !isCustom {
			return doc.folded("kind").fault(fmt.Sprintf("the kind %q must be spelt %q", kind, meant))
		}
		c.unreadObject(doc, kind)
		return nil
	}
	if bytes.Count(doc.object["spec"].raw, []byte{'{'})+bytes.Count(doc.object["spec"].raw, []byte("null")) > MaxParts {
		return doc.start.fault(fmt.Sprintf("the %s has more than the limit of %d parts", kind, MaxParts))
	}
	var meta metadata
	if err := decode(doc.object["metadata"], "metadata", &meta); err != nil {
		return err
	}
	meta.Namespace = cmp.Or(meta.Namespace, c.namespace)
	o := kubeObject{document: doc, kind: kind, meta: meta.typed(), into: &c.layers[observed]}
	o.applied = meta.UID != "" || meta.ResourceVersion != "" || !meta.Created.IsZero() || doc.object["status"].get("phase").present()
	if !o.applied {
		o.into = &c.layers[proposed]
		if err := o.checkManifest(); err != nil {
			return err
		}
	}
	if o.meta.Name == "" {
		return doc.start.fault("the " + kind + " has no metadata.name")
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

// unreadObject counts an object of another kind, and keeps what may bear on an identity.
func (c *contents) unreadObject(doc document, kind string) {
	meta := doc.object["metadata"].members()
	ref := kube.RefOf(doc.object["apiVersion"].text(), kind, cmp.Or(meta["name"].text(), meta["generateName"].text()))
	unread, shows := mention.Object(ref, cmp.Or(meta["namespace"].text(), c.namespace), doc.whole().raw)
	c.layers[observed].Skipped.Objects++
	if shows {
		unread.Applied, unread.Origin = meta["uid"].present() || meta["resourceVersion"].present(), doc.start.origin()
		c.layers[observed].Unread = append(c.layers[observed].Unread, unread)
	}
}

func (o *kubeObject) read() error {
	origin := o.start.origin()
	switch o.kind {
	case "Namespace":
		o.into.Namespaces = append(o.into.Namespaces, kube.Namespace(&o.meta, origin))
	case "Node":
		o.into.Nodes = append(o.into.Nodes, kube.Node(&o.meta, origin))
	case "MutatingWebhookConfiguration":
		return o.webhooks()
	case facts.ServiceAccountKind:
		account := kube.ServiceAccount(&o.meta, origin)
		account.Origin = strayOrigin(o.object["metadata"], append(account.Strays, facts.Stray{On: "annotation", Key: facts.RoleAnnotation}), origin)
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
func strayOrigin(meta value, keys []facts.Stray, otherwise facts.Origin) facts.Origin {
	for _, key := range slices.Backward(keys) {
		if at := meta.get(strings.TrimPrefix(key.On, "template ")+"s", key.Key); at.present() {
			return at.origin()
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
	err := decode(o.object["webhooks"], "webhooks", &hooks)
	for _, hook := range hooks {
		config.Webhooks = append(config.Webhooks, admissionv1.MutatingWebhook{
			Name: hook.Name, ClientConfig: admissionv1.WebhookClientConfig{Service: hook.ClientConfig.Service},
			ObjectSelector: hook.Objects, NamespaceSelector: hook.Namespaces,
		})
	}
	o.into.Webhooks = append(o.into.Webhooks, kube.Webhooks(&config, o.start.origin())...)
	return err
}

// envSource keeps the names of a Secret's or ConfigMap's entries, never their values.
func (o *kubeObject) envSource() {
	entries := o.object["data"].members()
	maps.Copy(entries, o.object["stringData"].members())
	maps.DeleteFunc(entries, func(_ string, v value) bool { return !v.present() || string(v.raw) == `""` })
	o.into.EnvSources = append(o.into.EnvSources, facts.EnvSource{
		Key: facts.Key{Namespace: o.meta.Namespace, Name: o.meta.Name}, Kind: o.kind,
		Keys: slices.Sorted(maps.Keys(entries)), KeysKnown: true, Origin: o.start.origin(),
	})
	// Flux takes a chart's values from these, and Spark its pod templates.
	if o.kind == facts.ConfigMapKind && !o.applied && bytes.Contains(o.object["data"].raw, []byte(facts.RoleAnnotation)) {
		o.into.Unread = append(o.into.Unread, facts.Unread{
			What: o.kind, Why: "its data has the role annotation, and is not read", NamesIdentity: true,
			Object: facts.Ref{Kind: o.kind, Name: o.meta.Name}, Namespace: o.meta.Namespace, Origin: o.start.origin(),
		})
	}
}

func (o *kubeObject) noContainers() error {
	return unusable(o.start, patch)
}

func (o *kubeObject) pod() error {
	var spec podSpec
	var state status[corev1.PodCondition]
	if err := cmp.Or(decode(o.object["spec"], "spec", &spec), decode(o.object["status"], "status", &state)); err != nil {
		return err
	}
	if len(spec.Containers) == 0 {
		return o.noContainers()
	}
	pod := &corev1.Pod{ObjectMeta: o.meta, Spec: spec.typed(), Status: corev1.PodStatus{Phase: state.Phase, Conditions: state.Conditions}}
	if !o.applied {
		o.addWorkload(kube.PodManifest(pod, o.start.origin()), o.object["metadata"])
	} else if converted, running := kube.Pod(pod, o.start.origin()); running {
		o.into.Pods = append(o.into.Pods, converted)
	}
	return nil
}

func (o *kubeObject) workload() error {
	var spec workloadSpec
	if err := decode(o.object["spec"], "spec", &spec); err != nil {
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
	workload, counts := kube.Workload(o.kind, &o.meta, &template, o.start.origin())
	workload.RolloutHold = spec.rolloutHold()
	if o.kind == facts.Job {
		var state status[batchv1.JobCondition]
		if err := decode(o.object["status"], "status", &state); err != nil {
			return err
		}
		workload.Finished = kube.Finished(state.Conditions)
	}
	if counts {
		var templateMeta value
		if len(workload.Template.Strays) > 0 {
			templateMeta = o.object["spec"].get(path...)
		}
		o.addWorkload(workload, templateMeta)
	}
	return nil
}

func (o *kubeObject) addWorkload(workload facts.Workload, templateMeta value) {
	workload.Proposed, workload.NameGenerated = !o.applied, o.meta.GenerateName == o.meta.Name
	workload.Origin = strayOrigin(o.object["metadata"], workload.Strays, strayOrigin(templateMeta, workload.Template.Strays, workload.Origin))
	o.into.Workloads = append(o.into.Workloads, workload)
}
