package admission_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
)

func TestOneVariableOfThePairKeepsTheOtherOut(t *testing.T) {
	pod := facts.PodSpec{
		Annotations: map[string]string{facts.SkipContainersAnnotation: "a, b"},
		Containers:  []facts.Container{{Name: "a"}, {Name: "b"}, {Name: "c", Env: []facts.EnvVar{{Name: facts.EnvRoleARN, Value: "own"}}}},
	}
	admitted := admission.Default.Admit(pod, map[string]string{facts.RoleAnnotation: "role"}, false)
	var got [][2]int
	for _, c := range admitted.Containers {
		got = append(got, [2]int{len(c.Env), len(c.Mounts)})
	}
	if want := [][2]int{{0, 0}, {2, 1}, {1, 1}}; !slices.Equal(got, want) || len(pod.Containers[1].Env) > 0 {
		t.Errorf("got %v variables and mounts, want %v, and the template untouched", got, want)
	}
}

// Each of the webhook's own fixtures has its settings, and the patch that the
// real webhook returns, in annotations.
func TestAgreesWithTheWebhooksFixtures(t *testing.T) {
	outside := os.Getenv("IRSACTL_OUTSIDE_DATA")
	if outside == "" {
		t.Skip("IRSACTL_OUTSIDE_DATA is not set")
	}
	top, _ := filepath.Glob(filepath.Join(outside, "webhook", "*.yaml"))
	nested, _ := filepath.Glob(filepath.Join(outside, "webhook", "*", "*.yaml"))
	if len(top)+len(nested) < 24 {
		t.Fatalf("found only %d fixtures", len(top)+len(nested))
	}
	for _, path := range append(top, nested...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var pod, patched corev1.Pod
			text, readErr := os.ReadFile(path)
			text, convertErr := yaml.YAMLToJSON(text)
			if err := cmp.Or(readErr, convertErr, json.Unmarshal(text, &pod)); err != nil {
				t.Fatal(err)
			}
			setting := func(name string) string { return pod.Annotations["testing.eks.amazonaws.com/"+name] }
			patch, patchErr := jsonpatch.DecodePatch([]byte(setting("expectedPatch")))
			text, applyErr := patch.Apply(text)
			if err := cmp.Or(patchErr, applyErr, json.Unmarshal(text, &patched)); err != nil {
				t.Fatal(err)
			}
			webhook := admission.Default
			webhook.Region, webhook.AgentURI = setting("handler/region"), setting("containercredentials/uri")
			webhook.PodIdentity = admission.Token{
				Volume: setting("containercredentials/volumeName"), Mount: setting("containercredentials/mountPath"),
				File: setting("containercredentials/tokenPath"), Audience: setting("containercredentials/audience"),
			}
			annotations := map[string]string{
				facts.RoleAnnotation:        setting("serviceAccount/roleArn"),
				facts.AudienceAnnotation:    cmp.Or(setting("serviceAccount/audience"), facts.STSAudience),
				facts.RegionalSTSAnnotation: cmp.Or(setting("serviceAccount/sts-regional-endpoints"), setting("handler/injectSTS")),
				facts.ExpirationAnnotation:  cmp.Or(setting("serviceAccount/token-expiration"), setting("handler/expiration")),
			}
			got := webhook.Admit(convert.PodManifest(&pod, facts.Origin{}).Template, annotations, webhook.AgentURI != "")
			want := convert.PodManifest(&patched, facts.Origin{}).Template
			// Under Pod Identity, the default lifetime is shortened by a random amount.
			if token := &want.Volumes[0].Tokens; len(*token) > 0 && (*token)[0].Seconds == 79200 {
				(*token)[0].Seconds = webhook.Seconds
			}
			if !reflect.DeepEqual(got.Containers, want.Containers) || !reflect.DeepEqual(got.Volumes, want.Volumes) {
				t.Errorf("got  %+v %+v\nwant %+v %+v", got.Containers, got.Volumes, want.Containers, want.Volumes)
			}
		})
	}
}
