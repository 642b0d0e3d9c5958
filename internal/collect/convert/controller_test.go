package convert

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestControllerSettings(t *testing.T) {
	env := []corev1.EnvVar{
		{Name: "POD_NAMESPACE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
		{Name: "ACK_SYSTEM_NAMESPACE", Value: "ack"},
	}
	type flags = map[string]string
	for _, c := range []struct {
		image, app, args string
		want             facts.ControllerSettings
	}{
		{
			image: "mirror:5000/cert-manager-controller:v1.21.0@sha256:0",
			args:  "--v=2 --cluster-resource-namespace=$(POD_NAMESPACE) --issuer-ambient-credentials extra",
			want: facts.ControllerSettings{
				Name: facts.CertManager, Version: "v1.21.0",
				Flags: flags{"cluster-resource-namespace": "home", "issuer-ambient-credentials": "true"},
			},
		},
		{
			image: "public.ecr.aws/aws-controllers-k8s/s3-controller", args: "--watch-namespace $(UNSEEN) --feature-gates A=true --feature-gates=B=true",
			want: facts.ControllerSettings{
				Name: facts.ACK, Service: "s3",
				Flags: flags{"watch-namespace": facts.AfterApply, "feature-gates": "A=true,B=true", "system-namespace": "ack"},
			},
		},
		{image: "xpkg.upbound.io/upbound/provider-aws-s3", want: facts.ControllerSettings{Name: facts.Crossplane, Service: "s3"}},
		{image: "rebuilt", app: "keda-operator", want: facts.ControllerSettings{Name: facts.KEDA}},
		{image: "xpkg.upbound.io/upbound/provider-family-aws"},
		{image: "ghcr.io/external-secrets/external-secrets", args: "webhook --port=10250"},
		{image: "ghcr.io/kedacore/keda-metrics-apiserver"},
		{image: "aws-mountpoint-s3-csi-driver", args: "/bin/aws-s3-csi-mounter"},
		{image: "shop/s3-controller"},
	} {
		var got facts.ControllerSettings
		containers := []corev1.Container{{Image: c.image, Args: strings.Fields(c.args), Env: env}}
		if settings := controllerSettings("home", map[string]string{"app": c.app}, containers); settings != nil {
			got = *settings
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.image, got, c.want)
		}
	}
}
