package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/finding"
)

const templates = "../../testdata/cloudformation/"

func templateText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(templates + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func folderWith(t *testing.T, texts map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range texts {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestCloudFormationTemplates(t *testing.T) {
	const volumes, worker = "kube-system/ebs-csi-controller-sa", "payments/worker"
	const issuer = `!Select [1, !Split ["//", !GetAtt Cluster.OpenIdConnectIssuerUrl]]`
	const agent = "AddonName: eks-pod-identity-agent"
	judgeExamples(t, templateText(t, "shop.yaml"), []example{
		{name: "right", who: volumes, verdict: finding.OK, says: "have their defaults"},
		{name: "with an issuer", flags: []string{"--issuer", "https://" + declaredIssuer}, who: volumes, verdict: finding.OK},
		{name: "a parameter", flags: []string{"--var", "Namespace=shop"}, who: "shop/worker", verdict: finding.OK},
		{name: "a false condition", flags: []string{"--var", "Stage=test"}, who: worker},
		{
			name: "another subject", edits: []string{"ebs-csi-controller-sa", "ebs"},
			who: volumes, verdict: finding.Broken, check: finding.TrustSubjectMismatch, line: 41, exit: 1,
		},
		{
			name: "the issuer with its scheme", edits: []string{issuer, "!GetAtt Cluster.OpenIdConnectIssuerUrl"},
			who: volumes, verdict: finding.Broken, check: finding.TrustConditionKeyMismatch, line: 41, exit: 1,
		},
		{
			name: "an escaped variable", edits: []string{"${Issuer}:sub", "${!Issuer}:sub"},
			who: volumes, verdict: finding.Broken, check: finding.TrustConditionKeyMismatch, line: 41, exit: 1, says: "under Fn::Sub",
		},
		{
			name: "no session tags", edits: []string{", sts:TagSession", ""},
			who: worker, verdict: finding.Broken, check: finding.TrustActionMissing, line: 67, exit: 1,
		},
		{
			name: "no agent", edits: []string{agent, "AddonName: coredns"}, who: worker, verdict: finding.Broken, exit: 1, says: "agent-missing",
			more: "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: worker, namespace: payments}\n" +
				"spec: {template: {spec: {serviceAccountName: worker, containers: [{name: worker}]}}}\n",
		},
		{
			name: "a part of a stand-in", edits: []string{issuer, `!Select [0, !Split ["B", !GetAtt Cluster.OpenIdConnectIssuerUrl]]`},
			who: volumes, verdict: finding.Unknown, exit: 3, says: "takes apart",
		},
		{
			name: "a dynamic reference", edits: []string{issuer, `"{{resolve:ssm:issuer}}"`},
			who: volumes, verdict: finding.Unknown, exit: 3, says: "{{resolve:",
		},
		{name: "an import", edits: []string{issuer, "!ImportValue issuer"}, who: volumes, verdict: finding.Unknown, exit: 3, says: "imports issuer"},
		{
			name: "an unknown condition", edits: []string{"[!Ref Stage, prod]", "[!Ref AWS::Region, eu-west-1]"},
			who: worker, verdict: finding.Unknown, exit: 3, says: "--var AWS::Region=",
		},
		{name: "no value", edits: []string{"Default: payments", "MinLength: 1"}, who: volumes, verdict: finding.OK, exit: 3, says: "--var Namespace="},
		{name: "a cycle", edits: []string{"[!Ref Stage, prod]", "[!If [IsTest, a, b], a]"}, who: worker, verdict: finding.Unknown, exit: 3, says: "depends on itself"},
		{name: "a macro", edits: []string{"AWSTemplateFormatVersion: 2010-09-09", "Transform: Ours"}, who: worker, verdict: finding.OK, exit: 3, says: "a macro"},
		{
			name: "a loop", edits: []string{"\nResources:\n", "\nResources:\n  Fn::ForEach::All: [N, [a], {A: {Type: AWS::EKS::PodIdentityAssociation}}]\n"},
			who: worker, verdict: finding.OK, exit: 3, says: "loops",
		},
		{
			name: "a manifest beside it", flags: []string{"--var", "AWS::AccountId=011122223333"}, who: "shop/api", verdict: finding.Broken, exit: 1,
			more: annotatedAccount("api", "arn:aws:iam::011122223333:role/prod-worker"), check: finding.TrustPrincipalMismatch, line: 66,
		},
	})
}

func TestLiteralConditionKey(t *testing.T) {
	judgeExamples(t, templateText(t, "literal-key.yaml"), []example{
		{name: "alone", check: finding.TrustConditionKeyMismatch, line: 19, exit: 1, says: "under Fn::Sub"},
		{
			name: "with its value and a service account", flags: []string{"--var", "Issuer=" + declaredIssuer, "--issuer", "https://" + declaredIssuer},
			more: annotatedAccount("api", "arn:aws:iam::111122223333:role/api"),
			who:  "shop/api", verdict: finding.Broken, check: finding.TrustConditionKeyMismatch, line: 19, exit: 1,
		},
	})
}

func TestNoEchoStaysOutOfReports(t *testing.T) {
	text := strings.Replace(templateText(t, "shop.yaml"), "Default: payments", "Default: hunter2\n    NoEcho: true", 1)
	file := write(t, "shop.yaml", text)
	result, _ := doctor(t, "-f", file)
	result.want(3, "NoEcho")
	if strings.Contains(result.String(), "hunter2") {
		t.Errorf("the report has the value: %s", result)
	}
	run(t, "doctor", "-f", file, "--var", "Namespace=hunter2").want(2, "leave out --var Namespace")
}

func TestEachClusterOfCDKIsAnEnvironment(t *testing.T) {
	texts := map[string]string{}
	for _, name := range []string{"irsa-new", "irsa-imported", "irsa-eks-v2", "pod-identity"} {
		texts[name+".template.json"] = templateText(t, name+".template.json")
	}
	result, report := doctor(t, "-f", folderWith(t, texts))
	result.want(1, string(finding.TrustSubjectMismatch))
	if len(report.Clusters) != len(texts) {
		t.Errorf("want %d environments: %s", len(texts), result)
	}
}

func TestWhatCDKSynthesizes(t *testing.T) {
	const imported = "oidc.eks.eu-west-1.amazonaws.com/id/0123456789ABCDEF0123456789ABCDEF"
	provider := write(t, "provider.json", `{"Url": "`+imported+`", "ClientIDList": ["sts.amazonaws.com"], "ThumbprintList": []}`)
	for _, c := range []struct {
		name, who string
		flags     []string
		verdict   finding.Verdict
		exit      int
	}{
		{"irsa-new", "payments/api", nil, finding.OK, 1},
		{"irsa-new", "payments/worker", nil, finding.Broken, 1},
		{"irsa-eks-v2", "payments/api", nil, finding.OK, 0},
		{"pod-identity", "payments/api", []string{"--fail-on", "warning"}, finding.OK, 0},
		{"irsa-imported", "payments/api", nil, finding.Unknown, 3},
		{"irsa-imported", "payments/api", []string{"--issuer", "https://" + imported, "-f", provider}, finding.OK, 0},
		{"irsa-imported", "payments/api", []string{"--issuer", "https://" + declaredIssuer}, finding.Broken, 1},
	} {
		result, report := doctor(t, append(c.flags, "-f", templates+c.name+".template.json")...)
		result.want(c.exit)
		if got := verdictOf(report, c.who); got != c.verdict {
			t.Errorf("%s: %s is %q, want %q: %s", c.name, c.who, got, c.verdict, result)
		}
	}
}

func TestCDKOutFolder(t *testing.T) {
	const deployRole = `"arn:${AWS::Partition}:iam::444455556666:role/cdk-deploy"`
	folder := folderWith(t, map[string]string{
		"cdk.out":            `{"version": "48.0.0"}`,
		"shop.template.json": templateText(t, "pod-identity.template.json"),
		"manifest.json": `{"version": "48.0.0", "artifacts": {"shop": {"type": "aws:cloudformation:stack", "environment": "aws://444455556666/eu-west-1",
			"additionalMetadataFile": "shop.metadata.json", "properties": {"templateFile": "shop.template.json", "assumeRoleArn": ` + deployRole + `}}}}`,
		"shop.assets.json":   `{"version": "48.0.0", "files": {"a": {"destinations": {"b": {"assumeRoleArn": ` + deployRole + `}}}}}`,
		"shop.metadata.json": `{"/shop/Api": [{"type": "aws:cdk:logicalId", "data": "PodIdentityAssociation"}]}`,
		"tree.json":          `{"version": "tree-0.1", "tree": {"id": "pods.eks.amazonaws.com"}}`,
		"asset." + strings.Repeat("0a", 32) + "/sa.yaml": annotatedAccount("example", "arn:aws:iam::111122223333:role/example"),
	})
	result, _ := doctor(t, "-f", folder)
	result.want(0, "arn:aws:iam::444455556666:role/shop-ClusterApiRole")
}

func TestNestedStacksAndImports(t *testing.T) {
	cluster := templateText(t, "shop.yaml") + "Outputs:\n  Name: {Value: !Ref Cluster, Export: {Name: shop-cluster}}\n" +
		"  Role: {Value: !GetAtt VolumesRole.Arn, Export: {Name: shop-role}}\n"
	folder := folderWith(t, map[string]string{
		"cluster.template": cluster,
		"apps.cfn": `Resources:
  Mailer:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: parts/binding.yaml
      Parameters: {Name: mailer, Role: !ImportValue shop-role}
`,
		"parts/binding.yaml": `Parameters: {Name: {Type: String}, Role: {Type: String}}
Resources:
  Binding:
    Type: AWS::EKS::PodIdentityAssociation
    Properties: {ClusterName: !ImportValue shop-cluster, Namespace: shop, ServiceAccount: !Sub "${Name}", RoleArn: !Ref Role}
`,
	})
	result, report := doctor(t, "-f", folder)
	result.want(1, string(finding.TrustPrincipalMismatch))
	if verdictOf(report, "shop/mailer") != finding.Broken || verdictOf(report, "payments/worker") != finding.OK {
		t.Errorf("want only shop/mailer broken: %s", result)
	}
}

func TestCloudFormationClusterMayBeDeployed(t *testing.T) {
	for subject, want := range map[string]finding.Verdict{"shop:api": finding.Unknown, "shop:other": finding.Broken} {
		saved := write(t, "api.yaml", annotatedAccount("api", "arn:aws:iam::111122223333:role/api")+savedRole("api", subject))
		if result, report := doctor(t, "-f", templates+"shop.yaml", "-f", saved); verdictOf(report, "shop/api") != want {
			t.Errorf("want %s for a role that trusts %s: %s", want, subject, result)
		}
	}
}
