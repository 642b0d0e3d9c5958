package facts

// AddonAccounts are the ServiceAccounts that EKS annotates with an add-on's
// role. The API does not name them.
var AddonAccounts = map[string]Key{
	"vpc-cni":                         {"kube-system", "aws-node"},
	"aws-ebs-csi-driver":              {"kube-system", "ebs-csi-controller-sa"},
	"aws-efs-csi-driver":              {"kube-system", "efs-csi-controller-sa"},
	"aws-mountpoint-s3-csi-driver":    {"kube-system", "s3-csi-driver-sa"},
	"amazon-cloudwatch-observability": {"amazon-cloudwatch", "cloudwatch-agent"},
	"external-dns":                    {"external-dns", "external-dns"},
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
