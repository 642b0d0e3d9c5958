// Package convert turns built-in Kubernetes objects into facts, for live and file input alike.
package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

const (
	computeTypeLabel = "eks.amazonaws.com/compute-type"
	nodeGroupLabel   = "eks.amazonaws.com/nodegroup"
	// podENI is the annotation, and the resource, of a pod with security groups of its own.
	podENI = "vpc.amazonaws.com/pod-eni"
)

func keyOf(meta *metav1.ObjectMeta) facts.Key {
	return facts.Key{Namespace: meta.Namespace, Name: meta.Name}
}

// Namespace converts a Namespace.
func Namespace(meta *metav1.ObjectMeta, origin facts.Origin) facts.Namespace {
	return facts.Namespace{Name: meta.Name, Labels: meta.Labels, Origin: origin}
}

// ServiceAccount converts a ServiceAccount.
func ServiceAccount(meta *metav1.ObjectMeta, origin facts.Origin) facts.ServiceAccount {
	return facts.ServiceAccount{
		Key:         keyOf(meta),
		Annotations: webhookAnnotations(meta.Annotations),
		Strays: slices.DeleteFunc(strays(meta, ""), func(s facts.Stray) bool {
			return s.On == "annotation" && s.Key == facts.RoleAnnotation
		}),
		Origin: origin,
	}
}

// Node converts a Node.
func Node(meta *metav1.ObjectMeta, origin facts.Origin) facts.Node {
	return facts.Node{
		Name: meta.Name, Compute: cmp.Or(computeOf(meta.Labels), facts.ComputeEC2), NodeGroup: meta.Labels[nodeGroupLabel],
		Architecture: meta.Labels[corev1.LabelArchStable], Origin: origin,
	}
}

// computeOf reads a node's labels, or a nodeSelector for them.
func computeOf(labels map[string]string) facts.Compute {
	if selectsWindows(labels) {
		return facts.ComputeWindows
	}
	switch compute := facts.Compute(labels[computeTypeLabel]); compute {
	case facts.ComputeFargate, facts.ComputeAuto, facts.ComputeHybrid:
		return compute
	default:
		return ""
	}
}

func selectsWindows(labels map[string]string) bool {
	return labels[corev1.LabelOSStable] == "windows" || labels["beta.kubernetes.io/os"] == "windows"
}

// Webhooks returns the configuration's registrations of the pod identity webhook.
func Webhooks(config *admissionv1.MutatingWebhookConfiguration, origin facts.Origin) []facts.Webhook {
	var found []facts.Webhook
	for _, hook := range config.Webhooks {
		names := config.Name + " " + hook.Name
		if service := hook.ClientConfig.Service; service != nil {
			names += " " + service.Name
		}
		if !strings.Contains(names, "pod-identity-webhook") && !strings.HasSuffix(hook.Name, "iam-for-pods.amazonaws.com") &&
			hook.Name != "pod-identity.amazonaws.com" {
			continue
		}
		found = append(found, facts.Webhook{
			Name:              config.Name + "/" + hook.Name,
			ObjectSelector:    requirements(hook.ObjectSelector),
			NamespaceSelector: requirements(hook.NamespaceSelector),
			CA:                Fingerprints(hook.ClientConfig.CABundle),
			Origin:            origin,
		})
	}
	return found
}

func requirements(selector *metav1.LabelSelector) []facts.Requirement {
	if selector == nil {
		return nil
	}
	var terms []facts.Requirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, facts.Requirement{Key: key, Operator: "In", Values: []string{selector.MatchLabels[key]}})
	}
	for _, term := range selector.MatchExpressions {
		terms = append(terms, facts.Requirement{Key: term.Key, Operator: string(term.Operator), Values: term.Values})
	}
	return terms
}

func webhookAnnotations(all map[string]string) map[string]string {
	var kept map[string]string
	for key, value := range all {
		if facts.IsWebhookAnnotation(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = secret.Redact(value)
		}
	}
	return kept
}

// strays finds attempts at the role annotation. An empty one is a chart's
// unfilled default, not an attempt.
func strays(meta *metav1.ObjectMeta, place string) []facts.Stray {
	var found []facts.Stray
	search := func(entries map[string]string, on string) {
		for key, value := range entries {
			if value == "" || !facts.ResemblesRoleAnnotation(key) {
				continue
			}
			if !strings.HasPrefix(value, "arn:") {
				value = ""
			}
			found = append(found, facts.Stray{On: place + on, Key: key, Value: secret.Redact(value)})
		}
	}
	search(meta.Annotations, "annotation")
	search(meta.Labels, "label")
	slices.SortFunc(found, func(a, b facts.Stray) int { return cmp.Or(cmp.Compare(a.On, b.On), cmp.Compare(a.Key, b.Key)) })
	return found
}
