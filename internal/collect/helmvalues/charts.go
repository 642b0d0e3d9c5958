package helmvalues

import (
	"cmp"
	"path"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// fullName stands for the name that the template of `helm create` builds.
const fullName = ""

// knownCharts has the default names of each chart's ServiceAccounts, by their place in the values.
var knownCharts = map[string]map[string]string{
	"aws-load-balancer-controller": {"serviceAccount": fullName},
	"aws-for-fluent-bit":           {"serviceAccount": fullName},
	"external-dns":                 {"serviceAccount": fullName},
	"karpenter":                    {"serviceAccount": fullName},
	"aws-ebs-csi-driver":           {"controller.serviceAccount": "ebs-csi-controller-sa", "node.serviceAccount": "ebs-csi-node-sa"},
	"aws-efs-csi-driver":           {"controller.serviceAccount": "efs-csi-controller-sa", "node.serviceAccount": "efs-csi-node-sa"},
}

// IsForAWS reports whether a chart's name suggests that its pods call AWS.
func IsForAWS(chart string) bool {
	name := path.Base(chart)
	return knownCharts[name] != nil || strings.Contains(name, "aws")
}

const maxNameLength = 63

// defaultName returns the name that a well-known chart gives the ServiceAccount at a path, or "".
func (r *reader) defaultName(path string) string {
	name, known := knownCharts[r.Chart][path]
	if !known || name != fullName {
		return name
	}
	name = r.values.get("fullnameOverride").value()
	if name == "" && !r.NameUnknown {
		name = r.Name
		if chart := cmp.Or(r.values.get("nameOverride").value(), r.Chart); !strings.Contains(name, chart) {
			name += "-" + chart
		}
	}
	if !isName(name) {
		return ""
	}
	if facts.HasPlaceholder(name) {
		return name
	}
	return strings.TrimSuffix(name[:min(len(name), maxNameLength)], "-")
}
