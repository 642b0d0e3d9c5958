package e2e

import (
	"context"
	"os"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

// startTofu gives OpenTofu a live cluster with no workloads, and an account in moto.
func startTofu(t *testing.T) (*lab.Tofu, *bench) {
	lab.Need(t, "tofu")
	b := start(t, lab.NewWorld())
	account, err := startMoto(t).ServeCluster(t.Context())
	must(t, err)
	t.Cleanup(account.Close)
	t.Setenv("AWS_ENDPOINT_URL_IAM", account.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", account.URL)
	tofu := lab.NeedTofu(t, account.URL)
	tofu.Env = append(tofu.Env, "KUBE_CONFIG_PATH="+os.Getenv("KUBECONFIG"))
	return tofu, b
}

func TestPlanTerraformPairsAgain(t *testing.T) {
	if !golden.Updating() {
		t.Skip("it takes minutes, and runs with -update")
	}
	tofu, _ := startTofu(t)
	registry := regexp.MustCompile(`("(?:provider_name|full_name)":")registry\.[^/]+`)
	timestamp := regexp.MustCompile(`"timestamp":"[^"]*",`)
	for _, version := range pairVersions(t) {
		t.Run(version.name(), func(t *testing.T) {
			version.enter(t, t.ArtifactDir())
			must(t, tofu.Plan(t.Context(), "."))
			plan, err := os.ReadFile("plan.json")
			must(t, err)
			plan = timestamp.ReplaceAll(registry.ReplaceAll(plan, []byte("${1}example.com")), nil)
			must(t, os.WriteFile(version.savedPlan(), plan, 0o644))
			if o, report := version.judge(t, "plan.json", "tfplan"); o.exit != 3 || !version.ReadsFiles {
				version.wantDecided(o, report)
			}
		})
	}
}

func TestAPlanGetsTheVerdictOfWhatItApplies(t *testing.T) {
	tofu, b := startTofu(t)
	for _, version := range pairVersions(t) {
		// Its role's name is generated, and the mistake is in the trust policy.
		if version.pair != "count" {
			continue
		}
		t.Run(version.name(), func(t *testing.T) {
			world := lab.NewWorld()
			// Loading an object creates its namespace.
			world.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "payments", Name: "settings"}})
			must(t, b.kube.LoadWorld(t.Context(), world))
			version.enter(t, t.TempDir())
			must(t, tofu.Plan(t.Context(), "."))
			planned, before := version.judge(t, "plan.json", "tfplan")

			t.Cleanup(func() {
				must(t, b.kube.DeleteAllOf(context.Background(), &corev1.ServiceAccount{}, client.InNamespace("payments")))
			})
			_, err := tofu.Run(t.Context(), ".", "apply", "tfplan")
			must(t, err)
			applied, after := doctor(t, "-n", "payments")

			version.wantDecided(applied, after)
			version.wantDecided(planned, before)
			for _, who := range version.ServiceAccounts {
				if verdictOf(before, who) != verdictOf(after, who) {
					t.Errorf("the verdict on %s differs between %s and %s", who, planned, applied)
				}
			}
		})
	}
}
