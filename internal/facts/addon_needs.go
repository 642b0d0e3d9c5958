package facts

import "strings"

// AddonNeed is something that a well-known add-on cannot work without.
type AddonNeed struct {
	Addon string
	// Images are the ends of its images' repositories, which tell it from a namesake.
	Images []string
	// OtherClouds marks one whose image serves other providers too.
	OtherClouds bool
	// Actions are alternatives: any one of them meets the need.
	Actions []string
}

// AddonNeeds returns the needs of the add-on whose service account usually has this name.
// Each action is in every policy that the add-on publishes, however narrow.
func AddonNeeds(serviceAccountName string) []AddonNeed {
	const autoscaler = "Cluster Autoscaler"
	of := func(addon string, images []string, needs ...string) []AddonNeed {
		all := make([]AddonNeed, len(needs))
		for i, alternatives := range needs {
			all[i] = AddonNeed{Addon: addon, Images: images, OtherClouds: addon == autoscaler, Actions: strings.Fields(alternatives)}
		}
		return all
	}
	switch name := serviceAccountName; {
	case name == "aws-node":
		return of("the VPC CNI", []string{"amazon-k8s-cni"},
			"ec2:DescribeNetworkInterfaces", "ec2:AssignPrivateIpAddresses ec2:AssignIpv6Addresses")
	case name == "ebs-csi-controller-sa":
		return of("the EBS CSI driver", []string{"aws-ebs-csi-driver"},
			"ec2:DescribeVolumes", "ec2:DescribeInstances", "ec2:AttachVolume", "ec2:DetachVolume")
	case name == "efs-csi-controller-sa":
		return of("the EFS CSI driver", []string{"aws-efs-csi-driver"},
			"elasticfilesystem:DescribeAccessPoints", "elasticfilesystem:CreateAccessPoint")
	case strings.HasSuffix(name, "aws-load-balancer-controller"):
		return of("the AWS Load Balancer Controller", []string{"aws-load-balancer-controller", "aws-alb-ingress-controller"},
			"elasticloadbalancing:DescribeTargetGroups", "elasticloadbalancing:DescribeTargetHealth", "elasticloadbalancing:RegisterTargets")
	case strings.HasSuffix(name, "cluster-autoscaler"):
		return of(autoscaler, []string{"cluster-autoscaler"},
			"autoscaling:DescribeAutoScalingGroups", "autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup")
	case name == "karpenter":
		return of("Karpenter", []string{"karpenter/controller"},
			"ec2:DescribeInstanceTypes", "ec2:CreateLaunchTemplate", "ec2:CreateFleet", "ec2:TerminateInstances")
	}
	return nil
}
