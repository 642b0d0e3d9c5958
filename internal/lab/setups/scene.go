// Package setups has the worlds that the tests judge, each with its right answer.
package setups

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
)

// Setup is a world about payments/api, and its right answer. The answers are
// model-labelled, from AWS's and Kubernetes's documentation and source.
type Setup struct {
	Name    string
	Verdict finding.Verdict
	// Check is the only finding, if there is one.
	Check finding.CheckID
	Build func(*Scene)
	// LiveOnly is for a fault that only a complete listing proves.
	LiveOnly bool
}

// Scene starts as a healthy IRSA binding with no pod yet. Unless the setup runs
// pods itself, one is run at the end.
type Scene struct {
	*lab.World
	*lab.App
	role *lab.Role
	ran  bool
}

const Who = "payments/api"

var (
	APIRole     = lab.RoleARN("payments-api")
	ForeignRole = "arn:aws:iam::" + lab.OtherAccountID + ":role/payments-api"
	TrustsAPI   = lab.Web(lab.Subject("payments:api"))
)

func (s Setup) World() *lab.World {
	w := lab.NewWorld()
	sc := &Scene{World: w, App: w.AddApp("payments", "api", APIRole), role: w.AddRole(APIRole, TrustsAPI)}
	if s.Build != nil {
		s.Build(sc)
	}
	if !sc.ran {
		sc.Run("node-a")
	}
	return w
}

func Named(name string) Setup {
	for _, s := range All {
		if s.Name == name {
			return s
		}
	}
	panic("no setup is called " + name)
}

func (s *Scene) Trust(statements ...string) { s.role.Trust = lab.Policy(statements...) }
func (s *Scene) Annotate(value string) {
	s.Account.Annotations = map[string]string{lab.RoleAnnotation: value}
}
func (s *Scene) unannotate()            { s.Account.Annotations = nil }
func (s *Scene) NoPods()                { s.ran = true }
func (s *Scene) app() *corev1.Container { return &s.Template().Containers[0] }

func (s *Scene) RunOn(node string) *corev1.Pod {
	s.ran = true
	return s.Run(node)
}

func (s *Scene) associate() *lab.Association {
	s.unannotate()
	s.Trust(lab.Pods(""))
	return s.Cluster.Associate("payments", "api", APIRole)
}

func (s *Scene) OnNode(labels map[string]string) {
	s.AddNode("node-b", labels)
	s.RunOn("node-b")
}

// requireOneOf gives the template a node affinity term for each system, and runs no pod.
func (s *Scene) requireOneOf(systems ...string) {
	var required corev1.NodeSelector
	for _, system := range systems {
		need := corev1.NodeSelectorRequirement{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpIn, Values: []string{system}}
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{need}})
	}
	s.Template().Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &required}}
	s.NoPods()
}

func (s *Scene) byHand(role, audience string) {
	s.Setenv("AWS_ROLE_ARN", role)
	s.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "/var/run/sts/jwt")
	s.app().VolumeMounts = []corev1.VolumeMount{{Name: "sts", MountPath: "/var/run/sts/"}}
	s.Template().Volumes = []corev1.Volume{lab.TokenVolume("sts", "jwt", audience)}
}

func (s *Scene) StaticKey(optional bool) {
	s.app().Env = append(s.app().Env, corev1.EnvVar{Name: "AWS_ACCESS_KEY_ID", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: "aws-secret"}, Key: "id", Optional: &optional,
	}}})
}

func (s *Scene) moveTo(partition, region, issuer string) {
	s.Cluster.Partition, s.Cluster.Region, s.Cluster.Issuer, s.Home().Providers[0].URL = partition, region, "https://"+issuer, issuer
	s.role.ARN = strings.Replace(APIRole, "aws", partition, 1)
	s.Annotate(s.role.ARN)
	s.Trust(lab.WebFor(partition, lab.AccountID, issuer, lab.Subject("payments:api")))
}

func (s *Scene) selfHosted() {
	s.moveTo("aws", lab.Region, SelfHostedIssuer)
	s.Cluster.Name = ""
}

func (s *Scene) crossAccount(withProvider bool) {
	s.Annotate(ForeignRole)
	s.AddRole(ForeignRole, lab.WebFor("aws", lab.OtherAccountID, lab.IssuerHost, lab.Subject("payments:api")))
	s.Accounts[lab.OtherAccountID].Providers = []*lab.Provider{{URL: map[bool]string{true: lab.IssuerHost, false: lab.OldIssuerHost}[withProvider], ClientIDs: []string{"sts.amazonaws.com"}}}
}

func (s *Scene) chain(target, principal string, permitted bool) {
	s.associate().TargetRoleARN = target
	s.AddRole(target, `{"Effect":"Allow","Principal":{"AWS":"`+principal+`"},"Action":["sts:AssumeRole","sts:TagSession"]}`)
	if permitted {
		s.Home().Allowed = []string{APIRole + " sts:AssumeRole", APIRole + " sts:TagSession"}
	}
}

const SelfHostedIssuer = "oidc.example.test/cluster"

func Web(conditions string) func(*Scene) { return func(s *Scene) { s.Trust(lab.Web(conditions)) } }

func pods(conditions string) func(*Scene) {
	return func(s *Scene) { s.associate(); s.Trust(lab.Pods(conditions)) }
}

const SubjectIsAPI = `"StringEquals":{"ISS:sub":"system:serviceaccount:payments:api"}`

func Deny(statement string) string { return strings.Replace(statement, "Allow", "Deny", 1) }
