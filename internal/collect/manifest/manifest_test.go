package manifest

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/formattest"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

func newHandler() *formattest.Handler {
	return &formattest.Handler{Recognises: Recognises, Read: Reader{Namespace: "pay"}.Read}
}

func read(text string) (*facts.Snapshot, error) {
	batches, err := document.ReadYAML(strings.NewReader(text), "f", newHandler)
	if err != nil {
		return nil, err
	}
	return batches[0].Over(nil, merge.Choice{})
}

func object(apiVersion, kind, rest string) string {
	return "apiVersion: " + apiVersion + "\nkind: " + kind + "\n" + rest + "\n"
}

// inventory lists what a snapshot holds, in a form that a table can state.
func inventory(s *facts.Snapshot) string {
	var items []string
	for _, w := range s.Workloads {
		items = append(items, fmt.Sprintf("%s %s as %s", w.Kind, w.Key, w.Template.ServiceAccount))
	}
	for _, a := range s.ServiceAccounts {
		items = append(items, fmt.Sprintf("account %s=%s", a.Key, a.Annotations[facts.RoleAnnotation]))
	}
	for _, r := range s.Resources {
		items = append(items, fmt.Sprintf("%s %s", r.Kind, r.Key))
	}
	for _, u := range s.Unread {
		items = append(items, "unread "+u.What)
	}
	for name, count := range map[string]int{
		"running": len(s.Pods), "finished": len(s.FinishedPods), "role": len(s.TokenRoles), "binding": len(s.RoleBindings),
		"skipped": s.Skipped.Objects,
	} {
		items = append(items, slices.Repeat([]string{name}, count)...)
	}
	slices.Sort(items)
	return strings.Join(items, "; ")
}

const (
	named       = "metadata: {name: a}\n"
	role        = "arn:aws:iam::111122223333:role/r"
	annotations = "{annotations: {eks.amazonaws.com/role-arn: R}}"
	pods        = "{template: {spec: {serviceAccountName: s, containers: [{name: c}]}}}"
	rbac        = "rbac.authorization.k8s.io/v1"
	flux        = "kustomize.toolkit.fluxcd.io/v1"
)

func TestEachKindGivesItsFacts(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, rest, want string }{
		{"apps/v1", "Deployment", named + "spec: " + pods, "Deployment pay/a as s"},
		{"extensions/v1beta1", "Deployment", named + "spec: " + pods, "Deployment pay/a as s"},
		{"batch/v1", "CronJob", named + "spec: {jobTemplate: {spec: " + pods + "}}", "CronJob pay/a as s"},
		{"argoproj.io/v1alpha1", "Rollout", named + "spec: " + pods, "Rollout pay/a as s"},
		{"batch.volcano.sh/v1alpha1", "Job", named + "spec: " + pods, "skipped; unread Job"},
		{"kafka.strimzi.io/v1", "KafkaConnector", named, "skipped"},
		{"v1", "Service", named, "skipped"},
		{"v1", "Pod", named + "spec: {containers: [{name: c}]}", "Pod pay/a as default"},
		{"v1", "Pod", named + "spec: {containers: [{name: c}]}\nstatus: {phase: Running}", "running"},
		{"v1", "Pod", named + "spec: {containers: [{name: c}]}\nstatus: {phase: Failed}", "finished"},
		{"external-secrets.io/v1", "SecretStore", named + "spec: {provider: {aws: {role: '" + role + "'}}}", "SecretStore pay/a"},
		{"external-secrets.io/v1", "SecretStore", named + "spec: {provider: {vault: {}}}", "SecretStore pay/a; skipped"},
		{rbac, "ClusterRole", named + "rules: []", "role; skipped"},
		{rbac, "RoleBinding", named + "subjects: [{kind: ServiceAccount, name: s}]", "binding; skipped"},
		{"v1", "PersistentVolumeClaim", named + "spec: {volumeName: v}", "PersistentVolumeClaim pay/a; skipped"},
		{"v1", "Namespace", "metadata: {name: a, annotations: {services.k8s.aws/team-id: t}}", "Namespace a"},
		{"v1", "ConfigMap", "metadata: {name: ack-role-team-map}\ndata: {t: '" + role + "'}", "ConfigMap pay/ack-role-team-map"},
		{"v1", "ConfigMap", named + "data: {t: '" + role + "'}", ""},
		{
			"postgresql.cnpg.io/v1", "Cluster", named + "spec: {serviceAccountTemplate: {metadata: " + annotations + "}}",
			"Cluster pay/a as a; account pay/a=R",
		},
		{
			"opentelemetry.io/v1beta1", "OpenTelemetryCollector", "metadata: {name: a, annotations: {eks.amazonaws.com/role-arn: R}}",
			"OpenTelemetryCollector pay/a as a-collector; account pay/a-collector=R",
		},
		{"helm.toolkit.fluxcd.io/v2", "HelmRelease", named + "spec: {values: " + annotations + "}", "skipped; unread HelmRelease"},
		{flux, "Kustomization", named + "spec: {commonMetadata: " + annotations + "}", "Kustomization pay/a; skipped; unread Kustomization"},
		{flux, "Kustomization", named + "spec: {serviceAccountName: s}", "Kustomization pay/a; skipped"},
		{
			"monitoring.coreos.com/v1", "Prometheus", named + "spec: {containers: [{env: [{name: AWS_ROLE_ARN, value: R}]}]}",
			"Prometheus pay/a as default; unread Prometheus",
		},
	} {
		s, err := read(object(test.apiVersion, test.kind, test.rest))
		if err != nil {
			t.Errorf("%s: %v", test.kind, err)
		} else if got := inventory(s); got != test.want {
			t.Errorf("%s %s:\n got %s\nwant %s", test.kind, test.rest, got, test.want)
		}
	}
}

func TestWhatKubernetesWouldMisreadIsRefused(t *testing.T) {
	const misplaced = "spec:\n  serviceAccountName: s\n  template: {spec: {containers: [{name: c}]}}"
	for _, test := range []struct{ apiVersion, kind, rest, want string }{
		{"external-secrets.io/v1", "Secretstore", named, `f:2: the kind "Secretstore" must be spelt "SecretStore"`},
		{"external-secrets.io/v1", "SecretStore", "spec: {provider: {aws: {}}}", "f:1: the SecretStore has no metadata.name"},
		{"v1", "Serviceaccount", named, `f:2: the kind "Serviceaccount" must be spelt "ServiceAccount"`},
		{"v1", "ServiceAccount", named + "annotations: {eks.amazonaws.com/role-arn: R}", "f:4: Kubernetes would drop this eks."},
		{"v1", "ServiceAccount", named + "kind: Pod", "f:4: kind is given twice"},
		{"v1", "ServiceAccount", "metadata: {}", "f:1: the ServiceAccount has no metadata.name"},
		{"apps/v1", "Deployment", named + misplaced, "f:5: Kubernetes would drop this serviceAccountName; it belongs under spec.template.spec"},
		{"apps/v1", "Deployment", named + "spec: {replicas: 2}", "f:1 has a workload with no containers"},
		{"argoproj.io/v1alpha1", "Rollout", named + misplaced, "f:5: Kubernetes would drop this serviceAccountName"},
		{"argoproj.io/v1alpha1", "Rollout", named + "spec: {Template: {}}", `f:4: the field "Template" must be spelt "template"`},
		{"argoproj.io/v1alpha1", "Rollout", "metadata: {name: '{{ .Release.Name }}'}", "f:1 is a template"},
		{"kustomize.config.k8s.io/v1beta1", "Kustomization", "", "f is a kustomization"},
	} {
		if _, err := read(object(test.apiVersion, test.kind, test.rest)); err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %s", test.kind, err, test.want)
		}
	}
}

func TestAPodKeepsWhatControllersAndVolumesNeed(t *testing.T) {
	s, err := read(object("v1", "Pod", named+`spec:
  containers:
  - name: c
    image: quay.io/jetstack/cert-manager-controller:v1.18.0
    command: ${COMMAND}
    args: [--v, 2, --cluster-resource-namespace=$(POD_NAMESPACE)]
    env: [{name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
  volumes:
  - {name: v, csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {secretProviderClass: db, poll: true}}}`))
	if err != nil {
		t.Fatal(err)
	}
	spec := s.Workloads[0].Template
	if spec.Controller == nil || spec.Controller.Flags["cluster-resource-namespace"] != "pay" || spec.Volumes[0].SecretProviderClass != "db" {
		t.Errorf("got %+v and %+v", spec.Controller, spec.Volumes)
	}
}

func TestAResourceKnowsTheLinesOfItsFields(t *testing.T) {
	store := object("external-secrets.io/v1", "SecretStore", named+"\nspec:\n  provider:\n    aws:\n      role: "+role)
	s, err := read("# above\n" + store + "---\n" + store)
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Resources[0]; !got.Proposed || got.Origin.Line != 2 || got.Requests[0].Hops[0].Field.Line != 9 {
		t.Errorf("got %+v", got)
	}
}

func TestAHelmReleaseKeepsItsLines(t *testing.T) {
	const release = "NAME: api\nNAMESPACE: shop\nSTATUS: deployed\nMANIFEST:\nkind: A\nNOTES:\nprose\n"
	namespace, isRelease := HelmRelease([]byte(release))
	text, err := io.ReadAll(HelmManifests(bufio.NewReader(strings.NewReader(release))))
	if err != nil || !isRelease || namespace != "shop" || string(text) != "\n\n\n\nkind: A\n\n\n" {
		t.Errorf("got %q in %q, %v", text, namespace, err)
	}
}
