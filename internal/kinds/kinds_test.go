package kinds

import (
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]facts.Ref{
		"deploy/x":                          {Kind: "Deployment"},
		"Deployments.v1.apps/x":             {Kind: "Deployment"},
		"pods.v1./x":                        {Kind: "Pod"},
		"sts/x":                             {Kind: "StatefulSet"},
		"statefulset.apps.kruise.io/x":      {Kind: "StatefulSet", Group: "apps.kruise.io"},
		"ro/x":                              {Kind: "Rollout", Group: "argoproj.io"},
		"rollouts.v1alpha1.argoproj.io/x":   {Kind: "Rollout", Group: "argoproj.io"},
		"providerconfig/x":                  {Kind: "ProviderConfig", Group: "aws.upbound.io"},
		"providerconfig.aws.m.upbound.io/x": {Kind: "ProviderConfig", Group: "aws.m.upbound.io"},
		"pv/x":                              {Kind: "PersistentVolume"},
		"role/path/x":                       {Kind: facts.RoleKind},
		"Widget/x":                          {Kind: "Widget"},
		"job.batch.volcano.sh/x":            {Kind: "job", Group: "batch.volcano.sh"},
		"backup.velero.io/x":                {Kind: "backup", Group: "velero.io"},
	} {
		want.Name = "x"
		if got, err := ParseTarget(text); err != nil || got != want {
			t.Errorf("%s: got %#v, %v; want %#v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "api", "deploy/", "/x", "deploy/shop/x", "./manifests/x", "arn:aws:s3:::bucket"} {
		if got, err := ParseTarget(text); err == nil {
			t.Errorf("%q was read as %#v", text, got)
		}
	}
}

func TestEveryRowIsFoundByItsOwnName(t *testing.T) {
	sawCustom := false
	for _, kind := range All {
		if sawCustom && kind.IsBuiltIn() {
			t.Errorf("%s comes after a custom kind, which would take its spellings", kind.Name)
		}
		sawCustom = sawCustom || !kind.IsBuiltIn()
		if len(kind.Versions) == 0 || (kind.Category == CustomWorkload) != (len(kind.Parts) > 0) {
			t.Errorf("the row of %s is incomplete", kind.Name)
		}
		if kind.Name == facts.RoleKind {
			continue
		}
		ref, err := ParseTarget(kind.Resource() + "/x")
		if found, _ := Of(ref); err != nil || found.Resource() != kind.Resource() {
			t.Errorf("%s was found as %s, %v", kind.Resource(), found.Resource(), err)
		}
	}
}
