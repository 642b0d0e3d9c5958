package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/shell"
)

// refreshingAddon is the first version of an add-on that reloads its API token.
type refreshingAddon struct{ name, version, note string }

var fluentd = refreshingAddon{"Fluentd", "1.14.6-1.2", "its Kubernetes metadata filter must be 2.11.1 or later too"}

// refreshingAddons is keyed by the last part of the image's repository.
var refreshingAddons = map[string]refreshingAddon{
	"amazon-k8s-cni":               {name: "the VPC CNI", version: "1.8.0"},
	"cni-metrics-helper":           {name: "the CNI metrics helper", version: "1.8.0"},
	"coredns":                      {name: "CoreDNS", version: "1.8.4"},
	"aws-load-balancer-controller": {name: "the Load Balancer Controller", version: "2.0.0"},
	"aws-alb-ingress-controller":   {name: "the Load Balancer Controller", version: "2.0.0"},
	"aws-for-fluent-bit":           {name: "AWS for Fluent Bit", version: "2.25.0"},
	"fluentd":                      fluentd,
	"fluentd-kubernetes-daemonset": fluentd,
	// kube-proxy must keep up with the cluster.
	"kube-proxy": {name: "kube-proxy"},
}

// versionOf reads the numbers that a tag starts with: at most three, so that
// neither -eksbuild.N nor a date counts. With revision, it adds the N.N that
// Fluentd's tags end in.
func versionOf(tag string, revision bool) []int {
	parts := strings.Split(strings.TrimPrefix(strings.TrimPrefix(tag, "init-"), "v"), "-")
	fields := strings.Split(parts[0], ".")
	fields = fields[:min(3, len(fields))]
	if revision && len(fields) == 3 && len(parts) > 1 {
		fields = append(fields, strings.Split(parts[len(parts)-1], ".")...)
	}
	var version []int
	for _, field := range fields {
		number, err := strconv.Atoi(field)
		if err != nil {
			break
		}
		version = append(version, number)
	}
	return version
}

func (b *builder) judgeAddons(subjects []*subject) {
	for _, s := range subjects {
		for _, r := range s.runs {
			for _, c := range r.spec().Containers {
				if addon, known := refreshingAddons[path.Base(facts.Repository(c.Image))]; known {
					b.judgeAddon(s, r, addon, c.Image)
				}
			}
		}
	}
}

func (b *builder) judgeAddon(s *subject, r run, addon refreshingAddon, image string) {
	tag, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(image, facts.Repository(image)), ":"), "@")
	if addon.version == "" {
		if addon.version = b.Cluster.Version; addon.version == "" {
			b.leaveUnchecked("the version of "+addon.name, "the cluster's version was not seen")
			return
		}
	}
	have, need := versionOf(tag, addon == fluentd), versionOf(addon.version, addon == fluentd)
	shared := min(len(have), len(need))
	switch order := slices.Compare(have[:shared], need[:shared]); {
	case order < 0:
		finding := Finding{
			Check:    AddonOutdated,
			Severity: Warning,
			Message:  fmt.Sprintf("%s %s is too old to be sure of refreshing its Kubernetes API token", addon.name, tag),
			Expected: Side{"refreshes from", addon.version},
			Found:    Side{"image has", tag},
			Origin:   r.origin(),
			Notes:    []string{"EKS refuses a token that is 90 days old", "in " + r.owner.Kubectl()},
			Help:     "upgrade it; until then, a restart buys 90 days",
			Commands: []string{shell.Command(append([]string{"irsactl", "stale-tokens"}, b.Flags.Cluster...)...)},
		}
		if addon.note != "" {
			finding.Notes = append(finding.Notes, addon.note)
		}
		b.add(finding, s.key)
	case order == 0 && slices.ContainsFunc(need[shared:], func(n int) bool { return n > 0 }):
		b.leaveUnchecked("the version of "+addon.name, "the image's tag is floating or missing: "+path.Base(image))
	}
}
