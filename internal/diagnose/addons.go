package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/shell"
)

// refreshingAddon is the first version of an add-on that reloads its API token.
type refreshingAddon struct{ name, version, note string }

// RefreshingFluentBit is the first version of AWS for Fluent Bit that refreshes.
const RefreshingFluentBit = "2.25.0"

var fluentd = refreshingAddon{"Fluentd", "1.14.6-1.2", "its Kubernetes metadata filter must be 2.11.1 or later too"}

// refreshingAddons is keyed by the last part of the image's repository.
var refreshingAddons = map[string]refreshingAddon{
	"amazon-k8s-cni":               {name: "the VPC CNI", version: "1.8.0"},
	"cni-metrics-helper":           {name: "the CNI metrics helper", version: "1.8.0"},
	"coredns":                      {name: "CoreDNS", version: "1.8.4"},
	"aws-load-balancer-controller": {name: "the Load Balancer Controller", version: "2.0.0"},
	"aws-alb-ingress-controller":   {name: "the Load Balancer Controller", version: "2.0.0"},
	"aws-for-fluent-bit":           {name: "AWS for Fluent Bit", version: RefreshingFluentBit},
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

func judgeAddons(b *assemble.ReportBuilder, accounts []*index.ServiceAccountUsers) {
	for _, s := range accounts {
		for _, r := range s.Pods {
			for _, c := range r.Spec().Containers {
				if addon, known := refreshingAddons[path.Base(facts.Repository(c.Image))]; known {
					judgeAddon(b, s, r, addon, c.Image)
				}
			}
		}
	}
}

func judgeAddon(b *assemble.ReportBuilder, s *index.ServiceAccountUsers, r index.PodOrTemplate, addon refreshingAddon, image string) {
	tag, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(image, facts.Repository(image)), ":"), "@")
	if addon.version == "" {
		if addon.version = b.Index.Cluster.Version; addon.version == "" {
			b.LeaveUnchecked("the version of "+addon.name, "the cluster's version was not seen")
			return
		}
	}
	have, need := versionOf(tag, addon == fluentd), versionOf(addon.version, addon == fluentd)
	shared := min(len(have), len(need))
	switch order := slices.Compare(have[:shared], need[:shared]); {
	case order < 0:
		fault := finding.Finding{
			Check:    finding.AddonOutdated,
			Severity: finding.Warning,
			Message:  fmt.Sprintf("%s %s is too old to be sure of refreshing its Kubernetes API token", addon.name, tag),
			Expected: finding.Labelled("refreshes from", addon.version),
			Found:    finding.Labelled("image has", tag),
			Origin:   r.Origin(),
			Notes:    []string{"EKS refuses a token that is 90 days old", "in " + r.Owner.Kubectl()},
			Help:     "upgrade it; until then, a restart buys 90 days",
			Commands: []string{shell.Command(append([]string{"irsactl", "stale-tokens"}, b.Index.Flags.Cluster...)...)},
		}
		if addon.note != "" {
			fault.Notes = append(fault.Notes, addon.note)
		}
		b.Add(fault, s.Key)
	case order == 0 && slices.ContainsFunc(need[shared:], func(n int) bool { return n > 0 }):
		b.LeaveUnchecked("the version of "+addon.name, "the image's tag is floating or missing: "+path.Base(image))
	}
}
