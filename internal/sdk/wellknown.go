package sdk

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// programs are judged by their own version, which their image's tag gives. For
// those in Go, each minimum is the first release whose go.mod has an SDK that will do.
var programs = []library{
	{name: "aws-ebs-csi-driver", irsa: "v0.5.0", podIdentity: "v1.26.0"},
	{name: "aws-efs-csi-driver", irsa: "v0.3.0", podIdentity: "v2.0.3"},
	{name: "aws-load-balancer-controller", irsa: "v1.1.3", podIdentity: "v2.7.0"},
	{name: "amazon-k8s-cni", irsa: "v1.5.2", podIdentity: "v1.15.5"},
	{name: "karpenter", irsa: "v0.1.0", podIdentity: "v0.32.2"},
	{name: "external-dns", irsa: "v0.5.17", podIdentity: "v0.14.1"},
	{name: "external-secrets", series: "0.8", irsa: "v0.1.0", podIdentity: "v0.8.10"},
	{name: "external-secrets", irsa: "v0.1.0", podIdentity: "v0.9.10"},
	{name: "cert-manager", irsa: "v0.11.0", podIdentity: "v1.14.0"},
	{name: "keda", irsa: "v1.0.0", podIdentity: "v2.13.0"},
	{name: "fluent-bit", irsa: "1.5.0", podIdentity: "3.2.10"},
}

// wellKnown maps the end of a repository's name to its program. The registry varies, and mirrors are common.
var wellKnown = map[string]string{
	"amazon/aws-cli":                    CLI,
	"aws-cli/aws-cli":                   CLI,
	"fluent/fluent-bit":                 "fluent-bit",
	"aws-ebs-csi-driver":                "aws-ebs-csi-driver",
	"aws-efs-csi-driver":                "aws-efs-csi-driver",
	"aws-load-balancer-controller":      "aws-load-balancer-controller",
	"amazon-k8s-cni":                    "amazon-k8s-cni",
	"karpenter/controller":              "karpenter",
	"external-dns/external-dns":         "external-dns",
	"external-secrets/external-secrets": "external-secrets",
	"cert-manager-controller":           "cert-manager",
	"kedacore/keda":                     "keda",
}

// OfWellKnown answers for an image whose tag says enough, without a pull. The package names the program itself.
func OfWellKnown(image string) ([]facts.Package, bool) {
	image, _, _ = strings.Cut(image, "@")
	colon := strings.LastIndexByte(image, ':')
	if colon < 0 {
		return nil, false
	}
	repository, tag := "/"+image[:colon], image[colon+1:]
	// A tag such as 3.2 moves.
	if numbers, known := versionNumbers(tag); !known || len(numbers) < 3 || strings.Contains(tag, "/") {
		return nil, false
	}
	for ending, name := range wellKnown {
		if strings.HasSuffix(repository, "/"+ending) {
			return []facts.Package{{Name: name, Version: tag}}, true
		}
	}
	return nil, false
}
