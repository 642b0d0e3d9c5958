package snapshot

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// dnsNamespace has labels that a NetworkPolicy may test to allow DNS.
const dnsNamespace = "kube-system"

// confineSurroundings keeps the policies, images and evidence of the pods that confineObjects left.
func (r reach) confineSurroundings(s *facts.Snapshot) {
	s.NetworkPolicies = slices.DeleteFunc(s.NetworkPolicies, func(p facts.NetworkPolicy) bool {
		return p.Namespace != "" && !r.namespaces[p.Namespace]
	})
	controllerPods := map[facts.Key]bool{}
	for i := range s.Pods {
		controllerPods[s.Pods[i].Key] = r.isController(&s.Pods[i].Spec)
	}
	s.Evidence = slices.DeleteFunc(s.Evidence, func(e facts.Evidence) bool {
		if e.Namespace == "" {
			return e.ServiceAccount.Namespace != "" && !r.hasAccount(e.ServiceAccount)
		}
		return r.isOther(e.Namespace) && (e.Object.Kind != facts.PodKind || !controllerPods[facts.Key{Namespace: e.Namespace, Name: e.Object.Name}])
	})
	digests, repositories := map[string]bool{}, map[string]bool{}
	for namespace, spec := range podSpecs(s) {
		if spec.Network != "" && r.isOther(namespace) {
			forgetIdentity(spec)
		}
		for _, c := range spec.Containers {
			digests[c.Digest], repositories[shortRepository(c.Image)] = true, true
		}
	}
	s.Images = slices.DeleteFunc(s.Images, func(image facts.Image) bool {
		return !slices.ContainsFunc(image.Digests, func(digest string) bool { return digests[digest] }) &&
			!slices.ContainsFunc(image.Names, func(name string) bool { return repositories[shortRepository(name)] })
	})
}

// shortRepository gives Docker Hub's several spellings one form.
func shortRepository(image string) string {
	image = facts.Repository(image)
	for _, prefix := range []string{"index.docker.io/", "docker.io/", "library/"} {
		image = strings.TrimPrefix(image, prefix)
	}
	return image
}

// forgetIdentity keeps the role of the CNI, which is no affair of the namespace, out of its snapshot.
func forgetIdentity(spec *facts.PodSpec) {
	spec.Containers = slices.Clone(spec.Containers)
	for i := range spec.Containers {
		c := &spec.Containers[i]
		c.Env = slices.DeleteFunc(slices.Clone(c.Env), func(v facts.EnvVar) bool { return v.Name != facts.EnvEnforcingMode })
	}
}
