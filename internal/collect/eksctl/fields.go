package eksctl

// The fields that eksctl 0.230 knows in each part that is read.
const (
	rootFields = "apiVersion kind metadata upgradePolicy kubernetesNetworkConfig autoModeConfig remoteNetworkConfig iam iamIdentityMappings " +
		"identityProviders accessConfig vpc addons addonsConfig privateCluster nodeGroups managedNodeGroups fargateProfiles availabilityZones " +
		"localZones cloudWatch secretsEncryption gitops karpenter outpost controlPlaneScalingConfig zonalShiftConfig kubeAPIServerConfig " +
		"kubeSchedulerConfig kubeControllerManagerConfig capabilities"
	metadataFields = "name region version forceUpdateVersion rollbackConfig tags annotations"
	autoModeFields = "enabled nodeRoleARN permissionsBoundaryARN nodePools"
	iamFields      = "serviceRoleARN serviceRolePermissionsBoundary fargatePodExecutionRoleARN fargatePodExecutionRolePermissionsBoundary " +
		"withOIDC serviceAccounts podIdentityAssociations vpcResourceControllerPolicy"
	serviceAccountFields = "metadata attachPolicyARNs wellKnownPolicies attachPolicy attachRoleARN permissionsBoundary status roleName roleOnly " +
		"tags subjectPattern"
	accountMetadataFields = "name namespace labels annotations"
	wellKnownFields       = "imageBuilder autoScaler awsLoadBalancerController externalDNS certManager ebsCSIController efsCSIController"
	associationFields     = "namespace serviceAccountName roleARN createServiceAccount roleName permissionsBoundaryARN permissionPolicyARNs " +
		"permissionPolicyName permissionPolicy wellKnownPolicies tags targetRoleARN disableSessionTags policy"
	addonFields = "name version serviceAccountRoleARN attachPolicyARNs attachPolicy permissionsBoundary wellKnownPolicies tags resolveConflicts " +
		"podIdentityAssociations useDefaultPodIdentityAssociations configurationValues namespaceConfig publishers types owners"
	addonsConfigFields   = "autoApplyPodIdentityAssociations disableDefaultAddons"
	fargateProfileFields = "name podExecutionRoleARN selectors subnets tags status"
	selectorFields       = "namespace labels"
)
