package convert

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// Pod converts an admitted pod. It returns false for one that has finished.
func Pod(pod *corev1.Pod, origin facts.Origin) (facts.Pod, bool) {
	if hasFinished(pod) {
		return facts.Pod{}, false
	}
	return admittedPod(pod, origin), true
}

// FinishedPod converts a pod that has failed or succeeded. It returns false for any other.
func FinishedPod(pod *corev1.Pod, origin facts.Origin) (facts.Pod, bool) {
	if !hasFinished(pod) {
		return facts.Pod{}, false
	}
	return admittedPod(pod, origin), true
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func admittedPod(pod *corev1.Pod, origin facts.Origin) facts.Pod {
	owner := ownerOf(&pod.ObjectMeta)
	converted := facts.Pod{
		Key:         keyOf(&pod.ObjectMeta),
		Owner:       owner,
		Created:     pod.CreationTimestamp.UTC(),
		Terminating: pod.DeletionTimestamp != nil,
		Spec:        podSpec(owner.Kind, pod.Namespace, &pod.ObjectMeta, &pod.Spec, ""),
		Origin:      origin,
	}
	// A Deployment names its ReplicaSets after itself and the template's hash,
	// which saves reading every old revision.
	if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" && owner.Kind == facts.ReplicaSet && owner.Group == "" {
		if name, ok := strings.CutSuffix(converted.Owner.Name, "-"+hash); ok {
			converted.Owner = facts.Ref{Kind: facts.Deployment, Name: name}
			converted.ReplicaSet = owner.Name
		}
	}
	if pod.Status.Phase == corev1.PodPending {
		converted.Ready = new(false)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			converted.Ready = new(condition.Status == corev1.ConditionTrue)
		}
	}
	addStatus(pod, &converted, time.Now())
	return converted
}

// Workload converts anything that has a pod template. It returns false for a
// ReplicaSet whose Deployment speaks for it.
func Workload(kind string, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec, origin facts.Origin) (facts.Workload, bool) {
	owner := ownerOf(meta)
	if template == nil || kind == facts.ReplicaSet && owner.Kind == facts.Deployment && owner.Group == "" {
		return facts.Workload{}, false
	}
	return facts.Workload{
		Key:      keyOf(meta),
		Kind:     kind,
		Owner:    owner,
		Strays:   strays(meta, ""),
		Template: podSpec(kind, meta.Namespace, &template.ObjectMeta, &template.Spec, "template "),
		Origin:   origin,
	}, true
}

// PodManifest converts a Pod that has not been through admission yet.
func PodManifest(pod *corev1.Pod, origin facts.Origin) facts.Workload {
	template := podSpec(facts.PodKind, pod.Namespace, &pod.ObjectMeta, &pod.Spec, "")
	return facts.Workload{Key: keyOf(&pod.ObjectMeta), Kind: facts.PodKind, Template: template, Origin: origin}
}

// Finished reports whether a Job has completed or failed.
func Finished(conditions []batchv1.JobCondition) bool {
	return slices.ContainsFunc(conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

// RolloutHold says why a restart would not replace all of a workload's pods, or is "".
func RolloutHold(paused bool, updateStrategy string, partition int32) string {
	switch {
	case paused:
		return "it is paused"
	case updateStrategy == string(appsv1.OnDeleteStatefulSetStrategyType):
		return "its update strategy is OnDelete"
	case partition > 0:
		return "its rolling update has a partition"
	}
	return ""
}

func ownerOf(meta *metav1.ObjectMeta) facts.Ref {
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil {
		return RefOf(owner.APIVersion, owner.Kind, owner.Name)
	}
	return facts.Ref{}
}

// RefOf names an object. Only a custom group has a dot in it and a workload's kind.
func RefOf(apiVersion, kind, name string) facts.Ref {
	ref := facts.Ref{Kind: kind, Name: name}
	if group, _, grouped := strings.Cut(apiVersion, "/"); grouped && strings.Contains(group, ".") {
		ref.Group = group
	}
	return ref
}

func podSpec(ownerKind, namespace string, meta *metav1.ObjectMeta, spec *corev1.PodSpec, place string) facts.PodSpec {
	converted := facts.PodSpec{
		ServiceAccount:  cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default"),
		Labels:          meta.Labels,
		Annotations:     webhookAnnotations(meta.Annotations),
		Strays:          strays(meta, place),
		Node:            spec.NodeName,
		WindowsSelector: selectsWindows(spec.NodeSelector),
		Compute:         requiredCompute(spec),
		AvoidsFargate:   ownerKind == facts.DaemonSet || meta.Annotations[computeTypeLabel] == string(facts.ComputeEC2),
		HostNetwork:     spec.HostNetwork,
		OwnDNS:          hasOwnDNS(spec),
		Network:         networkPart(namespace, meta.Labels, spec.Containers),
		Controller:      controllerSettings(namespace, meta.Labels, spec.Containers),
		Containers:      make([]facts.Container, 0, len(spec.InitContainers)+len(spec.Containers)),
	}
	if meta.Annotations["CapacityProvisioned"] != "" || meta.Labels["eks.amazonaws.com/fargate-profile"] != "" ||
		strings.HasPrefix(spec.NodeName, "fargate-ip-") {
		converted.Compute = facts.ComputeFargate
	}
	converted.SecurityGroups = meta.Annotations[podENI] != "" || slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		_, limited := c.Resources.Limits[podENI]
		return limited
	})
	for i := range spec.InitContainers {
		converted.Containers = append(converted.Containers, container(&spec.InitContainers[i], true))
	}
	for i := range spec.Containers {
		converted.Containers = append(converted.Containers, container(&spec.Containers[i], false))
	}
	for i := range spec.Volumes {
		converted.Volumes = append(converted.Volumes, volume(&spec.Volumes[i]))
	}
	return converted
}

// requiredCompute is the only sort of node that the spec can run on, if there is one.
func requiredCompute(spec *corev1.PodSpec) facts.Compute {
	if spec.OS != nil && spec.OS.Name == corev1.Windows {
		return facts.ComputeWindows
	}
	selected, affinity := computeOf(spec.NodeSelector), spec.Affinity
	if selected != "" || affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return selected
	}
	// A node need match only one term, so all must agree.
	for i, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		pinned := map[string]string{}
		for _, need := range term.MatchExpressions {
			if need.Operator == corev1.NodeSelectorOpIn && len(need.Values) == 1 {
				pinned[need.Key] = need.Values[0]
			}
		}
		if i > 0 && computeOf(pinned) != selected {
			return ""
		}
		selected = computeOf(pinned)
	}
	return selected
}

func container(c *corev1.Container, init bool) facts.Container {
	converted := facts.Container{Name: c.Name, Image: c.Image, Init: init}
	for i := range c.Env {
		if retention := facts.RetentionOf(c.Env[i].Name); retention != facts.KeepNothing {
			converted.Env = append(converted.Env, envVar(&c.Env[i], retention))
		}
	}
	for _, from := range c.EnvFrom {
		switch {
		case from.SecretRef != nil:
			converted.EnvFrom = append(converted.EnvFrom, facts.EnvFrom{Ref: facts.Ref{Kind: facts.SecretKind, Name: from.SecretRef.Name}, Prefix: from.Prefix})
		case from.ConfigMapRef != nil:
			converted.EnvFrom = append(converted.EnvFrom, facts.EnvFrom{Ref: facts.Ref{Kind: facts.ConfigMapKind, Name: from.ConfigMapRef.Name}, Prefix: from.Prefix})
		}
	}
	for _, mount := range c.VolumeMounts {
		converted.Mounts = append(converted.Mounts, facts.Mount{Volume: mount.Name, Path: mount.MountPath, SubPath: cmp.Or(mount.SubPath, mount.SubPathExpr)})
	}
	return converted
}

func envVar(v *corev1.EnvVar, retention facts.Retention) facts.EnvVar {
	converted := facts.EnvVar{Name: v.Name}
	switch from := v.ValueFrom; {
	case from != nil:
		converted.Hidden = true
		if ref := from.SecretKeyRef; ref != nil {
			converted.From, converted.FromKey = facts.Ref{Kind: facts.SecretKind, Name: ref.Name}, ref.Key
			converted.Optional = ref.Optional != nil && *ref.Optional
		}
		if ref := from.ConfigMapKeyRef; ref != nil {
			converted.From, converted.FromKey = facts.Ref{Kind: facts.ConfigMapKind, Name: ref.Name}, ref.Key
			converted.Optional = ref.Optional != nil && *ref.Optional
		}
	// The kubelet expands $(NAME) from variables that are not kept.
	case retention == facts.KeepName || strings.Contains(v.Value, "$("):
		converted.Hidden = v.Value != ""
	case v.Name == facts.EnvEndpoint, v.Name == facts.EnvSTSEndpoint:
		return endpoint(v)
	case v.Name == facts.EnvContainerURI && !isPlainURL(v.Value):
		converted.Hidden = true
	default:
		converted.Value = secret.Redact(v.Value)
	}
	return converted
}

// isPlainURL reports whether a URL has no place in which to hold a secret.
func isPlainURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.User == nil && parsed.RawQuery == ""
}

func volume(v *corev1.Volume) facts.Volume {
	converted := facts.Volume{Name: v.Name, Opaque: v.Projected == nil, Writable: v.EmptyDir != nil}
	if v.CSI != nil {
		converted.CSIDriver = v.CSI.Driver
		if v.CSI.Driver == facts.SecretsStoreDriver {
			converted.SecretProviderClass = v.CSI.VolumeAttributes["secretProviderClass"]
		}
	}
	if v.PersistentVolumeClaim != nil {
		converted.Claim = v.PersistentVolumeClaim.ClaimName
	}
	if v.Projected == nil {
		return converted
	}
	for _, source := range v.Projected.Sources {
		if token := source.ServiceAccountToken; token != nil {
			projection := facts.Projection{Path: token.Path, Audience: secret.Redact(token.Audience)}
			if token.ExpirationSeconds != nil {
				projection.Seconds = *token.ExpirationSeconds
			}
			converted.Tokens = append(converted.Tokens, projection)
		}
		converted.Opaque = converted.Opaque || source.Secret != nil
	}
	return converted
}
