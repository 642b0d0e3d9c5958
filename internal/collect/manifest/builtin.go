package manifest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

func (o *kubeObject) read() error {
	origin := o.Start.Origin()
	switch o.kind.Name {
	case "Namespace":
		o.into.Namespaces = append(o.into.Namespaces, convert.Namespace(&o.meta, origin))
		o.addACKNamespace()
	case "Node":
		o.into.Nodes = append(o.into.Nodes, convert.Node(&o.meta, origin))
	case "MutatingWebhookConfiguration":
		return o.webhooks()
	case facts.ServiceAccountKind:
		account := convert.ServiceAccount(&o.meta, origin)
		attempts := append(slices.Clone(account.Strays), facts.Stray{On: "annotation", Key: facts.RoleAnnotation})
		account.Origin = strayOrigin(o.Members["metadata"], attempts, origin)
		account.Proposed = !o.applied
		if account.Proposed {
			account.RenderedFor = facts.ReleaseOf(o.meta.Labels)
		}
		o.into.ServiceAccounts = append(o.into.ServiceAccounts, account)
	case facts.SecretKind:
		o.envSource()
	case facts.ConfigMapKind:
		o.envSource()
		o.addACKRoleMap()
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
			Service  *admissionv1.ServiceReference `json:"service"`
			CABundle string                        `json:"caBundle"`
		} `json:"clientConfig"`
		Objects    *metav1.LabelSelector `json:"objectSelector"`
		Namespaces *metav1.LabelSelector `json:"namespaceSelector"`
	}
	err := document.Decode(o.Members["webhooks"], "webhooks", &hooks)
	for _, hook := range hooks {
		// A placeholder for an injector to fill holds no certificate.
		bundle, _ := base64.StdEncoding.DecodeString(hook.ClientConfig.CABundle)
		config.Webhooks = append(config.Webhooks, admissionv1.MutatingWebhook{
			Name: hook.Name, ClientConfig: admissionv1.WebhookClientConfig{Service: hook.ClientConfig.Service, CABundle: bundle},
			ObjectSelector: hook.Objects, NamespaceSelector: hook.Namespaces,
		})
	}
	o.into.Webhooks = append(o.into.Webhooks, convert.Webhooks(&config, o.Start.Origin())...)
	return err
}

// envSource keeps the names of a Secret's or ConfigMap's entries, never their values.
func (o *kubeObject) envSource() {
	entries := o.Members["data"].Members()
	maps.Copy(entries, o.Members["stringData"].Members())
	maps.DeleteFunc(entries, func(_ string, v document.Value) bool { return !v.Present() || string(v.Raw) == `""` })
	o.into.EnvSources = append(o.into.EnvSources, facts.EnvSource{
		Key: facts.Key{Namespace: o.meta.Namespace, Name: o.meta.Name}, Kind: o.kind.Name,
		Keys: slices.Sorted(maps.Keys(entries)), KeysKnown: true, Origin: o.Start.Origin(),
	})
	// Flux takes a chart's values from these, and Spark its pod templates.
	if o.kind.Name == facts.ConfigMapKind && !o.applied && bytes.Contains(o.Members["data"].Raw, []byte(facts.RoleAnnotation)) {
		o.into.Unread = append(o.into.Unread, facts.Unread{
			What: o.kind.Name, Why: "its data has the role annotation, and is not read", NamesIdentity: true,
			Object: facts.Ref{Kind: o.kind.Name, Name: o.meta.Name}, Namespace: o.meta.Namespace, Origin: o.Start.Origin(),
		})
	}
}

func (o *kubeObject) noContainers() error {
	return document.Unusable(o.Start, patch)
}

func (o *kubeObject) pod() error {
	var spec podSpec
	var state podStatus
	if err := cmp.Or(document.Decode(o.Members["spec"], "spec", &spec), document.Decode(o.Members["status"], "status", &state)); err != nil {
		return err
	}
	if len(spec.Containers) == 0 {
		return o.noContainers()
	}
	pod := &corev1.Pod{ObjectMeta: o.meta, Spec: spec.typed(), Status: state.typed()}
	o.into.Evidence = append(o.into.Evidence, convert.PodEvidence(pod, o.Start.Origin())...)
	if !o.applied {
		o.addWorkload(convert.PodManifest(pod, o.Start.Origin()), o.Members["metadata"])
	} else if converted, running := convert.Pod(pod, o.Start.Origin()); running {
		o.into.Pods = append(o.into.Pods, converted)
	} else if converted, finished := convert.FinishedPod(pod, o.Start.Origin()); finished {
		o.into.FinishedPods = append(o.into.FinishedPods, converted)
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
		spec = spec.JobTemplate.Spec
		path = append([]string{"jobTemplate", "spec"}, path...)
	}
	if len(spec.Template.Spec.Containers) == 0 {
		return o.noContainers()
	}
	template := corev1.PodTemplateSpec{ObjectMeta: spec.Template.Metadata.typed(), Spec: spec.Template.Spec.typed()}
	workload, counts := convert.Workload(o.kind.Name, &o.meta, &template, o.Start.Origin())
	workload.RolloutHold = spec.rolloutHold()
	if o.kind.Name == facts.Job {
		var state jobStatus
		if err := document.Decode(o.Members["status"], "status", &state); err != nil {
			return err
		}
		workload.Finished = convert.Finished(state.Conditions)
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
	workload.Proposed = !o.applied
	workload.NameGenerated = o.meta.GenerateName == o.meta.Name
	workload.Origin = strayOrigin(o.Members["metadata"], workload.Strays, strayOrigin(templateMeta, workload.Template.Strays, workload.Origin))
	o.into.Workloads = append(o.into.Workloads, workload)
}
