package e2e

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
)

// setup is a world about payments/api, and its right answer. The answers are
// model-labelled, from AWS's and Kubernetes's documentation and source.
type setup struct {
	name    string
	verdict finding.Verdict
	// check is the only finding, if there is one.
	check finding.CheckID
	build func(*scene)
	// liveOnly is for a fault that only a complete listing proves.
	liveOnly bool
}

// scene starts as a healthy IRSA binding with no pod yet. Unless the setup runs
// pods itself, one is run at the end.
type scene struct {
	*lab.World
	*lab.App
	role *lab.Role
	ran  bool
}

const who = "payments/api"

var (
	apiRole     = lab.RoleARN("payments-api")
	foreignRole = "arn:aws:iam::" + lab.OtherAccountID + ":role/payments-api"
	trustsAPI   = lab.Web(lab.Subject("payments:api"))
)

func (s setup) world() *lab.World {
	w := lab.NewWorld()
	sc := &scene{World: w, App: w.AddApp("payments", "api", apiRole), role: w.AddRole(apiRole, trustsAPI)}
	if s.build != nil {
		s.build(sc)
	}
	if !sc.ran {
		sc.Run("node-a")
	}
	return w
}

func named(name string) setup {
	for _, s := range setups {
		if s.name == name {
			return s
		}
	}
	panic("no setup is called " + name)
}

func (s *scene) trust(statements ...string) { s.role.Trust = lab.Policy(statements...) }
func (s *scene) annotate(value string) {
	s.Account.Annotations = map[string]string{lab.RoleAnnotation: value}
}
func (s *scene) unannotate()            { s.Account.Annotations = nil }
func (s *scene) noPods()                { s.ran = true }
func (s *scene) app() *corev1.Container { return &s.Template().Containers[0] }

func (s *scene) runOn(node string) *corev1.Pod {
	s.ran = true
	return s.Run(node)
}

func (s *scene) associate() *lab.Association {
	s.unannotate()
	s.trust(lab.Pods(""))
	return s.Cluster.Associate("payments", "api", apiRole)
}

func (s *scene) onNode(labels map[string]string) {
	s.AddNode("node-b", labels)
	s.runOn("node-b")
}

// requireOneOf gives the template a node affinity term for each system, and runs no pod.
func (s *scene) requireOneOf(systems ...string) {
	var required corev1.NodeSelector
	for _, system := range systems {
		need := corev1.NodeSelectorRequirement{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpIn, Values: []string{system}}
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{need}})
	}
	s.Template().Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &required}}
	s.noPods()
}

func (s *scene) byHand(role, audience string) {
	s.Setenv("AWS_ROLE_ARN", role)
	s.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "/var/run/sts/jwt")
	s.app().VolumeMounts = []corev1.VolumeMount{{Name: "sts", MountPath: "/var/run/sts/"}}
	s.Template().Volumes = []corev1.Volume{lab.TokenVolume("sts", "jwt", audience)}
}

func (s *scene) staticKey(optional bool) {
	s.app().Env = append(s.app().Env, corev1.EnvVar{Name: "AWS_ACCESS_KEY_ID", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: "aws-secret"}, Key: "id", Optional: &optional,
	}}})
}

func (s *scene) moveTo(partition, region, issuer string) {
	s.Cluster.Partition, s.Cluster.Region, s.Cluster.Issuer, s.Home().Providers[0].URL = partition, region, "https://"+issuer, issuer
	s.role.ARN = strings.Replace(apiRole, "aws", partition, 1)
	s.annotate(s.role.ARN)
	s.trust(lab.WebFor(partition, lab.AccountID, issuer, lab.Subject("payments:api")))
}

func (s *scene) selfHosted() {
	s.moveTo("aws", lab.Region, selfHostedIssuer)
	s.Cluster.Name = ""
}

func (s *scene) crossAccount(withProvider bool) {
	s.annotate(foreignRole)
	s.AddRole(foreignRole, lab.WebFor("aws", lab.OtherAccountID, lab.IssuerHost, lab.Subject("payments:api")))
	s.Accounts[lab.OtherAccountID].Providers = []*lab.Provider{{URL: map[bool]string{true: lab.IssuerHost, false: lab.OldIssuerHost}[withProvider], ClientIDs: []string{"sts.amazonaws.com"}}}
}

func (s *scene) chain(target, principal string, permitted bool) {
	s.associate().TargetRoleARN = target
	s.AddRole(target, `{"Effect":"Allow","Principal":{"AWS":"`+principal+`"},"Action":["sts:AssumeRole","sts:TagSession"]}`)
	if permitted {
		s.Home().Allowed = []string{apiRole + " sts:AssumeRole", apiRole + " sts:TagSession"}
	}
}

const selfHostedIssuer = "oidc.example.test/cluster"

func web(conditions string) func(*scene) { return func(s *scene) { s.trust(lab.Web(conditions)) } }

func pods(conditions string) func(*scene) {
	return func(s *scene) { s.associate(); s.trust(lab.Pods(conditions)) }
}

const subjectIsAPI = `"StringEquals":{"ISS:sub":"system:serviceaccount:payments:api"}`

func deny(statement string) string { return strings.Replace(statement, "Allow", "Deny", 1) }

var setups = []setup{
	{name: "healthy", verdict: finding.OK},
	{name: "no audience condition", verdict: finding.OK, build: web(subjectIsAPI)},
	{name: "pattern for generated names", verdict: finding.OK, build: web(`"StringLike":{"ISS:sub":"system:serviceaccount:payments:a*"}`)},
	{name: "china", verdict: finding.OK, build: func(s *scene) {
		s.moveTo("aws-cn", "cn-north-1", "oidc.eks.cn-north-1.amazonaws.com.cn/id/6754AF9632A2745E85C293E5AAC08633")
	}},
	{name: "self-hosted issuer", verdict: finding.OK, build: (*scene).selfHosted},
	{name: "kOps audience without pods", verdict: finding.Unknown, build: func(s *scene) {
		s.selfHosted()
		s.Home().Providers[0].ClientIDs = []string{"amazonaws.com"}
		s.trust(lab.WebFor("aws", lab.AccountID, selfHostedIssuer, subjectIsAPI))
		s.noPods()
	}},
	{name: "statement as an object", verdict: finding.OK, build: func(s *scene) { s.role.Trust = `{"Version":"2012-10-17","Statement":` + trustsAPI + `}` }},
	{name: "token projected by hand", verdict: finding.OK, build: func(s *scene) { s.unannotate(); s.byHand(apiRole, "sts.amazonaws.com") }},
	{name: "second role set by hand", verdict: finding.OK, build: func(s *scene) { s.annotate(lab.RoleARN("long-gone")); s.byHand(apiRole, "sts.amazonaws.com") }},
	{name: "custom audience", verdict: finding.OK, build: func(s *scene) {
		s.Account.Annotations["eks.amazonaws.com/audience"], s.Home().Providers[0].ClientIDs = "payments", []string{"payments"}
		s.trust(lab.Web(`"StringEquals":{"ISS:sub":"system:serviceaccount:payments:api","ISS:aud":"payments"}`))
	}},
	{name: "no workload", verdict: finding.OK, build: func(s *scene) { lab.Remove[*appsv1.Deployment](s.World, "api"); s.noPods() }},
	{name: "cron job between runs", verdict: finding.OK, build: func(s *scene) {
		lab.Remove[*appsv1.Deployment](s.World, "api")
		s.Template().RestartPolicy = corev1.RestartPolicyNever
		s.Add(&batchv1.CronJob{ObjectMeta: s.Deployment.ObjectMeta, Spec: batchv1.CronJobSpec{
			Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: s.Deployment.Spec.Template}},
		}})
		s.noPods()
	}},
	{name: "finished pod from before the annotation", verdict: finding.OK, build: func(s *scene) {
		s.unannotate()
		s.Run("node-a").Status.Phase = corev1.PodSucceeded
		s.annotate(apiRole)
	}},
	{name: "skipped and late sidecars", verdict: finding.OK, build: func(s *scene) {
		s.Template().Containers = append(s.Template().Containers, corev1.Container{Name: "logs", Image: "logs:1"})
		s.Deployment.Spec.Template.Annotations = map[string]string{"eks.amazonaws.com/skip-containers": "logs"}
		pod := s.runOn("node-a")
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "mesh", Image: "mesh:1"})
	}},
	{name: "optional static key", verdict: finding.OK, build: func(s *scene) { s.staticKey(true) }},
	{name: "optional static key that exists", verdict: finding.Unknown, check: finding.CredentialsShadowed, build: func(s *scene) {
		s.staticKey(true)
		s.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "payments", Name: "aws-secret"}, Data: map[string][]byte{"id": []byte("hunter2")}})
	}},
	{name: "static key", verdict: finding.Unknown, check: finding.CredentialsShadowed, build: func(s *scene) { s.staticKey(false) }},
	{name: "no condition", verdict: finding.OK, check: finding.TrustTooBroad, build: web("")},
	{name: "any namespace", verdict: finding.OK, check: finding.TrustTooBroad, build: web(`"StringLike":{"ISS:sub":"system:serviceaccount:*:api"}`)},
	{name: "mistyped key lets everyone in", verdict: finding.OK, check: finding.TrustTooBroad, build: web(`"ForAllValues:StringEquals":{"ISS:subject":"system:serviceaccount:payments:api"}`)},
	{name: "wrong subject", verdict: finding.Broken, check: finding.TrustSubjectMismatch, build: web(lab.Subject("payment:api"))},
	{name: "wrong subject beside a network condition", verdict: finding.Broken, check: finding.TrustSubjectMismatch, build: web(lab.Subject("payment:api") + `,"IpAddress":{"aws:SourceIp":"203.0.113.0/24"}`)},
	{name: "wildcard under equals", verdict: finding.Broken, check: finding.TrustWildcardLiteral, build: web(lab.Subject("payments:*"))},
	{name: "key of the old cluster", verdict: finding.Broken, check: finding.TrustConditionKeyMismatch, build: web(strings.ReplaceAll(subjectIsAPI, "ISS", lab.OldIssuerHost))},
	{name: "scheme in the key", verdict: finding.Broken, check: finding.TrustConditionKeyMismatch, build: web(strings.ReplaceAll(lab.Subject("payments:api"), "ISS", "https://ISS"))},
	{name: "wrong audience condition", verdict: finding.Broken, check: finding.TrustAudienceMismatch, build: web(strings.Replace(lab.Subject("payments:api"), "amazonaws", "amazon", 1))},
	{name: "external id", verdict: finding.Broken, check: finding.TrustConditionUnmet, build: web(subjectIsAPI + `,"StringLike":{"sts:ExternalId":"x"}`)},
	{name: "trusts the old cluster", verdict: finding.Broken, check: finding.TrustPrincipalMismatch, build: func(s *scene) {
		s.trust(lab.WebFor("aws", lab.AccountID, lab.OldIssuerHost, lab.Subject("payments:api")))
	}},
	{name: "plain assume role", verdict: finding.Broken, check: finding.TrustActionMissing, build: func(s *scene) {
		s.trust(lab.Web(lab.Subject("payments:worker")), strings.Replace(trustsAPI, "WithWebIdentity", "", 1))
	}},
	{name: "deny", verdict: finding.Broken, check: finding.TrustDenied, build: func(s *scene) { s.trust(trustsAPI, deny(lab.Web(subjectIsAPI))) }},
	{name: "deny of someone else", verdict: finding.OK, build: func(s *scene) { s.trust(trustsAPI, deny(lab.Web(lab.Subject("payments:worker")))) }},
	{name: "deny by network", verdict: finding.Unknown, build: func(s *scene) { s.trust(trustsAPI, deny(lab.Web(`"NotIpAddress":{"aws:SourceIp":"203.0.113.0/24"}`))) }},
	{name: "condition on the network", verdict: finding.Unknown, build: web(subjectIsAPI + `,"IpAddress":{"aws:SourceIp":"203.0.113.0/24"}`)},
	{name: "duplicate key", verdict: finding.Broken, check: finding.TrustDuplicateKey, build: web(subjectIsAPI + `,"StringEquals":{"ISS:aud":"sts.amazonaws.com"}`)},
	{name: "full trust policy", verdict: finding.OK, check: finding.TrustSize, build: func(s *scene) {
		s.trust(trustsAPI, lab.Web(lab.Subject("a:b")), lab.Web(lab.Subject("c:d")), lab.Web(lab.Subject("e:f")))
	}},
	{name: "raised trust quota", verdict: finding.OK, build: func(s *scene) {
		s.trust(trustsAPI, lab.Web(lab.Subject("a:b")), lab.Web(lab.Subject("c:d")), lab.Web(lab.Subject("e:f")), lab.Web(lab.Subject("g:h")))
		s.Home().TrustQuota = 4096
	}},
	{name: "many providers", verdict: finding.OK, check: finding.ProviderQuota, build: func(s *scene) {
		for i := range 79 {
			s.Home().Providers = append(s.Home().Providers, &lab.Provider{URL: fmt.Sprint("oidc.example.test/", i), ClientIDs: []string{"x"}})
		}
	}},
	{name: "no provider", verdict: finding.Broken, check: finding.ProviderMissing, build: func(s *scene) { s.Home().Providers = nil }},
	{name: "provider under the dual-stack name", verdict: finding.Broken, check: finding.ProviderMissing, build: func(s *scene) {
		s.Home().Providers[0].URL = strings.NewReplacer("oidc.eks", "oidc-eks", "amazonaws.com", "api.aws").Replace(lab.IssuerHost)
	}},
	{name: "endpoint as audience", verdict: finding.Broken, check: finding.ProviderAudienceMissing, build: func(s *scene) { s.Home().Providers[0].ClientIDs = []string{"sts.eu-west-1.amazonaws.com"} }},
	{name: "role deleted", verdict: finding.Broken, check: finding.RoleNotFound, build: func(s *scene) { s.Home().Roles = nil }},
	{name: "path left out", verdict: finding.Broken, check: finding.RoleARNMismatch, build: func(s *scene) { s.role.ARN = lab.RoleARN("eks/payments-api") }},
	{name: "other letter case", verdict: finding.Broken, check: finding.RoleARNMismatch, build: func(s *scene) { s.role.ARN = lab.RoleARN("Payments-API") }},
	{name: "policy for a role", verdict: finding.Broken, check: finding.RoleARNInvalid, build: func(s *scene) { s.annotate(strings.Replace(apiRole, "role/", "policy/", 1)) }},
	{name: "space after the ARN", verdict: finding.Broken, check: finding.RoleARNInvalid, build: func(s *scene) { s.annotate(apiRole + " ") }},
	{name: "annotation on the pod", verdict: finding.Broken, check: finding.AnnotationMisplaced, build: func(s *scene) {
		s.Deployment.Spec.Template.Annotations = s.Account.Annotations
		s.unannotate()
	}},
	{name: "misspelt annotation", verdict: finding.Broken, check: finding.AnnotationMisplaced, build: func(s *scene) { s.Account.Annotations = map[string]string{"eks.amazonaws.com/role_arn": apiRole} }},
	{name: "pods older than the annotation", verdict: finding.Broken, check: finding.PodNotInjected, build: func(s *scene) {
		s.unannotate()
		s.runOn("node-a")
		s.runOn("node-a")
		s.annotate(apiRole)
	}},
	{name: "pod opts out by label", verdict: finding.Broken, check: finding.PodNotInjected, build: func(s *scene) {
		s.Deployment.Spec.Template.Labels["eks.amazonaws.com/skip-pod-identity-webhook"] = "false"
	}},
	{name: "pod keeps the previous role", verdict: finding.Broken, check: finding.PodStaleRole, build: func(s *scene) {
		s.annotate(lab.RoleARN("before"))
		s.runOn("node-a")
		s.annotate(apiRole)
	}},
	{name: "role variable set by hand", verdict: finding.Broken, check: finding.TokenNotMounted, build: func(s *scene) { s.Setenv("AWS_ROLE_ARN", apiRole) }},
	{name: "token path leads nowhere", verdict: finding.Broken, check: finding.TokenNotMounted, build: func(s *scene) {
		s.byHand(apiRole, "sts.amazonaws.com")
		s.Template().Volumes[0].Projected.Sources[0].ServiceAccountToken.Path = "token"
	}},
	{name: "service account missing", verdict: finding.Broken, check: finding.ServiceAccountMissing, liveOnly: true, build: func(s *scene) {
		lab.Remove[*corev1.ServiceAccount](s.World, "api")
		s.noPods()
	}},
	{name: "webhook missing", verdict: finding.Broken, check: finding.WebhookMissing, liveOnly: true, build: func(s *scene) {
		lab.Remove[*admissionv1.MutatingWebhookConfiguration](s.World, "")
		s.unannotate()
		s.runOn("node-a")
		s.annotate(apiRole)
	}},
	{name: "account out of reach", verdict: finding.Unknown, build: func(s *scene) { s.annotate("arn:aws:iam::777788889999:role/payments-api") }},
	{name: "cross-account", verdict: finding.OK, build: func(s *scene) { s.crossAccount(true) }},
	{name: "cross-account without a provider there", verdict: finding.Broken, check: finding.ProviderMissing, build: func(s *scene) { s.crossAccount(false) }},
	{name: "outdated add-on", verdict: finding.OK, check: finding.AddonOutdated, build: func(s *scene) { s.app().Image = "eks/coredns:v1.8.3-eksbuild.1" }},
	{name: "current and floating add-ons", verdict: finding.OK, build: func(s *scene) {
		for i, image := range []string{"eks/coredns:v1.8.4-eksbuild.1", "aws-for-fluent-bit:stable", "fluentd-kubernetes-daemonset:v1.14.6-debian-cloudwatch-1.2", "eks/kube-proxy:v1.34.0-minimal-eksbuild.3"} {
			s.Template().Containers = append(s.Template().Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: image})
		}
	}},

	{name: "pod identity without a provider", verdict: finding.OK, build: func(s *scene) { s.associate(); s.Home().Providers = nil }},
	{name: "session tags", verdict: finding.OK, build: pods(`"StringEquals":{"aws:RequestTag/kubernetes-namespace":"payments","aws:SourceAccount":"111122223333"}`)},
	{name: "session tags of another namespace", verdict: finding.Broken, check: finding.TrustConditionUnmet, build: pods(`"StringEquals":{"aws:RequestTag/kubernetes-namespace":"shop"}`)},
	{name: "session tags disabled", verdict: finding.Broken, check: finding.TrustConditionUnmet, build: func(s *scene) {
		s.associate().DisableSessionTags = true
		s.trust(lab.Pods(`"StringEquals":{"aws:RequestTag/kubernetes-namespace":"payments"}`))
	}},
	{name: "source ARN of the association", verdict: finding.Broken, check: finding.TrustConditionUnmet, build: pods(`"ArnLike":{"aws:SourceArn":"arn:aws:eks:*:111122223333:podidentityassociation/prod/*"}`)},
	{name: "organisation id", verdict: finding.Unknown, build: pods(`"StringEquals":{"aws:SourceOrgID":"${aws:ResourceOrgId}"}`)},
	{name: "auto mode", verdict: finding.OK, build: func(s *scene) { s.associate(); s.onNode(map[string]string{"eks.amazonaws.com/compute-type": "auto"}) }},
	{name: "association over a dead annotation", verdict: finding.OK, check: finding.BothMechanisms, build: func(s *scene) { s.associate(); s.annotate(lab.RoleARN("long-gone")) }},
	{name: "half migrated", verdict: finding.OK, check: finding.BothMechanisms, build: func(s *scene) {
		s.runOn("node-a")
		s.Cluster.Associate("payments", "api", apiRole)
		s.trust(trustsAPI, lab.Pods(""))
	}},
	{name: "no TagSession", verdict: finding.Broken, check: finding.TrustActionMissing, build: func(s *scene) {
		s.associate()
		s.trust(strings.Replace(lab.Pods(""), `,"sts:TagSession"`, "", 1))
	}},
	{name: "no TagSession and no tags", verdict: finding.Unknown, check: finding.TrustActionMissing, build: func(s *scene) {
		s.associate().DisableSessionTags = true
		s.trust(strings.Replace(lab.Pods(""), `,"sts:TagSession"`, "", 1))
	}},
	{name: "association to an IRSA role", verdict: finding.Broken, check: finding.TrustPrincipalMismatch, build: func(s *scene) { s.associate(); s.trust(trustsAPI) }},
	{name: "pod older than the association", verdict: finding.Broken, check: finding.PodNotInjected, build: func(s *scene) { s.unannotate(); s.runOn("node-a"); s.associate() }},
	{name: "association deleted", verdict: finding.Broken, check: finding.AssociationMissing, build: func(s *scene) { s.associate(); s.runOn("node-a"); s.Cluster.Associations = nil }},
	{name: "association for nobody", verdict: finding.OK, check: finding.AssociationUnused, liveOnly: true, build: func(s *scene) { s.Cluster.Associate("payments", "apy", apiRole) }},
	{name: "agent crashing", verdict: finding.Broken, check: finding.AgentNotReady, build: func(s *scene) { s.associate(); s.AddAgent("node-b", false); s.onNode(nil) }},
	{name: "agent crashing elsewhere", verdict: finding.OK, build: func(s *scene) { s.associate(); s.AddNode("node-b", nil); s.AddAgent("node-b", false) }},
	{name: "agent not on this node", verdict: finding.Broken, check: finding.AgentMissing, liveOnly: true, build: func(s *scene) { s.associate(); s.onNode(nil) }},
	{name: "agent not installed", verdict: finding.Broken, check: finding.AgentMissing, liveOnly: true, build: func(s *scene) { s.associate(); lab.Remove[*corev1.Pod](s.World, "eks-pod-identity-agent") }},
	{name: "fargate", verdict: finding.Broken, check: finding.ComputeUnsupported, build: func(s *scene) {
		s.associate()
		s.onNode(map[string]string{"eks.amazonaws.com/compute-type": "fargate"})
	}},
	{name: "fargate profile", verdict: finding.Broken, check: finding.ComputeUnsupported, liveOnly: true, build: func(s *scene) { s.associate(); s.Cluster.FargateNamespaces = []string{"pay*"}; s.noPods() }},
	{name: "fargate profile, annotated for EC2", verdict: finding.OK, build: func(s *scene) {
		s.associate()
		s.Cluster.FargateNamespaces = []string{"payments"}
		s.Deployment.Spec.Template.Annotations = map[string]string{"eks.amazonaws.com/compute-type": "ec2"}
		s.noPods()
	}},
	{name: "fargate profile and a DaemonSet", verdict: finding.OK, build: func(s *scene) {
		s.associate()
		s.Cluster.FargateNamespaces = []string{"payments"}
		lab.Remove[*appsv1.Deployment](s.World, "api")
		spec := s.Deployment.Spec
		s.Add(&appsv1.DaemonSet{ObjectMeta: s.Deployment.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: spec.Selector, Template: spec.Template}})
		s.noPods()
	}},
	{name: "windows", verdict: finding.Broken, check: finding.ComputeUnsupported, build: func(s *scene) { s.associate(); s.onNode(map[string]string{"kubernetes.io/os": "windows"}) }},
	{name: "windows by the pod's os", verdict: finding.Broken, check: finding.ComputeUnsupported, build: func(s *scene) {
		s.associate()
		s.Template().OS = &corev1.PodOS{Name: corev1.Windows}
		s.noPods()
	}},
	{name: "windows by affinity", verdict: finding.Broken, check: finding.ComputeUnsupported, build: func(s *scene) { s.associate(); s.requireOneOf("windows") }},
	{name: "windows or linux by affinity", verdict: finding.OK, build: func(s *scene) { s.associate(); s.requireOneOf("windows", "linux") }},
	{name: "an endpoint left over from ECS", verdict: finding.Unknown, check: finding.CredentialsShadowed, build: func(s *scene) {
		s.associate()
		s.Setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/id")
	}},
	{name: "proxy", verdict: finding.Unknown, check: finding.AgentProxied, build: func(s *scene) {
		s.associate()
		s.Setenv("HTTP_PROXY", "http://user:hunter2@proxy:3128")
		s.Setenv("NO_PROXY", "169.254.169.254,169.254.170.2")
	}},
	{name: "proxy with an exception", verdict: finding.OK, build: func(s *scene) {
		s.associate()
		s.Setenv("http_proxy", "http://proxy:3128")
		s.Setenv("no_proxy", "localhost, 169.254.170.23")
	}},
	{name: "proxy with an exception for IPv6", verdict: finding.OK, build: func(s *scene) {
		s.associate()
		s.Setenv("HTTPS_PROXY", "http://proxy:3128")
		s.Setenv("NO_PROXY", "[fd00:ec2::23]")
		env := s.runOn("node-a").Spec.Containers[0].Env
		env[len(env)-2].Value = "http://[fd00:ec2::23]/v1/credentials"
	}},
	{name: "target role next door", verdict: finding.OK, build: func(s *scene) { s.chain(lab.RoleARN("target"), apiRole, false) }},
	{name: "target role abroad", verdict: finding.OK, liveOnly: true, build: func(s *scene) { s.chain(foreignRole, lab.AccountID, true) }},
	{name: "target role without permission", verdict: finding.Broken, check: finding.RolePermissionMissing, liveOnly: true, build: func(s *scene) { s.chain(foreignRole, apiRole, false) }},
	{name: "target role trusts another", verdict: finding.Broken, check: finding.TrustPrincipalMismatch, build: func(s *scene) { s.chain(foreignRole, lab.RoleARN("other"), true) }},
}
