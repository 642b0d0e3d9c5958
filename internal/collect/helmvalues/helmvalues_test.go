package helmvalues

import (
	"fmt"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

const (
	role      = "arn:aws:iam::111122223333:role/r"
	annotated = "{" + facts.RoleAnnotation + ": '" + role + "'}"
	setRole   = `serviceAccount.annotations.eks\.amazonaws\.com/role-arn`
)

func text(values string) Layer     { return Text(values, facts.Origin{}, false) }
func set(name, value string) Layer { return Set{Name: name, Value: value}.Layer() }

// describe sums up the facts of a release called web in namespace ns.
func describe(chart string, layers ...Layer) string {
	var s facts.Snapshot
	Read(Release{Name: "web", Namespace: "ns", Chart: chart, Layers: layers}, &s)
	var parts []string
	add := func(what string, strays []facts.Stray) {
		for _, stray := range strays {
			what += " stray " + stray.On
		}
		parts = append(parts, strings.ReplaceAll(what, role, "ROLE"))
	}
	for _, a := range s.ServiceAccounts {
		what := strings.TrimSpace(a.String() + " " + a.Annotations[facts.RoleAnnotation])
		if a.Chart.Doubt != "" {
			what += " doubted"
		}
		add(what, a.Strays)
	}
	for _, w := range s.Workloads {
		add("runs as "+w.Template.ServiceAccount, w.Strays)
	}
	for range s.Unread {
		add("unread", nil)
	}
	return strings.Join(parts, "; ")
}

func TestTheConvention(t *testing.T) {
	const unnamed = "ns/(named by release web)"
	for values, want := range map[string]string{
		"":                 unnamed,
		"# nothing\n---\n": unnamed,
		"serviceAccount: {name: a, annotations: @}":                                                           "ns/a ROLE",
		"\ufeffserviceAccount:\r\n  name: a\r\n  annotations: @\r\n":                                          "ns/a ROLE",
		"serviceAccount: {annotations: @}":                                                                    unnamed + " ROLE",
		"sub: {controller: {serviceAccount: {annotations: @}}}":                                               "ns/(named by release web sub.controller) ROLE",
		"serviceAccount: {server: {name: a, annotations: @}}":                                                 "ns/a ROLE",
		"serviceAccounts: {x: {name: a, annotations: @}, z: {name: b}}":                                       "ns/a ROLE; ns/b",
		"rbac: {serviceAccount: {name: a, annotations: @}}":                                                   "ns/a ROLE",
		"rbac: {serviceAccountName: a, serviceAccountAnnotations: @}":                                         "ns/a ROLE",
		"{serviceAccount: a, serviceAccountAnnotations: @}":                                                   "ns/a ROLE",
		"{namespaceOverride: o, serviceAccount: {name: a}}":                                                   "o/a",
		"{namespaceOverride: '{{ .x }}', serviceAccount: {annotations: @}}":                                   "unread",
		"sub: {enabled: false, serviceAccount: {name: a, annotations: @}}":                                    unnamed,
		"serviceAccount: {create: false, name: a}":                                                            "runs as a",
		"serviceAccount: {create: false, name: a, annotations: @}":                                            "runs as a stray unused annotation",
		"serviceAccount: {create: false, annotations: @}":                                                     unnamed + " stray unused annotation",
		"serviceAccount: {create: (known after apply), name: a}":                                              "ns/a doubted",
		"serviceAccount: {name: '{{ .Release.Name }}', annotations: @}":                                       unnamed + " ROLE",
		"serviceAccount: {name: a, annotations: (known after apply)}":                                         "ns/a (known after apply)",
		"{vpcId: (known after apply), serviceAccount: {name: a, annotations: @}}":                             "ns/a ROLE",
		"serviceAccount: (known after apply)":                                                                 unnamed + "; unread",
		"(known after apply)":                                                                                 unnamed + " doubted; unread",
		"{podAnnotations: @, serviceAccount: {name: a}}":                                                      "ns/a stray template annotation",
		"{worker: {podAnnotations: @}, serviceAccount: {name: a}}":                                            "ns/a stray template annotation",
		"podAnnotations: {iam.amazonaws.com/role: r}":                                                         unnamed,
		"serviceAccount: {name: a, labels: @}":                                                                "ns/a stray label",
		"serviceAccount: {name: a, annotations: {eks: {amazonaws: {com/role-arn: x}}}}":                       "ns/a stray nested keys",
		"serviceAccount: {name: a, annotations: {eks.amazonaws.com/role_arn: x}}":                             "ns/a stray annotation",
		"env: [{name: AWS_ACCESS_KEY_ID, value: x}]":                                                          unnamed + "; unread",
		"aws: {assume: '" + role + "', roleArn: '', accessKeyId: ''}":                                         unnamed + "; unread",
		"commonAnnotations: @":                                                                                unnamed + "; unread",
		"extraObjects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: b, annotations: @}}]":         unnamed + "; ns/b ROLE",
		"extraObjects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: '{{ x }}', annotations: @}}]": unnamed + "; unread",
	} {
		if got := describe("app", text(strings.ReplaceAll(values, "@", annotated))); got != want {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}

func TestLayersMergeAsInHelm(t *testing.T) {
	base := text("serviceAccount: {name: a, annotations: " + annotated + "}")
	for _, test := range []struct {
		over Layer
		want string
	}{
		{text("serviceAccount: {name: b}"), "ns/b ROLE"},
		{text("serviceAccount: {annotations: null}"), "ns/a"},
		{set(setRole, "null"), "ns/a"},
		{set(setRole, "other"), "ns/a other"},
		{set("serviceAccount.create", "false"), "runs as a stray unused annotation"},
		{Set{Name: "serviceAccount.create", Value: "false", Type: String}.Layer(), "ns/a ROLE"},
		{set("x", "1,serviceAccount.name=c"), "ns/c ROLE"},
		{set("env[1].name", "AWS_ROLE_ARN"), "ns/a ROLE; unread"},
		{set("zones", List([]string{"a", "b"})), "ns/a ROLE"},
		{set(facts.AfterApply, "x"), "ns/a ROLE doubted; unread"},
	} {
		if got := describe("app", base, test.over); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestWellKnownChartsNameTheirAccounts(t *testing.T) {
	for _, test := range []struct{ chart, values, want string }{
		{"oci://registry.example.com/karpenter/karpenter", "", "ns/web-karpenter"},
		{"karpenter", "nameOverride: web", "ns/web"},
		{"external-dns", "fullnameOverride: dns", "ns/dns"},
		{"aws-ebs-csi-driver", "controller: {serviceAccount: {annotations: " + annotated + "}}", "ns/ebs-csi-controller-sa ROLE; ns/ebs-csi-node-sa"},
	} {
		if got := describe(test.chart, text(test.values)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.chart, got, test.want)
		}
	}
}

func TestSecretsStayOut(t *testing.T) {
	const password = "hunter2"
	for _, layer := range []Layer{
		Set{Name: setRole, Value: password, Secret: true}.Layer(),
		Set{Name: "serviceAccount.name", Value: password, Secret: true}.Layer(),
		Set{Name: "x", Value: "a," + password}.Layer(),
		Text("serviceAccount: {annotations: {"+facts.RoleAnnotation+": "+password+"}}", facts.Origin{}, true),
		Text("a: ["+password, facts.Origin{}, true),
	} {
		var s facts.Snapshot
		Read(Release{Name: "web", Namespace: "ns", Layers: []Layer{layer}}, &s)
		if all := fmt.Sprintf("%+v", s); strings.Contains(all, password) {
			t.Errorf("the facts hold the secret: %s", all)
		}
	}
	if got := describe("app", Set{Name: setRole, Value: role, Secret: true}.Layer()); !strings.HasSuffix(got, " ROLE") {
		t.Errorf("a role's ARN is no secret, and gave %q", got)
	}
}

func TestADocumentKeepsItsLines(t *testing.T) {
	values := document.Value{Raw: []byte("{\"serviceAccount\":\n{\"annotations\":\n{\"" + facts.RoleAnnotation + "\":\"r\"}}}"), File: "f", Line: 10}
	var s facts.Snapshot
	Read(Release{Name: "web", Namespace: "ns", Layers: []Layer{Document(values, facts.Origin{})}}, &s)
	if got := s.ServiceAccounts[0].Origin.String(); got != "f:12" {
		t.Errorf("got %s", got)
	}
}
