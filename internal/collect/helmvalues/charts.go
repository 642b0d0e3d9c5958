package helmvalues

import (
	"cmp"
	"strings"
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

const maxNameLength = 63

// defaultName returns the name that a well-known chart gives the ServiceAccount at a path, or "".
func (r *reader) defaultName(path string) string {
	name, known := knownCharts[r.Chart][path]
	if !known || name != fullName {
		return name
	}
	name = r.values.get("fullnameOverride").value()
	if name == "" {
		name = r.Name
		if chart := cmp.Or(r.values.get("nameOverride").value(), r.Chart); !strings.Contains(name, chart) {
			name += "-" + chart
		}
	}
	if !isName(name) {
		return ""
	}
	return strings.TrimSuffix(name[:min(len(name), maxNameLength)], "-")
}
