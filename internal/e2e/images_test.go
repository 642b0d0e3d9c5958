package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

// python is a layer with installed packages, each given as NAME-VERSION.
func python(packages ...string) lab.Layer {
	layer := lab.Layer{}
	for _, p := range packages {
		name, version, _ := strings.Cut(p, "-")
		layer["usr/lib/python3/site-packages/"+p+".dist-info/METADATA"] = "Name: " + name + "\nVersion: " + version + "\n"
	}
	return layer
}

func running(image string) *lab.World {
	return setups.Setup{Build: func(s *setups.Scene) { s.Template().Containers[0].Image = image }}.World()
}

func TestImagesAreReadOnlyWhenAskedFor(t *testing.T) {
	registry := lab.NewRegistry(t, "", "")
	image, _ := registry.Push("api:1", python("botocore-1.10.0", "kubernetes-10.0.1"))
	folder := saved(t, running(image))
	run(t, "doctor", "-f", folder).want(0, "--images")
	run(t, "migrate", "--to", "pod-identity", "-f", folder).want(0, "SDK versions")
	if registry.BlobReads.Load() > 0 {
		t.Fatal("-f alone reached a registry")
	}
	run(t, "doctor", "-f", folder, "--images").want(1, "error[sdk-unsupported]", "botocore 1.12.200", "warning[kubernetes-client-outdated]")
	run(t, "doctor", "-f", saved(t, running(registry.Host+"/absent:1")), "--images").want(0, "the SDK in "+registry.Host+"/absent:1")
}

func TestASavedImageIsJudged(t *testing.T) {
	file := filepath.Join(t.TempDir(), "api.tar")
	lab.SaveImage(t, file, "example.test/api:1", python("botocore-1.35.0"))
	run(t, "doctor", "--chains", "-f", saved(t, running("example.test/api:1")), "-f", file).want(0, "✓ sdk", "botocore 1.35.0")
}

func TestALiveMigrationReadsTheImages(t *testing.T) {
	registry := lab.NewRegistry(t, "", "")
	old, _ := registry.Push("api:1", python("botocore-1.29.0"))
	start(t, running(old))
	run(t, "migrate", "--to", "pod-identity").want(1, "too old for Pod Identity").lacks("create-pod-identity-association")
	run(t, "migrate", "--to", "pod-identity", "--images=false").want(0, "require_doctor")
	recent, _ := registry.Push("api:2", python("botocore-1.35.0"))
	start(t, running(recent))
	run(t, "migrate", "--to", "pod-identity").want(0, "create-pod-identity-association").lacks("require_doctor", "SDK versions")
}

func TestAWorkloadThatFailsItsTrialMovesBack(t *testing.T) {
	w := setups.Setup{Build: func(s *setups.Scene) {
		s.AddApp("shop", "cart", s.AddRole(lab.RoleARN("cart"), lab.Web(lab.Subject("shop:cart"))).ARN).Run("node-a")
	}}.World()
	b := start(t, w)
	script := run(t, "migrate", "--to", "pod-identity", "--images=false").want(0).out
	const tooOld = `Ignoring, HTTP credential provider invalid endpoint host, "169.254.170.23", only loopback hosts are allowed.`
	must(t, b.kube.ServeLogs(t.Context(), map[facts.Key]lab.Log{{}: {Current: tooOld}}))
	out, _, err := b.execute(script)
	if err == nil || !strings.Contains(out, "sdk-unsupported") || !strings.Contains(out, "payments/api is back on IRSA") || strings.Contains(out, "cart\" successfully") {
		t.Fatalf("want a stop after one workload, got %v: %s", err, out)
	}
	if len(w.Cluster.Associations) > 0 {
		t.Errorf("associations remain: %v", w.Cluster.Associations)
	}
	run(t, "doctor", "--chains", "--no-logs").want(0, "2 ok").lacks("Pod Identity)")
}
