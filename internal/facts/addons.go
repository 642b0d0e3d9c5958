package facts

import (
	"cmp"
	"regexp"
	"sync"
	"unicode"
)

// AddonKind is the Kind of an add-on, as what generates a ServiceAccount.
const AddonKind = "Addon"

// KnownAddon is what AWS documents of an add-on.
type KnownAddon struct {
	Namespace string
	// ServiceAccounts are those that EKS annotates with the add-on's role.
	ServiceAccounts []string
	// PodIdentityFrom is the first version that takes associations, where that is known.
	PodIdentityFrom string
}

// KnownAddons is keyed by the add-on's name.
var KnownAddons = map[string]KnownAddon{
	"vpc-cni":            {"kube-system", []string{"aws-node"}, "1.15.5"},
	"aws-ebs-csi-driver": {"kube-system", []string{"ebs-csi-controller-sa"}, "1.26.0"},
	"aws-efs-csi-driver": {"kube-system", []string{"efs-csi-controller-sa", "efs-csi-node-sa"}, "2.0.5"},
	// AWS lists no support for version 1.
	"aws-mountpoint-s3-csi-driver":    {"kube-system", []string{"s3-csi-driver-sa"}, "2.0.0"},
	"amazon-cloudwatch-observability": {"amazon-cloudwatch", []string{"cloudwatch-agent"}, "3.1.0"},
	"external-dns":                    {"external-dns", []string{"external-dns"}, ""},
	"adot":                            {PodIdentityFrom: "0.94.1"},
}

// NamespaceOrDefault returns where the add-on runs, or "" if it names no namespace and is not well known.
func (a *Addon) NamespaceOrDefault() string {
	return cmp.Or(a.Namespace, KnownAddons[a.Name].Namespace)
}

// ServiceAccounts returns those of a well-known add-on.
func (a *Addon) ServiceAccounts() []Key {
	var keys []Key
	for _, name := range KnownAddons[a.Name].ServiceAccounts {
		keys = append(keys, Key{a.NamespaceOrDefault(), name})
	}
	return keys
}

// ManagedBy names the stack or tool that owns a role, going by its tags.
func ManagedBy(tags map[string]string) string {
	switch stack := tags["aws:cloudformation:stack-name"]; {
	case tags["alpha.eksctl.io/iamserviceaccount-name"] != "":
		return "eksctl, as the iamserviceaccount " + tags["alpha.eksctl.io/iamserviceaccount-name"]
	case tags["alpha.eksctl.io/cluster-name"] != "":
		return "eksctl, for the cluster " + tags["alpha.eksctl.io/cluster-name"]
	case stack != "":
		return "the CloudFormation stack " + stack
	}
	return ""
}

var cloudFormationName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^.+-.+-([A-Za-z0-9]{12}|[A-Z0-9]{13})$`) })

// NamedByCloudFormation reports whether a role's name ends in the random suffix
// that CloudFormation adds. It does not tag the roles that it creates.
func NamedByCloudFormation(roleARN string) bool {
	match := cloudFormationName().FindStringSubmatch(RoleName(roleARN))
	if match == nil {
		return false
	}
	capitals := 0
	for _, r := range match[1] {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return capitals >= 3
}
