package manifest

import (
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/document"
)

// The types below have only the fields that are read, so that a placeholder in
// another, such as `replicas: ${COUNT}`, does not spoil a manifest.

type metadata struct {
	Name            string                  `json:"name"`
	GenerateName    string                  `json:"generateName"`
	Namespace       string                  `json:"namespace"`
	UID             string                  `json:"uid"`
	ResourceVersion string                  `json:"resourceVersion"`
	Created         metav1.Time             `json:"creationTimestamp"`
	Deleted         *metav1.Time            `json:"deletionTimestamp"`
	Labels          map[string]string       `json:"labels"`
	Annotations     map[string]string       `json:"annotations"`
	Owners          []metav1.OwnerReference `json:"ownerReferences"`
}

func (m *metadata) typed() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: cmp.Or(m.Name, m.GenerateName), GenerateName: m.GenerateName, Namespace: m.Namespace,
		CreationTimestamp: m.Created, DeletionTimestamp: m.Deleted,
		Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.Owners,
	}
}

type container struct {
	Name    string                 `json:"name"`
	Image   string                 `json:"image"`
	Command words                  `json:"command"`
	Args    words                  `json:"args"`
	Env     []corev1.EnvVar        `json:"env"`
	EnvFrom []corev1.EnvFromSource `json:"envFrom"`
	Mounts  []corev1.VolumeMount   `json:"volumeMounts"`
}

// words are a command or its arguments. They are read only for a controller's
// flags, so a number or a placeholder in them is no error.
type words []string

func (w *words) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return decoder.SkipValue()
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	*w = nil
	for decoder.PeekKind() != ']' {
		raw, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if word := (document.Value{Raw: raw}); word.Is('"') {
			*w = append(*w, word.Text())
		} else {
			*w = append(*w, string(raw))
		}
	}
	_, err := decoder.ReadToken()
	return err
}

type podSpec struct {
	ServiceAccountName string            `json:"serviceAccountName"`
	ServiceAccount     string            `json:"serviceAccount"`
	NodeName           string            `json:"nodeName"`
	NodeSelector       map[string]string `json:"nodeSelector"`
	HostNetwork        jsontext.Value    `json:"hostNetwork"`
	DNSPolicy          corev1.DNSPolicy  `json:"dnsPolicy"`
	OS                 *corev1.PodOS     `json:"os"`
	Affinity           struct {
		Node *corev1.NodeAffinity `json:"nodeAffinity"`
	} `json:"affinity"`
	InitContainers []container `json:"initContainers"`
	Containers     []container `json:"containers"`
	Volumes        []struct {
		Name      string         `json:"name"`
		EmptyDir  jsontext.Value `json:"emptyDir"`
		Projected *struct {
			Sources []struct {
				Token  *corev1.ServiceAccountTokenProjection `json:"serviceAccountToken"`
				Secret *struct{}                             `json:"secret"`
			} `json:"sources"`
		} `json:"projected"`
		CSI *struct {
			Driver     string         `json:"driver"`
			Attributes jsontext.Value `json:"volumeAttributes"`
		} `json:"csi"`
		Claim *struct {
			Name string `json:"claimName"`
		} `json:"persistentVolumeClaim"`
	} `json:"volumes"`
}

func (s *podSpec) typed() corev1.PodSpec {
	containers := func(all []container) (typed []corev1.Container) {
		for _, c := range all {
			typed = append(typed, corev1.Container{
				Name: c.Name, Image: c.Image, Command: c.Command, Args: c.Args, Env: c.Env, EnvFrom: c.EnvFrom, VolumeMounts: c.Mounts,
			})
		}
		return typed
	}
	spec := corev1.PodSpec{
		ServiceAccountName: s.ServiceAccountName, DeprecatedServiceAccount: s.ServiceAccount, NodeName: s.NodeName, NodeSelector: s.NodeSelector,
		HostNetwork: s.HostNetwork.Kind() == 't', DNSPolicy: s.DNSPolicy,
		OS: s.OS, Affinity: &corev1.Affinity{NodeAffinity: s.Affinity.Node},
		InitContainers: containers(s.InitContainers), Containers: containers(s.Containers),
	}
	for _, v := range s.Volumes {
		volume := corev1.Volume{Name: v.Name}
		if len(v.EmptyDir) > 0 {
			volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
		if v.CSI != nil {
			volume.CSI = &corev1.CSIVolumeSource{Driver: v.CSI.Driver, VolumeAttributes: map[string]string{}}
			for name, value := range (document.Value{Raw: v.CSI.Attributes}).Members() {
				volume.CSI.VolumeAttributes[name] = value.Text()
			}
		}
		if v.Claim != nil {
			volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: v.Claim.Name}
		}
		if v.Projected != nil {
			volume.Projected = &corev1.ProjectedVolumeSource{}
			for _, source := range v.Projected.Sources {
				projection := corev1.VolumeProjection{ServiceAccountToken: source.Token}
				if source.Secret != nil {
					projection.Secret = &corev1.SecretProjection{}
				}
				volume.Projected.Sources = append(volume.Projected.Sources, projection)
			}
		}
		spec.Volumes = append(spec.Volumes, volume)
	}
	return spec
}

type workloadSpec struct {
	Template struct {
		Metadata metadata `json:"metadata"`
		Spec     podSpec  `json:"spec"`
	} `json:"template"`
	JobTemplate *struct {
		Spec workloadSpec `json:"spec"`
	} `json:"jobTemplate"`
	Paused         jsontext.Value `json:"paused"`
	UpdateStrategy struct {
		Type          string `json:"type"`
		RollingUpdate struct {
			Partition jsontext.Value `json:"partition"`
		} `json:"rollingUpdate"`
	} `json:"updateStrategy"`
}

func (s *workloadSpec) rolloutHold() string {
	// A placeholder counts as none.
	partition, _ := strconv.ParseInt(string(s.UpdateStrategy.RollingUpdate.Partition), 10, 32)
	return convert.RolloutHold(s.Paused.Kind() == 't', s.UpdateStrategy.Type, int32(partition))
}

type jobStatus struct {
	Conditions []batchv1.JobCondition `json:"conditions"`
}

type podStatus struct {
	Phase          corev1.PodPhase       `json:"phase"`
	Reason         string                `json:"reason"`
	IP             string                `json:"podIP"`
	Conditions     []corev1.PodCondition `json:"conditions"`
	InitContainers []containerStatus     `json:"initContainerStatuses"`
	Containers     []containerStatus     `json:"containerStatuses"`
}

type containerStatus struct {
	Name     string                `json:"name"`
	ImageID  string                `json:"imageID"`
	Restarts int32                 `json:"restartCount"`
	State    corev1.ContainerState `json:"state"`
	Last     corev1.ContainerState `json:"lastState"`
}

func (s *podStatus) typed() corev1.PodStatus {
	statuses := func(all []containerStatus) (typed []corev1.ContainerStatus) {
		for _, c := range all {
			typed = append(typed, corev1.ContainerStatus{
				Name: c.Name, ImageID: c.ImageID, RestartCount: c.Restarts, State: c.State, LastTerminationState: c.Last,
			})
		}
		return typed
	}
	return corev1.PodStatus{
		Phase: s.Phase, Reason: s.Reason, PodIP: s.IP, Conditions: s.Conditions,
		InitContainerStatuses: statuses(s.InitContainers), ContainerStatuses: statuses(s.Containers),
	}
}
