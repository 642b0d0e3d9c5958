package setups

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
)

// All are the setups of a container's chain, and of what lies beyond it.
var All = slices.Concat(containers, beyondTheChain, permissions)

var containers = []Setup{
	{Name: "healthy", Verdict: finding.OK},
	{Name: "no audience condition", Verdict: finding.OK, Build: Web(SubjectIsAPI)},
	{Name: "pattern for generated names", Verdict: finding.OK, Build: Web(`"StringLike":{"ISS:sub":"system:serviceaccount:payments:a*"}`)},
	{Name: "china", Verdict: finding.OK, Build: func(s *Scene) {
		s.moveTo("aws-cn", "cn-north-1", "oidc.eks.cn-north-1.amazonaws.com.cn/id/6754AF9632A2745E85C293E5AAC08633")
	}},
	{Name: "self-hosted issuer", Verdict: finding.OK, Build: (*Scene).selfHosted},
	{Name: "kOps audience without pods", Verdict: finding.Unknown, Build: func(s *Scene) {
		s.selfHosted()
		s.Home().Providers[0].ClientIDs = []string{"amazonaws.com"}
		s.Trust(lab.WebFor("aws", lab.AccountID, SelfHostedIssuer, SubjectIsAPI))
		s.NoPods()
	}},
	{Name: "statement as an object", Verdict: finding.OK, Build: func(s *Scene) { s.role.Trust = `{"Version":"2012-10-17","Statement":` + TrustsAPI + `}` }},
	{Name: "token projected by hand", Verdict: finding.OK, Build: func(s *Scene) { s.unannotate(); s.byHand(APIRole, "sts.amazonaws.com") }},
	{Name: "second role set by hand", Verdict: finding.OK, Build: func(s *Scene) { s.Annotate(lab.RoleARN("long-gone")); s.byHand(APIRole, "sts.amazonaws.com") }},
	{Name: "custom audience", Verdict: finding.OK, Build: func(s *Scene) {
		s.Account.Annotations["eks.amazonaws.com/audience"], s.Home().Providers[0].ClientIDs = "payments", []string{"payments"}
		s.Trust(lab.Web(`"StringEquals":{"ISS:sub":"system:serviceaccount:payments:api","ISS:aud":"payments"}`))
	}},
	{Name: "no workload", Verdict: finding.OK, Build: func(s *Scene) { lab.Remove[*appsv1.Deployment](s.World, "api"); s.NoPods() }},
	{Name: "cron job between runs", Verdict: finding.OK, Build: func(s *Scene) {
		lab.Remove[*appsv1.Deployment](s.World, "api")
		s.Template().RestartPolicy = corev1.RestartPolicyNever
		s.Add(&batchv1.CronJob{ObjectMeta: s.Deployment.ObjectMeta, Spec: batchv1.CronJobSpec{
			Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: s.Deployment.Spec.Template}},
		}})
		s.NoPods()
	}},
	{Name: "finished pod from before the annotation", Verdict: finding.OK, Build: func(s *Scene) {
		s.unannotate()
		s.Run("node-a").Status.Phase = corev1.PodSucceeded
		s.Annotate(APIRole)
	}},
	{Name: "skipped and late sidecars", Verdict: finding.OK, Build: func(s *Scene) {
		s.Template().Containers = append(s.Template().Containers, corev1.Container{Name: "logs", Image: "logs:1"})
		s.Deployment.Spec.Template.Annotations = map[string]string{"eks.amazonaws.com/skip-containers": "logs"}
		pod := s.RunOn("node-a")
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "mesh", Image: "mesh:1"})
	}},
	{Name: "optional static key", Verdict: finding.OK, Build: func(s *Scene) { s.StaticKey(true) }},
	{Name: "optional static key that exists", Verdict: finding.Unknown, Check: finding.CredentialsShadowed, Build: func(s *Scene) {
		s.StaticKey(true)
		s.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "payments", Name: "aws-secret"}, Data: map[string][]byte{"id": []byte("hunter2")}})
	}},
	{Name: "static key", Verdict: finding.Unknown, Check: finding.CredentialsShadowed, Build: func(s *Scene) { s.StaticKey(false) }},
	{Name: "no condition", Verdict: finding.OK, Check: finding.TrustTooBroad, Build: Web("")},
	{Name: "any namespace", Verdict: finding.OK, Check: finding.TrustTooBroad, Build: Web(`"StringLike":{"ISS:sub":"system:serviceaccount:*:api"}`)},
	{Name: "mistyped key lets everyone in", Verdict: finding.OK, Check: finding.TrustTooBroad, Build: Web(`"ForAllValues:StringEquals":{"ISS:subject":"system:serviceaccount:payments:api"}`)},
	{Name: "wrong subject", Verdict: finding.Broken, Check: finding.TrustSubjectMismatch, Build: Web(lab.Subject("payment:api"))},
	{Name: "wrong subject beside a network condition", Verdict: finding.Broken, Check: finding.TrustSubjectMismatch, Build: Web(lab.Subject("payment:api") + `,"IpAddress":{"aws:SourceIp":"203.0.113.0/24"}`)},
	{Name: "wildcard under equals", Verdict: finding.Broken, Check: finding.TrustWildcardLiteral, Build: Web(lab.Subject("payments:*"))},
	{Name: "key of the old cluster", Verdict: finding.Broken, Check: finding.TrustConditionKeyMismatch, Build: Web(strings.ReplaceAll(SubjectIsAPI, "ISS", lab.OldIssuerHost))},
	{Name: "scheme in the key", Verdict: finding.Broken, Check: finding.TrustConditionKeyMismatch, Build: Web(strings.ReplaceAll(lab.Subject("payments:api"), "ISS", "https://ISS"))},
	{Name: "wrong audience condition", Verdict: finding.Broken, Check: finding.TrustAudienceMismatch, Build: Web(strings.Replace(lab.Subject("payments:api"), "amazonaws", "amazon", 1))},
	{Name: "external id", Verdict: finding.Broken, Check: finding.TrustConditionUnmet, Build: Web(SubjectIsAPI + `,"StringLike":{"sts:ExternalId":"x"}`)},
	{Name: "trusts the old cluster", Verdict: finding.Broken, Check: finding.TrustPrincipalMismatch, Build: func(s *Scene) {
		s.Trust(lab.WebFor("aws", lab.AccountID, lab.OldIssuerHost, lab.Subject("payments:api")))
	}},
	{Name: "plain assume role", Verdict: finding.Broken, Check: finding.TrustActionMissing, Build: func(s *Scene) {
		s.Trust(lab.Web(lab.Subject("payments:worker")), strings.Replace(TrustsAPI, "WithWebIdentity", "", 1))
	}},
	{Name: "deny", Verdict: finding.Broken, Check: finding.TrustDenied, Build: func(s *Scene) { s.Trust(TrustsAPI, Deny(lab.Web(SubjectIsAPI))) }},
	{Name: "deny of someone else", Verdict: finding.OK, Build: func(s *Scene) { s.Trust(TrustsAPI, Deny(lab.Web(lab.Subject("payments:worker")))) }},
	{Name: "deny by network", Verdict: finding.Unknown, Build: func(s *Scene) { s.Trust(TrustsAPI, Deny(lab.Web(`"NotIpAddress":{"aws:SourceIp":"203.0.113.0/24"}`))) }},
	{Name: "condition on the network", Verdict: finding.Unknown, Build: Web(SubjectIsAPI + `,"IpAddress":{"aws:SourceIp":"203.0.113.0/24"}`)},
	{Name: "duplicate key", Verdict: finding.Broken, Check: finding.TrustDuplicateKey, Build: Web(SubjectIsAPI + `,"StringEquals":{"ISS:aud":"sts.amazonaws.com"}`)},
	{Name: "full trust policy", Verdict: finding.OK, Check: finding.TrustSize, Build: func(s *Scene) {
		s.Trust(TrustsAPI, lab.Web(lab.Subject("a:b")), lab.Web(lab.Subject("c:d")), lab.Web(lab.Subject("e:f")))
	}},
	{Name: "raised trust quota", Verdict: finding.OK, Build: func(s *Scene) {
		s.Trust(TrustsAPI, lab.Web(lab.Subject("a:b")), lab.Web(lab.Subject("c:d")), lab.Web(lab.Subject("e:f")), lab.Web(lab.Subject("g:h")))
		s.Home().TrustQuota = 4096
	}},
	{Name: "many providers", Verdict: finding.OK, Check: finding.ProviderQuota, Build: func(s *Scene) {
		for i := range 79 {
			s.Home().Providers = append(s.Home().Providers, &lab.Provider{URL: fmt.Sprint("oidc.example.test/", i), ClientIDs: []string{"x"}})
		}
	}},
	{Name: "no provider", Verdict: finding.Broken, Check: finding.ProviderMissing, Build: func(s *Scene) { s.Home().Providers = nil }},
	{Name: "provider under the dual-stack name", Verdict: finding.Broken, Check: finding.ProviderMissing, Build: func(s *Scene) {
		s.Home().Providers[0].URL = strings.NewReplacer("oidc.eks", "oidc-eks", "amazonaws.com", "api.aws").Replace(lab.IssuerHost)
	}},
	{Name: "endpoint as audience", Verdict: finding.Broken, Check: finding.ProviderAudienceMissing, Build: func(s *Scene) { s.Home().Providers[0].ClientIDs = []string{"sts.eu-west-1.amazonaws.com"} }},
	{Name: "role deleted", Verdict: finding.Broken, Check: finding.RoleNotFound, Build: func(s *Scene) { s.Home().Roles = nil }},
	{Name: "path left out", Verdict: finding.Broken, Check: finding.RoleARNMismatch, Build: func(s *Scene) { s.role.ARN = lab.RoleARN("eks/payments-api") }},
	{Name: "other letter case", Verdict: finding.Broken, Check: finding.RoleARNMismatch, Build: func(s *Scene) { s.role.ARN = lab.RoleARN("Payments-API") }},
	{Name: "policy for a role", Verdict: finding.Broken, Check: finding.RoleARNInvalid, Build: func(s *Scene) { s.Annotate(strings.Replace(APIRole, "role/", "policy/", 1)) }},
	{Name: "space after the ARN", Verdict: finding.Broken, Check: finding.RoleARNInvalid, Build: func(s *Scene) { s.Annotate(APIRole + " ") }},
	{Name: "annotation on the pod", Verdict: finding.Broken, Check: finding.AnnotationMisplaced, Build: func(s *Scene) {
		s.Deployment.Spec.Template.Annotations = s.Account.Annotations
		s.unannotate()
	}},
	{Name: "misspelt annotation", Verdict: finding.Broken, Check: finding.AnnotationMisplaced, Build: func(s *Scene) { s.Account.Annotations = map[string]string{"eks.amazonaws.com/role_arn": APIRole} }},
	{Name: "pods older than the annotation", Verdict: finding.Broken, Check: finding.PodNotInjected, Build: func(s *Scene) {
		s.unannotate()
		s.RunOn("node-a")
		s.RunOn("node-a")
		s.Annotate(APIRole)
	}},
	{Name: "pod opts out by label", Verdict: finding.Broken, Check: finding.PodNotInjected, Build: func(s *Scene) {
		s.Deployment.Spec.Template.Labels["eks.amazonaws.com/skip-pod-identity-webhook"] = "false"
	}},
	{Name: "pod keeps the previous role", Verdict: finding.Broken, Check: finding.PodStaleRole, Build: func(s *Scene) {
		s.Annotate(lab.RoleARN("before"))
		s.RunOn("node-a")
		s.Annotate(APIRole)
	}},
	{Name: "role variable set by hand", Verdict: finding.Broken, Check: finding.TokenNotMounted, Build: func(s *Scene) { s.Setenv("AWS_ROLE_ARN", APIRole) }},
	{Name: "token path leads nowhere", Verdict: finding.Broken, Check: finding.TokenNotMounted, Build: func(s *Scene) {
		s.byHand(APIRole, "sts.amazonaws.com")
		s.Template().Volumes[0].Projected.Sources[0].ServiceAccountToken.Path = "token"
	}},
	{Name: "service account missing", Verdict: finding.Broken, Check: finding.ServiceAccountMissing, LiveOnly: true, Build: func(s *Scene) {
		lab.Remove[*corev1.ServiceAccount](s.World, "api")
		s.NoPods()
	}},
	{Name: "webhook missing", Verdict: finding.Broken, Check: finding.WebhookMissing, LiveOnly: true, Build: func(s *Scene) {
		lab.Remove[*admissionv1.MutatingWebhookConfiguration](s.World, "")
		s.unannotate()
		s.RunOn("node-a")
		s.Annotate(APIRole)
	}},
	{Name: "account out of reach", Verdict: finding.Unknown, Build: func(s *Scene) { s.Annotate("arn:aws:iam::777788889999:role/payments-api") }},
	{Name: "cross-account", Verdict: finding.OK, Build: func(s *Scene) { s.crossAccount(true) }},
	{Name: "cross-account without a provider there", Verdict: finding.Broken, Check: finding.ProviderMissing, Build: func(s *Scene) { s.crossAccount(false) }},
	{Name: "outdated add-on", Verdict: finding.OK, Check: finding.AddonOutdated, Build: func(s *Scene) { s.app().Image = "eks/coredns:v1.8.3-eksbuild.1" }},
	{Name: "current and floating add-ons", Verdict: finding.OK, Build: func(s *Scene) {
		for i, image := range []string{"eks/coredns:v1.8.4-eksbuild.1", "aws-for-fluent-bit:stable", "fluentd-kubernetes-daemonset:v1.14.6-debian-cloudwatch-1.2", "eks/kube-proxy:v1.34.0-minimal-eksbuild.3"} {
			s.Template().Containers = append(s.Template().Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: image})
		}
	}},

	{Name: "pod identity without a provider", Verdict: finding.OK, Build: func(s *Scene) { s.associate(); s.Home().Providers = nil }},
	{Name: "session tags", Verdict: finding.OK, Build: pods(`"StringEquals":{"aws:RequestTag/kubernetes-namespace":"payments","aws:SourceAccount":"111122223333"}`)},
	{Name: "session tags of another namespace", Verdict: finding.Broken, Check: finding.TrustConditionUnmet, Build: pods(`"StringEquals":{"aws:RequestTag/kubernetes-namespace":"shop"}`)},
	{Name: "session tags disabled", Verdict: finding.Broken, Check: finding.TrustConditionUnmet, Build: func(s *Scene) {
		s.associate().DisableSessionTags = true
		s.Trust(lab.Pods(`"StringEquals":{"aws:RequestTag/kubernetes-namespace":"payments"}`))
	}},
	{Name: "source ARN of the association", Verdict: finding.Broken, Check: finding.TrustConditionUnmet, Build: pods(`"ArnLike":{"aws:SourceArn":"arn:aws:eks:*:111122223333:podidentityassociation/prod/*"}`)},
	{Name: "organisation id", Verdict: finding.Unknown, Build: pods(`"StringEquals":{"aws:SourceOrgID":"${aws:ResourceOrgId}"}`)},
	{Name: "auto mode", Verdict: finding.OK, Build: func(s *Scene) { s.associate(); s.OnNode(map[string]string{"eks.amazonaws.com/compute-type": "auto"}) }},
	{Name: "association over a dead annotation", Verdict: finding.OK, Check: finding.BothMechanisms, Build: func(s *Scene) { s.associate(); s.Annotate(lab.RoleARN("long-gone")) }},
	{Name: "half migrated", Verdict: finding.OK, Check: finding.BothMechanisms, Build: func(s *Scene) {
		s.RunOn("node-a")
		s.Cluster.Associate("payments", "api", APIRole)
		s.Trust(TrustsAPI, lab.Pods(""))
	}},
	{Name: "no TagSession", Verdict: finding.Broken, Check: finding.TrustActionMissing, Build: func(s *Scene) {
		s.associate()
		s.Trust(strings.Replace(lab.Pods(""), `,"sts:TagSession"`, "", 1))
	}},
	{Name: "no TagSession and no tags", Verdict: finding.Unknown, Check: finding.TrustActionMissing, Build: func(s *Scene) {
		s.associate().DisableSessionTags = true
		s.Trust(strings.Replace(lab.Pods(""), `,"sts:TagSession"`, "", 1))
	}},
	{Name: "association to an IRSA role", Verdict: finding.Broken, Check: finding.TrustPrincipalMismatch, Build: func(s *Scene) { s.associate(); s.Trust(TrustsAPI) }},
	{Name: "pod older than the association", Verdict: finding.Broken, Check: finding.PodNotInjected, Build: func(s *Scene) { s.unannotate(); s.RunOn("node-a"); s.associate() }},
	{Name: "association deleted", Verdict: finding.Broken, Check: finding.AssociationMissing, Build: func(s *Scene) { s.associate(); s.RunOn("node-a"); s.Cluster.Associations = nil }},
	{Name: "association for nobody", Verdict: finding.OK, Check: finding.AssociationUnused, LiveOnly: true, Build: func(s *Scene) { s.Cluster.Associate("payments", "apy", APIRole) }},
	{Name: "agent crashing", Verdict: finding.Broken, Check: finding.AgentNotReady, Build: func(s *Scene) { s.associate(); s.AddAgent("node-b", false); s.OnNode(nil) }},
	{Name: "agent crashing elsewhere", Verdict: finding.OK, Build: func(s *Scene) { s.associate(); s.AddNode("node-b", nil); s.AddAgent("node-b", false) }},
	{Name: "agent not on this node", Verdict: finding.Broken, Check: finding.AgentMissing, LiveOnly: true, Build: func(s *Scene) { s.associate(); s.OnNode(nil) }},
	{Name: "agent not installed", Verdict: finding.Broken, Check: finding.AgentMissing, LiveOnly: true, Build: func(s *Scene) { s.associate(); lab.Remove[*corev1.Pod](s.World, "eks-pod-identity-agent") }},
	{Name: "fargate", Verdict: finding.Broken, Check: finding.ComputeUnsupported, Build: func(s *Scene) {
		s.associate()
		s.OnNode(map[string]string{"eks.amazonaws.com/compute-type": "fargate"})
	}},
	{Name: "fargate profile", Verdict: finding.Broken, Check: finding.ComputeUnsupported, LiveOnly: true, Build: func(s *Scene) { s.associate(); s.Cluster.FargateNamespaces = []string{"pay*"}; s.NoPods() }},
	{Name: "fargate profile, annotated for EC2", Verdict: finding.OK, Build: func(s *Scene) {
		s.associate()
		s.Cluster.FargateNamespaces = []string{"payments"}
		s.Deployment.Spec.Template.Annotations = map[string]string{"eks.amazonaws.com/compute-type": "ec2"}
		s.NoPods()
	}},
	{Name: "fargate profile and a DaemonSet", Verdict: finding.OK, Build: func(s *Scene) {
		s.associate()
		s.Cluster.FargateNamespaces = []string{"payments"}
		lab.Remove[*appsv1.Deployment](s.World, "api")
		spec := s.Deployment.Spec
		s.Add(&appsv1.DaemonSet{ObjectMeta: s.Deployment.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: spec.Selector, Template: spec.Template}})
		s.NoPods()
	}},
	{Name: "windows", Verdict: finding.Broken, Check: finding.ComputeUnsupported, Build: func(s *Scene) { s.associate(); s.OnNode(map[string]string{"kubernetes.io/os": "windows"}) }},
	{Name: "windows by the pod's os", Verdict: finding.Broken, Check: finding.ComputeUnsupported, Build: func(s *Scene) {
		s.associate()
		s.Template().OS = &corev1.PodOS{Name: corev1.Windows}
		s.NoPods()
	}},
	{Name: "windows by affinity", Verdict: finding.Broken, Check: finding.ComputeUnsupported, Build: func(s *Scene) { s.associate(); s.requireOneOf("windows") }},
	{Name: "windows or linux by affinity", Verdict: finding.OK, Build: func(s *Scene) { s.associate(); s.requireOneOf("windows", "linux") }},
	{Name: "an endpoint left over from ECS", Verdict: finding.Unknown, Check: finding.CredentialsShadowed, Build: func(s *Scene) {
		s.associate()
		s.Setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/id")
	}},
	{Name: "proxy", Verdict: finding.Unknown, Check: finding.AgentProxied, Build: func(s *Scene) {
		s.associate()
		s.Setenv("HTTP_PROXY", "http://user:hunter2@proxy:3128")
		s.Setenv("NO_PROXY", "169.254.169.254,169.254.170.2")
	}},
	{Name: "proxy with an exception", Verdict: finding.OK, Build: func(s *Scene) {
		s.associate()
		s.Setenv("http_proxy", "http://proxy:3128")
		s.Setenv("no_proxy", "localhost, 169.254.170.23")
	}},
	{Name: "proxy with an exception for IPv6", Verdict: finding.OK, Build: func(s *Scene) {
		s.associate()
		s.Setenv("HTTPS_PROXY", "http://proxy:3128")
		s.Setenv("NO_PROXY", "[fd00:ec2::23]")
		env := s.RunOn("node-a").Spec.Containers[0].Env
		env[len(env)-2].Value = "http://[fd00:ec2::23]/v1/credentials"
	}},
	{Name: "target role next door", Verdict: finding.OK, Build: func(s *Scene) { s.chain(lab.RoleARN("target"), APIRole, false) }},
	{Name: "target role abroad", Verdict: finding.OK, LiveOnly: true, Build: func(s *Scene) { s.chain(ForeignRole, lab.AccountID, true) }},
	{Name: "target role without permission", Verdict: finding.Broken, Check: finding.RolePermissionMissing, LiveOnly: true, Build: func(s *Scene) { s.chain(ForeignRole, APIRole, false) }},
	{Name: "target role trusts another", Verdict: finding.Broken, Check: finding.TrustPrincipalMismatch, Build: func(s *Scene) { s.chain(ForeignRole, lab.RoleARN("other"), true) }},
}
