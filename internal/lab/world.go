// Package lab supports tests and benchmarks: a real API server, moto, a stand-in
// for AWS, and setups that can be given to them or written out as files.
package lab

import (
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/irsactl/irsactl/internal/facts"
)

// The cluster and accounts that setups have unless they say otherwise.
const (
	AccountID      = "111122223333"
	OtherAccountID = "444455556666"
	Region         = "eu-west-1"
	IssuerHost     = "oidc.eks.eu-west-1.amazonaws.com/id/6754AF9632A2745E85C293E5AAC08633"
	OldIssuerHost  = "oidc.eks.eu-west-1.amazonaws.com/id/CBA06B5736FAF67E54B07B561EAE9439"
	RoleAnnotation = "eks.amazonaws.com/role-arn"
)

// World is a cluster with its AWS side.
type World struct {
	Cluster *Cluster
	Objects []client.Object
	// Accounts are keyed by id.
	Accounts map[string]*Account
	// ManagedPolicies are the default versions' documents by ARN, those of AWS and of every account.
	ManagedPolicies map[string]string
	// Logs are keyed by pod. Kube.LoadWorld serves them.
	Logs map[facts.Key]Log
}

// Cluster is an EKS cluster. With no Name, it is a cluster outside EKS.
type Cluster struct {
	Name, Partition, Region, Account, Issuer string
	// CA is certificateAuthority.data: PEM, in base64.
	CA                 string
	AutoMode, AuditLog bool
	Associations       []*Association
	Addons             []Addon
	// FargateNamespaces each have a Fargate profile.
	FargateNamespaces []string
}

// ARN returns the ARN of the cluster, or of a kind of thing in it.
func (c *Cluster) ARN(kind string, name ...string) string {
	return fmt.Sprintf("arn:%s:eks:%s:%s:%s", c.Partition, c.Region, c.Account, strings.Join(append([]string{kind, c.Name}, name...), "/"))
}

// Association is a Pod Identity association, as the EKS API has it.
type Association struct {
	ClusterName        string `json:"clusterName"`
	Namespace          string `json:"namespace"`
	ServiceAccount     string `json:"serviceAccount"`
	ID                 string `json:"associationId"`
	ARN                string `json:"associationArn"`
	RoleARN            string `json:"roleArn,omitempty"`
	TargetRoleARN      string `json:"targetRoleArn,omitempty"`
	DisableSessionTags bool   `json:"disableSessionTags,omitempty"`
	Policy             string `json:"policy,omitempty"`
	OwnerARN           string `json:"ownerArn,omitempty"`
}

// Addon is an EKS add-on.
type Addon struct {
	Name         string   `json:"addonName"`
	Status       string   `json:"status"`
	RoleARN      string   `json:"serviceAccountRoleArn,omitempty"`
	Version      string   `json:"addonVersion,omitempty"`
	Associations []string `json:"podIdentityAssociations,omitempty"`
	// Takes are the service accounts for which this version takes an association.
	Takes []string `json:"-"`
}

// Account is what IAM holds.
type Account struct {
	Roles     []*Role
	Providers []*Provider
	// TrustQuota and ProviderQuota are the defaults when zero.
	TrustQuota, ProviderQuota int
	// Allowed lists "ROLE_ARN ACTION" pairs that an inline policy allows on every resource.
	Allowed []string
	// DeniedByOrganization makes the simulator refuse everything, as a service control policy would.
	DeniedByOrganization bool
}

// Role is an IAM role.
type Role struct {
	ARN, Trust string
	Tags       map[string]string
	// Inline has documents by name. Attached and Boundary are keys of the world's ManagedPolicies.
	Inline   map[string]string
	Attached []string
	Boundary string
	LastUsed time.Time
}

// Name is the last part of the ARN.
func (r *Role) Name() string { return r.ARN[strings.LastIndex(r.ARN, "/")+1:] }

// Provider is an OIDC provider.
type Provider struct {
	URL       string
	ClientIDs []string
}

// RoleARN is the ARN of a role in the cluster's account.
func RoleARN(name string) string { return "arn:aws:iam::" + AccountID + ":role/" + name }

// Policy wraps statements in a policy.
func Policy(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

// Web is an IRSA statement with the given conditions, in which ISS stands for the issuer.
func Web(conditions string) string { return WebFor("aws", AccountID, IssuerHost, conditions) }

// WebFor is Web for any account and issuer.
func WebFor(partition, account, issuer, conditions string) string {
	return fmt.Sprintf(`{"Effect":"Allow","Principal":{"Federated":"arn:%s:iam::%s:oidc-provider/%s"},"Action":"sts:AssumeRoleWithWebIdentity","Condition":{%s}}`,
		partition, account, issuer, strings.ReplaceAll(conditions, "ISS", issuer))
}

// Subject is the usual pair of conditions for "namespace:name".
func Subject(who string) string {
	return `"StringEquals":{"ISS:sub":"system:serviceaccount:` + who + `","ISS:aud":"sts.amazonaws.com"}`
}

// Pods is a Pod Identity statement with the given conditions.
func Pods(conditions string) string {
	return `{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"],"Condition":{` + conditions + `}}`
}

// NewWorld returns a cluster with the webhook, a node with the agent, and a provider.
func NewWorld() *World {
	w := &World{
		Cluster:         &Cluster{Name: "prod", Partition: "aws", Region: Region, Account: AccountID, Issuer: "https://" + IssuerHost},
		ManagedPolicies: map[string]string{},
		Accounts:        map[string]*Account{AccountID: {Providers: []*Provider{{IssuerHost, []string{"sts.amazonaws.com"}}}}},
	}
	w.Add(&admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "pod-identity-webhook"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "iam-for-pods.amazonaws.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:23443/mutate")},
			ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "eks.amazonaws.com/skip-pod-identity-webhook", Operator: metav1.LabelSelectorOpDoesNotExist},
			}},
		}},
	})
	w.AddNode("node-a", nil)
	w.AddAgent("node-a", true)
	return w
}

// Home is the cluster's account.
func (w *World) Home() *Account { return w.Accounts[w.Cluster.Account] }

// Add adds Kubernetes objects.
func (w *World) Add(objects ...client.Object) { w.Objects = append(w.Objects, objects...) }

// Remove drops the objects of a Go type whose names have a prefix.
func Remove[T client.Object](w *World, prefix string) {
	w.Objects = slices.DeleteFunc(w.Objects, func(o client.Object) bool {
		_, is := o.(T)
		return is && strings.HasPrefix(o.GetName(), prefix)
	})
}

// AddNode adds a node.
func (w *World) AddNode(name string, labels map[string]string) {
	w.Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

func status(ready bool) corev1.PodStatus {
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	return corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{condition}}
}

// AddAgent adds the Pod Identity agent's pod to a node.
func (w *World) AddAgent(node string, ready bool) {
	w.Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "eks-pod-identity-agent-" + node, Namespace: "kube-system", Labels: map[string]string{"app.kubernetes.io/name": "eks-pod-identity-agent"}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "agent", Image: "eks/eks-pod-identity-agent:v0.1.34"}}},
		Status:     status(ready),
	})
}

// AddRole adds a role to the account that its ARN names.
func (w *World) AddRole(arn string, statements ...string) *Role {
	id := strings.Split(arn, ":")[4]
	if w.Accounts[id] == nil {
		w.Accounts[id] = &Account{}
	}
	role := &Role{ARN: arn, Trust: Policy(statements...)}
	w.Accounts[id].Roles = append(w.Accounts[id].Roles, role)
	return role
}

// Associate adds an association.
func (c *Cluster) Associate(namespace, name, roleARN string) *Association {
	id := fmt.Sprintf("a-%017d", len(c.Associations))
	association := &Association{ClusterName: c.Name, Namespace: namespace, ServiceAccount: name, RoleARN: roleARN, ID: id, ARN: c.ARN("podidentityassociation", id)}
	c.Associations = append(c.Associations, association)
	return association
}

// App is a Deployment with a ServiceAccount of the same name.
type App struct {
	Account    *corev1.ServiceAccount
	Deployment *appsv1.Deployment
	world      *World
	pods       int
}

// AddApp adds a ServiceAccount, annotated if roleARN is given, and its Deployment.
func (w *World) AddApp(namespace, name, roleARN string) *App {
	meta, labels := metav1.ObjectMeta{Namespace: namespace, Name: name}, map[string]string{"app": name}
	app := &App{world: w, Account: &corev1.ServiceAccount{ObjectMeta: meta}, Deployment: &appsv1.Deployment{
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{ServiceAccountName: name, Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
		}},
	}}
	if roleARN != "" {
		app.Account.Annotations = map[string]string{RoleAnnotation: roleARN}
	}
	w.Add(app.Account, app.Deployment)
	return app
}

// Template is the Deployment's pod spec.
func (a *App) Template() *corev1.PodSpec { return &a.Deployment.Spec.Template.Spec }

// Setenv adds a variable to the template's first container.
func (a *App) Setenv(name, value string) {
	a.Template().Containers[0].Env = append(a.Template().Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
}

// Run adds a pod on a node, injected for the binding as it is now.
func (a *App) Run(node string) *corev1.Pod {
	a.pods++
	pod := NewPod(a.Deployment, a.Account, a.world.Cluster, node, a.pods)
	a.world.Add(pod)
	return pod
}

// TemplateHash is in the name of every ReplicaSet.
const TemplateHash = "6d5f7c9b8"

// NewPod does for a Deployment what its controller and the webhook would. It
// shares no code with the product's own model of the webhook.
func NewPod(d *appsv1.Deployment, account *corev1.ServiceAccount, cluster *Cluster, node string, number int) *corev1.Pod {
	template := d.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: status(true)}
	pod.Namespace, pod.Name, pod.Spec.NodeName = d.Namespace, fmt.Sprintf("%s-%s-%05d", d.Name, TemplateHash, number), node
	pod.Labels["pod-template-hash"] = TemplateHash
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: d.Name + "-" + TemplateHash, UID: "1", Controller: new(true)}}

	volume, folder, file, audience := "aws-iam-token", "/var/run/secrets/eks.amazonaws.com/serviceaccount", "token", "sts.amazonaws.com"
	if custom := account.Annotations["eks.amazonaws.com/audience"]; custom != "" {
		audience = custom
	}
	pair := []corev1.EnvVar{{Name: "AWS_ROLE_ARN", Value: account.Annotations[RoleAnnotation]}, {Name: "AWS_WEB_IDENTITY_TOKEN_FILE"}}
	if slices.ContainsFunc(cluster.Associations, func(a *Association) bool { return a.Namespace == d.Namespace && a.ServiceAccount == account.Name }) {
		volume, folder, file, audience = "eks-pod-identity-token", "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount", "eks-pod-identity-token", "pods.eks.amazonaws.com"
		pair = []corev1.EnvVar{{Name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", Value: "http://169.254.170.23/v1/credentials"}, {Name: "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"}}
	}
	if _, skipped := pod.Labels["eks.amazonaws.com/skip-pod-identity-webhook"]; skipped || pair[0].Value == "" {
		return pod
	}
	pair[1].Value = folder + "/" + file
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		if slices.Contains(strings.Split(pod.Annotations["eks.amazonaws.com/skip-containers"], ","), c.Name) {
			continue
		}
		set := slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == pair[0].Name || v.Name == pair[1].Name })
		if c.Env = append(c.Env, corev1.EnvVar{Name: "AWS_REGION", Value: cluster.Region}); !set {
			c.Env = append(c.Env, pair...)
		}
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: folder})
	}
	if !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume }) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, TokenVolume(volume, file, audience))
	}
	return pod
}

// TokenVolume is a projected token.
func TokenVolume(name, file, audience string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: file, Audience: audience}}},
	}}}
}
