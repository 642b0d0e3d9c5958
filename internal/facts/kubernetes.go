package facts

import (
	"cmp"
	"strings"
	"time"
)

// Ref names a Kubernetes object within a namespace.
type Ref struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Group is the API group of a kind that Kubernetes does not have built in.
	Group string `json:"group,omitempty"`
}

func (r Ref) String() string { return r.Kind + "/" + r.Name }

// The Kubernetes kinds that the judge tells apart.
const (
	CronJob               = "CronJob"
	DaemonSet             = "DaemonSet"
	Deployment            = "Deployment"
	Job                   = "Job"
	PodKind               = "Pod"
	ReplicaSet            = "ReplicaSet"
	ReplicationController = "ReplicationController"
	StatefulSet           = "StatefulSet"
	ServiceAccountKind    = "ServiceAccount"
	SecretKind            = "Secret"
	ConfigMapKind         = "ConfigMap"
)

// Key is a namespaced name. An empty Namespace is one that a manifest left out.
type Key struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Subject is the sub claim of the tokens of the ServiceAccount k.
func (k Key) Subject() string { return SubjectPrefix + k.Namespace + ":" + k.Name }

// Namespace carries the labels that a webhook's selector may test.
type Namespace struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	Origin Origin            `json:"origin,omitzero"`
}

// ServiceAccount holds the annotations that the webhook reads.
type ServiceAccount struct {
	Key
	// Annotations keeps only the keys for which IsWebhookAnnotation holds.
	Annotations map[string]string `json:"annotations,omitempty"`
	Strays      []Stray           `json:"strays,omitempty"`
	// Proposed marks one that a manifest or a plan describes.
	Proposed bool `json:"proposed,omitzero"`
	// GeneratedBy is the resource whose operator would create it.
	GeneratedBy Ref `json:"generatedBy,omitzero"`
	// Chart is set for one that is only inferred from a Helm release's values.
	Chart Chart `json:"chart,omitzero"`
	// RenderedFor is the Helm release that a manifest's labels name.
	RenderedFor string `json:"-"`
	// Patch marks a change to the annotations of one that exists: it sets Annotations, and takes away Removes. Merging resolves it.
	Patch   bool     `json:"-"`
	Removes []string `json:"-"`
	// Origin's line is that of the role annotation, where there is one.
	Origin Origin `json:"origin,omitzero"`
	// Tentative marks one that eksctl makes only if it is missing.
	Tentative bool `json:"-"`
}

// Stray is a role annotation where the webhook does not look: on another
// object, among the labels, or under a misspelt key.
type Stray struct {
	// On is "annotation" or "label", after "template " in a pod template.
	On  string `json:"on"`
	Key string `json:"key"`
	// Value is kept only when it starts like an ARN.
	Value string `json:"value,omitempty"`
	// ValuesPath is where it belongs, if it is in a chart's values.
	ValuesPath string `json:"valuesPath,omitempty"`
}

// Workload is anything that would create pods, a Pod manifest included.
// ReplicaSets of a Deployment are left out.
type Workload struct {
	Key
	Kind string `json:"kind"`
	// Group is that of a kind which Kubernetes does not have built in.
	Group string `json:"group,omitempty"`
	// Part names one of a resource's several sorts of pod, such as a Spark job's "driver".
	Part string `json:"part,omitempty"`
	// TemplateFrom is the workload whose template it uses in place of its own.
	TemplateFrom Ref `json:"templateFrom,omitzero"`
	// Flaw says why its pods cannot be known: it is malformed, or leaves its ServiceAccount to something unseen.
	Flaw string `json:"flaw,omitempty"`
	// Owner is its controller, such as the CronJob of a Job.
	Owner Ref `json:"owner,omitzero"`
	// Finished marks a Job that has completed or failed.
	Finished bool `json:"finished,omitzero"`
	// RolloutHold says why `kubectl rollout restart` would not replace all of its pods.
	RolloutHold string `json:"rolloutHold,omitempty"`
	// NameGenerated marks a manifest that has only a generateName.
	NameGenerated bool `json:"-"`
	// Proposed marks a manifest that has not been applied.
	Proposed bool    `json:"proposed,omitzero"`
	Strays   []Stray `json:"strays,omitempty"`
	Template PodSpec `json:"template"`
	Origin   Origin  `json:"origin,omitzero"`
}

// Ref names the workload within its namespace.
func (w *Workload) Ref() Ref { return Ref{Kind: w.Kind, Name: w.Name, Group: w.Group} }

// Pod is a pod as it was admitted.
type Pod struct {
	Key
	// Owner is its controller; for a Deployment's pod, the Deployment.
	Owner Ref `json:"owner,omitzero"`
	// ReplicaSet is the controller from whose name a Deployment was inferred.
	ReplicaSet string    `json:"replicaSet,omitempty"`
	Created    time.Time `json:"created,omitzero"`
	// Ready is nil when the pod's status was not seen.
	Ready *bool `json:"ready,omitempty"`
	// IP is the pod's address, by which the agent's log names it.
	IP string `json:"ip,omitempty"`
	// Failing is Kubernetes's word for why it is crashing, stuck or failed, such as "CrashLoopBackOff".
	Failing string `json:"failing,omitempty"`
	// Terminating pods are on their way out and are not judged.
	Terminating bool    `json:"terminating,omitzero"`
	Spec        PodSpec `json:"spec"`
	Origin      Origin  `json:"origin,omitzero"`
}

// PodSpec is the part of a pod or a pod template that decides its identity.
type PodSpec struct {
	ServiceAccount string            `json:"serviceAccount"`
	Labels         map[string]string `json:"labels,omitempty"`
	// Annotations keeps only the keys for which IsWebhookAnnotation holds.
	Annotations map[string]string `json:"annotations,omitempty"`
	Strays      []Stray           `json:"strays,omitempty"`
	Node        string            `json:"node,omitempty"`
	// WindowsSelector is a nodeSelector for Windows, which the webhook reads.
	WindowsSelector bool `json:"windowsSelector,omitzero"`
	// Compute is what the pod itself says of where it runs, if anything.
	Compute Compute `json:"compute,omitempty"`
	// AvoidsFargate is set where no Fargate profile takes the pod: it belongs to a
	// DaemonSet, or is annotated for EC2.
	AvoidsFargate bool `json:"avoidsFargate,omitzero"`
	// SecurityGroups marks a pod with a network interface of its own.
	SecurityGroups bool `json:"securityGroups,omitzero"`
	HostNetwork    bool `json:"hostNetwork,omitzero"`
	// OwnDNS marks a pod that does not ask the cluster's DNS, by its dnsPolicy.
	OwnDNS bool `json:"ownDNS,omitzero"`
	// Network is set for a system pod of the cluster's network.
	Network NetworkPart `json:"network,omitempty"`
	// Controller is set for the pod of a controller that irsactl knows.
	Controller *ControllerSettings `json:"controller,omitempty"`
	Containers []Container         `json:"containers"`
	Volumes    []Volume            `json:"volumes,omitempty"`
}

// Compute is a sort of node.
type Compute string

// The sorts of node that Pod Identity treats differently.
const (
	ComputeEC2     Compute = "ec2"
	ComputeAuto    Compute = "auto"
	ComputeHybrid  Compute = "hybrid"
	ComputeFargate Compute = "fargate"
	ComputeWindows Compute = "windows"
)

// Container is an init, sidecar or ordinary container.
type Container struct {
	Name  string `json:"name"`
	Image string `json:"image,omitempty"`
	Init  bool   `json:"init,omitzero"`
	// Digest is that of the image which runs, from the pod's status.
	Digest string `json:"digest,omitempty"`
	// Restarted marks one that has a previous log.
	Restarted bool `json:"restarted,omitzero"`
	// Env keeps, in order, only the variables that RetentionOf lists.
	Env     []EnvVar  `json:"env,omitempty"`
	EnvFrom []EnvFrom `json:"envFrom,omitempty"`
	Mounts  []Mount   `json:"mounts,omitempty"`
}

// EnvVar is a variable that bears on credentials.
type EnvVar struct {
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
	// Hidden marks a value that is secret, or that comes from somewhere else.
	Hidden bool `json:"hidden,omitzero"`
	// From is the Secret or ConfigMap that holds the value, under FromKey.
	From     Ref    `json:"from,omitzero"`
	FromKey  string `json:"fromKey,omitempty"`
	Optional bool   `json:"optional,omitzero"`
}

// EnvFrom is a Secret or ConfigMap whose every key becomes a variable.
type EnvFrom struct {
	Ref
	Prefix string `json:"prefix,omitempty"`
}

// EnvSource is a Secret or ConfigMap that exists. It never holds a value.
type EnvSource struct {
	Key
	Kind string `json:"kind"`
	// Keys are the names of the entries that are not empty, if KeysKnown.
	Keys      []string `json:"keys,omitempty"`
	KeysKnown bool     `json:"keysKnown,omitzero"`
	Origin    Origin   `json:"origin,omitzero"`
}

// Mount places a volume in a container.
type Mount struct {
	Volume  string `json:"volume"`
	Path    string `json:"path"`
	SubPath string `json:"subPath,omitempty"`
}

// Volume is a pod's volume with the ServiceAccount tokens projected into it.
type Volume struct {
	Name   string       `json:"name"`
	Tokens []Projection `json:"tokens,omitempty"`
	// Opaque marks a volume that may hold files that the pod spec does not list.
	Opaque bool `json:"opaque,omitzero"`
	// Writable marks an emptyDir, which a container of the pod could fill.
	Writable bool `json:"writable,omitzero"`
	// CSIDriver serves an inline volume, and Claim names a persistent one.
	CSIDriver string `json:"csiDriver,omitempty"`
	Claim     string `json:"claim,omitempty"`
	// SecretProviderClass is that of a Secrets Store CSI volume.
	SecretProviderClass string `json:"secretProviderClass,omitempty"`
}

// Projection is a projected token. An empty Audience is the API server's own.
type Projection struct {
	Path     string `json:"path"`
	Audience string `json:"audience,omitempty"`
	Seconds  int64  `json:"seconds,omitzero"`
}

// Node is a node and its sort.
type Node struct {
	Name    string  `json:"name"`
	Compute Compute `json:"compute"`
	// Architecture is that of the images which it runs, such as "arm64".
	Architecture string `json:"architecture,omitempty"`
	// NodeGroup is the EKS managed node group, through which `probe` finds the node's role.
	NodeGroup string `json:"nodeGroup,omitempty"`
	Origin    Origin `json:"origin,omitzero"`
}

// Webhook is a registration of the pod identity webhook. Other webhooks are
// left out.
type Webhook struct {
	Name              string        `json:"name"`
	ObjectSelector    []Requirement `json:"objectSelector,omitempty"`
	NamespaceSelector []Requirement `json:"namespaceSelector,omitempty"`
	// CA is the SHA-256 fingerprint of each certificate in its caBundle.
	CA     []string `json:"ca,omitempty"`
	Origin Origin   `json:"origin,omitzero"`
}

// Requirement is one term of a label selector: In, NotIn, Exists or DoesNotExist.
type Requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values,omitempty"`
}

// ParseSubject returns the ServiceAccount that a sub claim or a user name names.
func ParseSubject(subject string) (Key, bool) {
	rest, prefixed := strings.CutPrefix(subject, SubjectPrefix)
	if namespace, name, _ := strings.Cut(rest, ":"); prefixed && namespace != "" && name != "" {
		return Key{namespace, name}, true
	}
	return Key{}, false
}

// CompareKeys orders by namespace, and then by name.
func CompareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
