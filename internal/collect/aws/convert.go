// Package aws reads IAM, EKS, STS and CloudWatch Logs, and turns their objects
// into facts for live and file input alike.
package aws

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// The codes of IAM's quotas in Service Quotas.
const (
	ProviderQuotaCode  = "L-858F3967"
	TrustSizeQuotaCode = "L-C07B4B0D"
)

// Cluster converts DescribeCluster's answer.
func Cluster(c *ekstypes.Cluster, origin facts.Origin) facts.Cluster {
	cluster, _ := facts.ClusterFromARN(sdk.ToString(c.Arn))
	cluster.Name, cluster.Version, cluster.Origin = sdk.ToString(c.Name), sdk.ToString(c.Version), origin
	cluster.Endpoint = sdk.ToString(c.Endpoint)
	if c.Identity != nil && c.Identity.Oidc != nil {
		cluster.Issuer = sdk.ToString(c.Identity.Oidc.Issuer)
	}
	if c.CertificateAuthority != nil {
		cluster.CA = onlyCertificate(c.CertificateAuthority.Data)
	}
	cluster.AutoMode = new(c.ComputeConfig != nil && sdk.ToBool(c.ComputeConfig.Enabled))
	if c.Logging != nil {
		cluster.AuditLog = new(slices.ContainsFunc(c.Logging.ClusterLogging, func(setup ekstypes.LogSetup) bool {
			return sdk.ToBool(setup.Enabled) && slices.Contains(setup.Types, ekstypes.LogTypeAudit)
		}))
	}
	return cluster
}

// onlyCertificate is "" for a bundle of several, which does not say which is active.
func onlyCertificate(data *string) string {
	bundle, err := base64.StdEncoding.DecodeString(sdk.ToString(data))
	if all := convert.Fingerprints(bundle); err == nil && len(all) == 1 {
		return all[0]
	}
	return ""
}

// Association converts an association, described or only listed.
func Association(a *ekstypes.PodIdentityAssociation, origin facts.Origin) facts.Association {
	return facts.Association{
		Key:           facts.Key{Namespace: sdk.ToString(a.Namespace), Name: sdk.ToString(a.ServiceAccount)},
		ID:            sdk.ToString(a.AssociationId),
		RoleARN:       sdk.ToString(a.RoleArn),
		TargetRoleARN: sdk.ToString(a.TargetRoleArn),
		ExternalID:    sdk.ToString(a.ExternalId),
		TagsDisabled:  sdk.ToBool(a.DisableSessionTags),
		SessionPolicy: sdk.ToString(a.Policy),
		OwnerARN:      sdk.ToString(a.OwnerArn),
		Origin:        origin,
	}
}

// Addon converts DescribeAddon's answer.
func Addon(a *ekstypes.Addon, origin facts.Origin) facts.Addon {
	addon := facts.Addon{Name: sdk.ToString(a.AddonName), Version: sdk.ToString(a.AddonVersion), RoleARN: sdk.ToString(a.ServiceAccountRoleArn), Origin: origin}
	if a.NamespaceConfig != nil {
		addon.Namespace = sdk.ToString(a.NamespaceConfig.Namespace)
	}
	return addon
}

// AddonVersion converts DescribeAddonConfiguration's answer.
func AddonVersion(name, version string, accounts []ekstypes.AddonPodIdentityConfiguration) facts.AddonVersion {
	converted := facts.AddonVersion{Name: name, Version: version}
	for _, account := range accounts {
		converted.ServiceAccounts = append(converted.ServiceAccounts, sdk.ToString(account.ServiceAccount))
	}
	return converted
}

// FargateProfile converts DescribeFargateProfile's answer.
func FargateProfile(p *ekstypes.FargateProfile, origin facts.Origin) facts.FargateProfile {
	profile := facts.FargateProfile{Name: sdk.ToString(p.FargateProfileName), Origin: origin}
	for _, selector := range p.Selectors {
		profile.Selectors = append(profile.Selectors, facts.FargateSelector{Namespace: sdk.ToString(selector.Namespace), Labels: selector.Labels})
	}
	return profile
}

// decoded returns a policy's JSON. IAM percent-encodes it, with %20 for a space, so a + is a plus.
func decoded(document *string) string {
	text := sdk.ToString(document)
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text, _ = url.PathUnescape(text)
	}
	return text
}

func role(r *iamtypes.Role, origin facts.Origin) facts.Role {
	converted := facts.Role{ARN: sdk.ToString(r.Arn), ID: sdk.ToString(r.RoleId), Trust: decoded(r.AssumeRolePolicyDocument), Origin: origin}
	if converted.Trust == "" {
		converted.Gap = origin.Call + " returned none that could be read"
	}
	return converted
}

// describedRole converts a role that comes with its boundary, tags and last use.
func describedRole(r *iamtypes.Role, origin facts.Origin) roleAnswer {
	converted := role(r, origin)
	policies := facts.RolePolicies{RoleARN: converted.ARN, Described: true, Origin: origin}
	if r.PermissionsBoundary != nil {
		policies.Boundary = sdk.ToString(r.PermissionsBoundary.PermissionsBoundaryArn)
		if policies.Boundary == "" {
			policies.Gap = origin.Call + " did not name the role's permissions boundary"
		}
	}
	if used := r.RoleLastUsed; used != nil {
		policies.Activity = &facts.RoleActivity{Created: sdk.ToTime(r.CreateDate), LastUsed: sdk.ToTime(used.LastUsedDate), Region: sdk.ToString(used.Region)}
	}
	if len(r.Tags) > 0 {
		policies.Tags = map[string]string{}
		for _, tag := range r.Tags {
			policies.Tags[sdk.ToString(tag.Key)] = secret.Redact(sdk.ToString(tag.Value))
		}
		converted.ManagedBy = facts.ManagedBy(policies.Tags)
	}
	return roleAnswer{role: converted, policies: policies}
}

func permissionPolicy(arn, name string, document *string, origin facts.Origin) facts.PermissionPolicy {
	converted := facts.PermissionPolicy{ARN: arn, Name: name, Document: decoded(document), Origin: origin}
	if converted.Document == "" {
		converted.Gap = origin.Call + " returned none that could be read"
	}
	return converted
}

// attachedARNs returns the ARNs in order, and whether every attachment had one.
func attachedARNs(attached []iamtypes.AttachedPolicy) (arns []string, whole bool) {
	for _, attachment := range attached {
		if arn := sdk.ToString(attachment.PolicyArn); arn != "" {
			arns = append(arns, arn)
		}
	}
	slices.Sort(arns)
	return arns, len(arns) == len(attached)
}
