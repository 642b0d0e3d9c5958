package custom

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

// read converts the object "x" of a kind, whose other members are given as YAML.
func read(t *testing.T, spelling, members string) *facts.Snapshot {
	t.Helper()
	ref, _ := kinds.ParseTarget(spelling + "/x")
	kind, _ := kinds.Of(ref)
	if !strings.HasPrefix(members, "metadata") {
		members = "metadata: {name: x}, " + members
	}
	text, err := yaml.YAMLToJSON([]byte("{" + members + "}"))
	if err != nil {
		t.Fatal(err)
	}
	found, reads := Read(kind.APIVersion(kind.Versions[0]), kind.Name, text, facts.Origin{}, "ns")
	if !reads {
		t.Fatalf("%s is not read", spelling)
	}
	return found
}

func join(words ...string) string { return strings.Join(strings.Fields(strings.Join(words, " ")), " ") }

func describeHop(h facts.Hop) string {
	if h.Tags == nil {
		return join(h.RoleARN, h.ExternalID)
	}
	return join(h.RoleARN, h.ExternalID, fmt.Sprint(h.Tags, h.TransitiveTags))
}

// describe puts what the rules read of each fact on one line.
func describe(s *facts.Snapshot) string {
	var parts []string
	for _, w := range s.Workloads {
		parts = append(parts, join(w.Part, "as", w.Template.ServiceAccount, w.TemplateFrom.Name, w.Flaw, strings.Repeat("stray ", len(w.Strays))))
	}
	for _, a := range s.ServiceAccounts {
		parts = append(parts, join(a.GeneratedBy.Kind, "generates", a.String(), a.Annotations[facts.RoleAnnotation]))
	}
	for _, r := range s.Resources {
		for _, q := range r.Requests {
			text := join(string(q.Source), q.ServiceAccount.String(), join(q.Audiences...), describeHop(q.Role), q.Authentication.Name, q.IdentityOwner)
			for _, h := range q.Hops {
				text += " > " + describeHop(h)
			}
			parts = append(parts, text)
		}
		for _, reference := range r.References {
			parts = append(parts, join(reference.Namespace, reference.String()))
		}
		parts = append(parts, slices.Concat([]string{r.Flaw}, r.TokenAudiences, r.Services)...)
	}
	for _, role := range s.TokenRoles {
		parts = append(parts, fmt.Sprint(role.MintsAny, role.Mints))
	}
	for _, binding := range s.RoleBindings {
		parts = append(parts, join(binding.Role.String(), join(binding.Subjects...)))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func TestRead(t *testing.T) {
	const annotated = `{annotations: {eks.amazonaws.com/role-arn: R}}`
	for _, c := range []struct{ kind, members, want string }{
		{"ss", `spec: {provider: {vault: {}}}`, ""},
		{"ss", `spec: {provider: {aws: {additionalRoles: [A], role: B, externalID: E}}}`, "controller > A > B E"},
		{"ss", `spec: {provider: {aws: {auth: {secretRef: {}, jwt: {serviceAccountRef: {name: a, audiences: [b]}}}}}}`, "minted-token a b"},
		{"ss", `spec: {provider: {aws: {role: B, sessionTags: [{key: k, value: v}], transitiveTagKeys: [k]}}}`, "controller > B map[k:v] [k]"},
		{
			"css", `spec: {provider: {aws: {role: B, sessionTagsPolicy: Custom, customSessionTags: {k: v}}}}`,
			"controller > B map[esoNamespace: esoStoreKind:ClusterSecretStore esoStoreName:x k:v] []",
		},
		{"ss", `spec: {provider: {aws: {role: [B]}}}`, "spec.provider.aws.role must be a string"},
		{"ecrauthorizationtoken", `spec: {auth: {secretRef: {}, jwt: {serviceAccountRef: {name: a}}}}`, "keys"},
		{"clustergenerator", `spec: {generator: {stsSessionTokenSpec: {role: B}}}`, "controller > B"},
		{"es", `spec: {secretStoreRef: {name: a}, dataFrom: [{sourceRef: {generatorRef: {kind: G, name: b}}}]}`, "SecretStore/a; G/b"},
		{
			"issuer", `spec: {acme: {solvers: [{http01: {}}, {dns01: {route53: {role: A, secretAccessKeySecretRef: {name: ""}}}},
				{dns01: {route53: {role: B, auth: {kubernetes: {serviceAccountRef: {name: a}}}}}}, {dns01: {route53: {accessKeyID: K}}}]}}`,
			"controller > A; minted-token a B; keys",
		},
		{"ta", `spec: {podIdentity: {provider: aws, roleArn: A, externalID: E}}`, "controller A E"},
		{"ta", `spec: {podIdentity: {provider: aws, identityOwner: workload}}`, "workload-role"},
		{"cta", `spec: {podIdentity: {provider: aws-eks}}`, "keda-aws-eks"},
		{
			"so", `spec: {scaleTargetRef: {name: w}, triggers: [{type: cpu}, {type: aws-a, authenticationRef: {name: a}},
				{type: aws-b, metadata: {awsAccessKeyIDFromEnv: K}}, {type: aws-c, metadata: {queueURLFromEnv: Q, identityOwner: operator}}]}`,
			"authentication a; keys; authentication operator; Deployment/w",
		},
		{"sj", `spec: {jobTargetRef: {template: {spec: {serviceAccount: a}}}}`, "as a; ScaledJob/x"},
		{"secretproviderclass", `spec: {provider: aws}`, "pod-irsa"},
		{"secretproviderclass", `spec: {provider: aws, parameters: {usePodIdentity: "True"}}`, "pod-identity"},
		{"csidriver", `metadata: {name: s3.csi.aws.com}, spec: {tokenRequests: [{audience: a}]}`, "a"},
		{"csidriver", `spec: {tokenRequests: [{audience: a}]}`, ""},
		{
			"pv", `spec: {claimRef: {namespace: a, name: b}, csi: {driver: s3.csi.aws.com, volumeAttributes: {authenticationSource: pod}}}`,
			"pod; a PersistentVolumeClaim/b",
		},
		{"pvc", `spec: {volumeName: v}`, "PersistentVolume/v"},
		{"ocirepo", `spec: {provider: aws, serviceAccountName: a}`, "minted-token a"},
		{"ocirepo", `spec: {provider: generic, serviceAccountName: a}`, ""},
		{"ks", `spec: {serviceAccountName: a, decryption: {provider: sops, serviceAccountName: b}}`, "minted-token b"},
		{
			"providerconfig", `spec: {credentials: {source: WebIdentity, webIdentity: {roleARN: A}}, assumeRoleChain: [{roleARN: B}]}`,
			"controller-token A > B",
		},
		{"iamroleselector", `spec: {arn: A, resourceTypeSelector: [{group: s3.services.k8s.aws}]}`, "controller > A; s3"},
		{"clusterrole", `rules: [{apiGroups: ["*"], resources: ["*/token"], verbs: [create], resourceNames: [a]}]`, "false [a]"},
		{"clusterrole", `rules: [{apiGroups: [""], resources: [serviceaccounts], verbs: ["*"]}]`, "false []"},
		{"clusterrole", `rules: [{apiGroups: [""], resources: ["*"], verbs: ["*"]}]`, "true []"},
		{
			"rolebinding", `roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: ann}, {kind: ServiceAccount, name: a}]`,
			"Role/r system:serviceaccount:ns:a",
		},

		{"ro", `spec: {template: {spec: {containers: [{name: c, ports: [{containerPort: "${PORT}"}]}]}}}`, "as default"},
		{"ro", `spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: d}}`, "as d"},
		{"ro", `spec: {}`, "as spec.template must be set"},
		{
			"cwf", `spec: {workflowSpec: {templates: [{name: s}, {name: t, serviceAccountName: a}]}}`,
			"as it leaves its ServiceAccount to a workflow template, a patch or the controller's defaults; t as a",
		},
		{"sparkapp", `spec: {sparkConf: {spark.kubernetes.authenticate.driver.serviceAccountName: a}}`, "driver as a; executor as a"},
		{"flinkdep", `spec: {taskManager: {podTemplate: {spec: {serviceAccountName: a}}}}`, "jobManager as default; taskManager as a"},
		{
			"raycluster", `spec: {enableInTreeAutoscaling: true, headGroupSpec: {template: {}}, workerGroupSpecs: [{groupName: g, template: {}}]}`,
			"head as x; g as default; RayCluster generates ns/x",
		},
		{"isvc", `spec: {predictor: {serviceAccountName: a}}`, "predictor as a"},
		{"cluster", `spec: {serviceAccountTemplate: {metadata: ` + annotated + `}}`, "as x; Cluster generates ns/x R"},
		{"kc", `spec: {template: {serviceAccount: {metadata: ` + annotated + `}}}`, "as x-connect; KafkaConnect generates ns/x-connect R"},
		{"otelcol", `metadata: {name: x, ` + annotated[1:], "as x-collector; OpenTelemetryCollector generates ns/x-collector R"},
		{"otelcol", `metadata: {name: x, ` + annotated[1:] + `, spec: {serviceAccount: a}`, "as a stray"},
	} {
		if got := describe(read(t, c.kind, c.members)); got != c.want {
			t.Errorf("%s %s\n got %s\nwant %s", c.kind, c.members, got, c.want)
		}
	}
}

func TestATemplateKeepsWhatDecidesItsIdentity(t *testing.T) {
	template := read(t, "ro", `spec: {template: {spec: {
		containers: [{name: c, env: [{name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: s, key: k}}}, {name: PASSWORD, value: p}]}],
		volumes: [{name: v, csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {secretProviderClass: class}}}]}}}`).Workloads[0].Template
	want := []facts.EnvVar{{Name: "AWS_ACCESS_KEY_ID", Hidden: true, From: facts.Ref{Kind: "Secret", Name: "s"}, FromKey: "k"}}
	if !slices.Equal(template.Containers[0].Env, want) || template.Volumes[0].SecretProviderClass != "class" {
		t.Errorf("got %+v", template)
	}
}

const store = `{"metadata": {"name": "x"},
"spec": {"provider": {
  "aws": {
    "additionalRoles": [
      "A"],
    "role":
      "B"}}}}`

func TestAFieldHasItsLine(t *testing.T) {
	found, _ := Read("external-secrets.io/v1", "SecretStore", []byte(store), facts.Origin{File: "f", Line: 10}, "")
	request := found.Resources[0].Requests[0]
	got := fmt.Sprint(found.Resources[0].Proposed, request.Setting, request.Hops[0].Field, request.Hops[1].Field)
	if want := "true {spec.provider.aws 12} {spec.provider.aws.additionalRoles[0] 14} {spec.provider.aws.role 15}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnUnknownVersionIsAFlaw(t *testing.T) {
	found, _ := Read("external-secrets.io/v9", "SecretStore", []byte(store), facts.Origin{}, "")
	if got := describe(found); got != "irsactl does not know the version external-secrets.io/v9" || found.Resources[0].Name != "x" {
		t.Errorf("got %+v", found.Resources)
	}
}

func TestEveryCustomKindReportsDamagedInput(t *testing.T) {
	for _, kind := range kinds.All {
		for _, text := range []string{"", "[]", "{", `{"metadata":{"name":"x"},"spec":7}`, store[:len(store)-9]} {
			found, reads := Read(kind.APIVersion(kind.Versions[0]), kind.Name, []byte(text), facts.Origin{File: "f", Line: 1}, "")
			if kind.IsBuiltIn() {
				continue
			}
			flawed := reads && (len(found.Resources) == 1 && found.Resources[0].Flaw != "" || len(found.Workloads) == 1 && found.Workloads[0].Flaw != "")
			if !flawed {
				t.Errorf("%s %q: got %+v", kind.Name, text, found)
			}
		}
	}
}
