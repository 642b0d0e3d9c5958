package sdk

import (
	"fmt"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
)

func packagesOf(list string) []facts.Package {
	var packages []facts.Package
	for _, word := range strings.Fields(list) {
		name, version, _ := strings.Cut(word, "=")
		packages = append(packages, facts.Package{Name: name, Version: version, Path: "/app"})
	}
	return packages
}

func outcome(flaws []Flaw, working []facts.Package) string {
	var words []string
	for _, f := range flaws {
		words = append(words, fmt.Sprintf("%s%s certain=%t", f.Needs, f.MissingModule, f.Certain))
		if f.WorksAtFirst {
			words = append(words, "at first")
		}
	}
	if len(working) > 0 {
		words = append(words, "works")
	}
	return strings.Join(words, " ")
}

func TestJudgeComparesThePackageThatDecides(t *testing.T) {
	for _, c := range []struct{ packages, irsa, podIdentity string }{
		{GoV2Core + "=v1.30.0 " + GoV2Config + "=v1.24.0", "works", "v1.25.0 certain=true"},
		{GoV2Core + "=1.22.1", "", "v1.22.2 certain=true"},
		{GoV2Core + "=1.22.2", "", ""},
		{GoV1 + "=v1.47.10 " + GoV2Config + "=v1.25.0", "works", "v1.47.11 certain=false works"},
		{GoV1 + "=v0.0.0-20240101000000-abcdef botocore=1.20.0", "works", "1.34.41 certain=false"},
		{"botocore=1.33.0 awscli=1.31.0", "works", "1.34.41 certain=true at first"},
		{"awscli=2.14.6", "works", "2.15.0 certain=true"},
		{"AWSSDK.Core=3.7.302 AWSSDK.S3=3.7.1", "AWSSDK.SecurityToken certain=true", "works"},
		{JavaV2 + "=2.25.0", "works", "works"},
		{JavaV2 + "=2.25.0 software.amazon.awssdk:s3=2.25.0", "software.amazon.awssdk:sts certain=true", "works"},
		{JavaV2 + "=2.20.0 software.amazon.awssdk:s3 software.amazon.awssdk:sts", "works", "2.21.30 certain=true"},
		{NodeV3 + "=3.490.0", "works", "3.503.1 certain=true"},
	} {
		for mechanism, want := range map[assume.Mechanism]string{assume.IRSA: c.irsa, assume.PodIdentity: c.podIdentity} {
			if got := outcome(Judge(packagesOf(c.packages), mechanism)); got != want {
				t.Errorf("%s under %s: got %q, want %q", c.packages, mechanism, got, want)
			}
		}
	}
}

func TestStaleClients(t *testing.T) {
	for list, want := range map[string]string{
		"kubernetes=11.0.0": "12.0.0 certain=true", "kubernetes=12.0.0": "", "k8s.io/client-go": "",
		"k8s.io/client-go=v11.0.0+incompatible": "v0.15.7 certain=true",
	} {
		if got := outcome(StaleClients(packagesOf(list)), nil); got != want {
			t.Errorf("%s: got %q, want %q", list, got, want)
		}
	}
}

func TestAWellKnownTagAnswersWithoutAPull(t *testing.T) {
	for image, want := range map[string]string{
		"r.example/eks/aws-ebs-csi-driver:v1.25.0":             "v1.26.0 certain=true",
		"r.example:5000/aws-ebs-csi-driver:v1.26.0-eksbuild.1": "works",
		"external-secrets/external-secrets:v0.8.10":            "works",
		"external-secrets/external-secrets:v0.9.9@sha256:ab":   "v0.9.10 certain=true",
		"amazon/aws-cli:2.13.0":                                "2.15.0 certain=true",
		"amazon/aws-cli:latest":                                "",
		"fluent/fluent-bit:3.2":                                "",
		"my-aws-ebs-csi-driver:v1.0.0":                         "",
	} {
		packages, known := OfWellKnown(image)
		if got := outcome(Judge(packages, assume.PodIdentity)); got != want || known != (want != "") {
			t.Errorf("%s: got %q, %t; want %q", image, got, known, want)
		}
	}
}
