package setups

import (
	"encoding/base64"
	"encoding/pem"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/irsactl/irsactl/internal/finding"
)

// beyondTheChain are the setups whose chain holds, and whose network or SDK may not.
var beyondTheChain = []Setup{
	{Name: "no egress", Verdict: finding.Broken, Check: finding.EgressBlocked, LiveOnly: true, Build: func(s *Scene) { s.runCNI("cilium"); s.egress() }},
	{Name: "egress to DNS alone", Verdict: finding.Broken, Check: finding.EgressBlocked, LiveOnly: true, Build: func(s *Scene) {
		s.runCNI("calico-node")
		s.egress(allow(corev1.ProtocolUDP, 53))
	}},
	{Name: "no egress under an unseen CNI", Verdict: finding.Unknown, Check: finding.EgressBlocked, Build: func(s *Scene) { s.egress() }},
	{Name: "egress to DNS and STS", Verdict: finding.OK, Build: func(s *Scene) {
		s.runCNI("cilium")
		s.egress(allow(corev1.ProtocolUDP, 53), allow(corev1.ProtocolTCP, 443, "0.0.0.0/0"))
	}},
	{Name: "no egress for other pods", Verdict: finding.OK, Build: func(s *Scene) {
		s.egress().Spec.PodSelector.MatchLabels = map[string]string{"tier": "database"}
	}},
	{Name: "egress to the agent", Verdict: finding.OK, Build: func(s *Scene) {
		s.associate()
		s.runCNI("calico-node")
		s.egress(allow(corev1.ProtocolTCP, 80, "169.254.170.23/32"))
	}},
	{Name: "egress to the agent under Cilium", Verdict: finding.Broken, Check: finding.EgressBlocked, LiveOnly: true, Build: func(s *Scene) {
		s.associate()
		s.runCNI("cilium")
		s.egress(allow(corev1.ProtocolTCP, 80, "169.254.170.23/32"))
	}},
	{Name: "DNS is down", Verdict: finding.Broken, Check: finding.DNSUnavailable, LiveOnly: true, Build: func(s *Scene) { s.breakDNS() }},
	{Name: "DNS is down and not used", Verdict: finding.OK, Build: func(s *Scene) { s.breakDNS(); s.Template().DNSPolicy = corev1.DNSDefault }},
	{Name: "one endpoint for everything", Verdict: finding.Unknown, Check: finding.EndpointOverridden, Build: func(s *Scene) {
		s.Setenv("AWS_ENDPOINT_URL", "https://s3.eu-west-1.amazonaws.com")
	}},
	{Name: "endpoint of STS in the VPC", Verdict: finding.OK, Build: func(s *Scene) {
		s.Setenv("AWS_ENDPOINT_URL_STS", "https://vpce-0a1b.sts.eu-west-1.vpce.amazonaws.com")
	}},
	{Name: "pod missed by a webhook with the old CA", Verdict: finding.Broken, Check: finding.WebhookCAStale, Build: func(s *Scene) {
		s.rotateCA("old")
		s.unannotate()
		s.RunOn("node-a")
		s.Annotate(APIRole)
	}},
	{Name: "webhook with both CAs", Verdict: finding.OK, Build: func(s *Scene) { s.rotateCA("old", "new") }},
	{Name: "empty volume in place of the token", Verdict: finding.Broken, Check: finding.TokenNotMounted, Build: func(s *Scene) {
		s.Template().Volumes = []corev1.Volume{{Name: "aws-iam-token", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}},
	{Name: "AWS CLI from before Pod Identity", Verdict: finding.Broken, Check: finding.SDKUnsupported, Build: func(s *Scene) {
		s.associate()
		s.app().Image = "amazon/aws-cli:2.13.0"
	}},
	{Name: "AWS CLI that is new enough", Verdict: finding.OK, Build: func(s *Scene) { s.associate(); s.app().Image = "amazon/aws-cli:2.15.0" }},
}

func (s *Scene) runCNI(name string) {
	labels := map[string]string{"k8s-app": name}
	s.Add(&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name, Labels: labels}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: name}}}},
	}})
}

func (s *Scene) breakDNS() {
	dns := s.AddApp("kube-system", "coredns", "")
	dns.Deployment.Spec.Template.Labels["k8s-app"] = "kube-dns"
	dns.Run("node-a").Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
}

// egress gives the namespace's pods only these ways out.
func (s *Scene) egress(rules ...networkingv1.NetworkPolicyEgressRule) *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: "payments", Name: "egress"},
		Spec:       networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}, Egress: rules},
	}
	s.Add(policy)
	return policy
}

func allow(protocol corev1.Protocol, port int, blocks ...string) networkingv1.NetworkPolicyEgressRule {
	rule := networkingv1.NetworkPolicyEgressRule{Ports: []networkingv1.NetworkPolicyPort{{Protocol: &protocol, Port: new(intstr.FromInt(port))}}}
	for _, block := range blocks {
		rule.To = append(rule.To, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: block}})
	}
	return rule
}

// certificate is PEM. Only its fingerprint is ever compared.
func certificate(content string) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(content)})
}

// rotateCA gives the cluster a new CA, and leaves these in the webhook's bundle.
func (s *Scene) rotateCA(bundle ...string) {
	s.Cluster.CA = base64.StdEncoding.EncodeToString(certificate("new"))
	config := &s.Objects[0].(*admissionv1.MutatingWebhookConfiguration).Webhooks[0].ClientConfig
	for _, name := range bundle {
		config.CABundle = append(config.CABundle, certificate(name)...)
	}
}
