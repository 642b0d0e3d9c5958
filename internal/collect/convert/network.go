package convert

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

func hasOwnDNS(spec *corev1.PodSpec) bool {
	switch spec.DNSPolicy {
	case corev1.DNSDefault, corev1.DNSNone:
		return true
	case corev1.DNSClusterFirstWithHostNet:
		return false
	}
	return spec.HostNetwork
}

func networkPart(namespace string, labels map[string]string, containers []corev1.Container) facts.NetworkPart {
	switch labels["k8s-app"] {
	case "kube-dns":
		return facts.ClusterDNS
	case "node-local-dns":
		return facts.NodeLocalDNS
	case "aws-node":
		return vpcCNI(containers)
	case "cilium":
		return facts.Cilium
	case "calico-node":
		return facts.Calico
	}
	for i := range containers {
		repository := facts.Repository(containers[i].Image)
		switch image, name := repository[strings.LastIndexByte(repository, '/')+1:], containers[i].Name; {
		// Elsewhere, CoreDNS serves some zone of its own.
		case image == "coredns" && namespace == "kube-system":
			return facts.ClusterDNS
		case image == "k8s-dns-node-cache":
			return facts.NodeLocalDNS
		case image == "amazon-k8s-cni":
			return vpcCNI(containers)
		case name == "cilium-agent":
			return facts.Cilium
		case name == "calico-node":
			return facts.Calico
		}
	}
	return ""
}

func vpcCNI(containers []corev1.Container) facts.NetworkPart {
	const flag = "enable-network-policy"
	for i := range containers {
		if flags(slices.Concat(containers[i].Command, containers[i].Args), []string{flag})[flag] == "true" {
			return facts.VPCCNIEnforcing
		}
	}
	return facts.VPCCNI
}

// endpoint keeps a URL's scheme and host. What is no URL could be anything, and is hidden.
func endpoint(v *corev1.EnvVar) facts.EnvVar {
	parsed, err := url.Parse(v.Value)
	if err != nil || parsed.Scheme == "" || parsed.Host == "" {
		return facts.EnvVar{Name: v.Name, Hidden: v.Value != ""}
	}
	return facts.EnvVar{Name: v.Name, Value: secret.Redact(parsed.Scheme + "://" + parsed.Host)}
}

// Fingerprints returns the SHA-256 of each certificate in a PEM bundle.
func Fingerprints(bundle []byte) []string {
	var found []string
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			sum := sha256.Sum256(block.Bytes)
			found = append(found, hex.EncodeToString(sum[:]))
		}
	}
	return found
}
