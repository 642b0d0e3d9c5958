package custom

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func labelsAndAnnotations(metadata value) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Labels:      decode[map[string]string](metadata.key("labels")),
		Annotations: decode[map[string]string](metadata.key("annotations")),
	}
}

// layTemplate lays a pod template over another. It reads only the fields that
// become facts, so that a placeholder in another does not spoil a manifest.
func layTemplate(onto *corev1.PodTemplateSpec, template value, unnamedContainer string) {
	meta, spec, pod := labelsAndAnnotations(template.key("metadata")), template.key("spec"), &onto.Spec
	onto.Labels = merged(onto.Labels, meta.Labels)
	onto.Annotations = merged(onto.Annotations, meta.Annotations)
	pod.ServiceAccountName = cmp.Or(spec.key("serviceAccountName").text(), spec.key("serviceAccount").text(), pod.ServiceAccountName)
	pod.NodeName = cmp.Or(spec.key("nodeName").text(), pod.NodeName)
	pod.HostNetwork = pod.HostNetwork || spec.key("hostNetwork").isTrue()
	pod.DNSPolicy = cmp.Or(corev1.DNSPolicy(spec.key("dnsPolicy").text()), pod.DNSPolicy)
	pod.NodeSelector = merged(pod.NodeSelector, decode[map[string]string](spec.key("nodeSelector")))
	pod.OS = cmp.Or(decode[*corev1.PodOS](spec.key("os")), pod.OS)
	if affinity := decode[*corev1.NodeAffinity](spec.get("affinity.nodeAffinity")); affinity != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: affinity}
	}
	pod.InitContainers = layContainers(pod.InitContainers, spec.key("initContainers"), unnamedContainer)
	pod.Containers = layContainers(pod.Containers, spec.key("containers"), unnamedContainer)
	for _, written := range boundedItems(spec.key("volumes")) {
		pod.Volumes = append(pod.Volumes, volume(written))
	}
}

func boundedItems(list value) []value {
	if len(list.children('[', "a list")) > mostParts {
		list.mustBe("shorter")
		return nil
	}
	return list.items()
}

func merged(under, over map[string]string) map[string]string {
	if len(under) == 0 {
		return over
	}
	maps.Copy(under, over)
	return under
}

func layContainers(containers []corev1.Container, list value, unnamed string) []corev1.Container {
	earlier := len(containers)
	for _, written := range boundedItems(list) {
		name := cmp.Or(written.key("name").text(), unnamed)
		at := slices.IndexFunc(containers[:earlier], func(c corev1.Container) bool { return c.Name == name })
		if at < 0 {
			at = len(containers)
			containers = append(containers, corev1.Container{Name: name})
		}
		c := &containers[at]
		c.Image = cmp.Or(written.key("image").verbatim(), c.Image)
		c.Command = append(c.Command, words(written.key("command"))...)
		c.Args = append(c.Args, words(written.key("args"))...)
		c.Env = append(c.Env, decode[[]corev1.EnvVar](written.key("env"))...)
		c.EnvFrom = append(c.EnvFrom, decode[[]corev1.EnvFromSource](written.key("envFrom"))...)
		c.VolumeMounts = append(c.VolumeMounts, decode[[]corev1.VolumeMount](written.key("volumeMounts"))...)
	}
	return containers
}

// words are a command's strings. Few are ever used, so another type is no flaw.
func words(list value) []string {
	if list.raw.Kind() != '[' {
		return nil
	}
	var found []string
	for _, item := range list.items() {
		if item.raw.Kind() == '"' {
			found = append(found, item.verbatim())
		}
	}
	return found
}

func volume(written value) corev1.Volume {
	typed := corev1.Volume{Name: written.key("name").text()}
	if written.key("emptyDir").present() {
		typed.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	if csi := written.key("csi"); csi.present() {
		attributes := map[string]string{"secretProviderClass": csi.get("volumeAttributes.secretProviderClass").text()}
		typed.CSI = &corev1.CSIVolumeSource{Driver: csi.key("driver").text(), VolumeAttributes: attributes}
	}
	if claim := written.key("persistentVolumeClaim"); claim.present() {
		typed.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.key("claimName").text()}
	}
	if projected := written.key("projected"); projected.present() {
		typed.Projected = &corev1.ProjectedVolumeSource{}
		for _, source := range boundedItems(projected.key("sources")) {
			var projection corev1.VolumeProjection
			projection.ServiceAccountToken = decode[*corev1.ServiceAccountTokenProjection](source.key("serviceAccountToken"))
			if source.key("secret").present() {
				projection.Secret = &corev1.SecretProjection{}
			}
			typed.Projected.Sources = append(typed.Projected.Sources, projection)
		}
	}
	return typed
}
