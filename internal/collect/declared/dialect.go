package declared

import "strings"

// dialect is how one family of controllers spells its resources. A field that it lacks is "".
type dialect struct {
	// groups is what follows "iam." or "eks." in an API group.
	groups string
	isACK  bool
	// namespaced resources refer to those of their own namespace.
	namespaced bool

	trust, clientIDs, thumbprints, policyDocument, addonName, addonAssociations      string
	roleLink, targetRole, cluster, addonRole, boundary, attachedRole, attachedPolicy link
	policies                                                                         link
}

// link is a field that holds a value, with its twin that refers to the resource which has the value.
type link struct{ value, reference, selector string }

func crossplaneLink(field string) link { return link{field, field + "Ref", field + "Selector"} }

var (
	ack = dialect{
		groups: "services.k8s.aws", isACK: true, namespaced: true,
		trust: "assumeRolePolicyDocument", clientIDs: "clientIDs", thumbprints: "thumbprints", policyDocument: "policyDocument",
		addonName: "name", addonAssociations: "podIdentityAssociations",
		roleLink: link{value: "roleARN", reference: "roleRef"}, targetRole: link{value: "targetRoleARN", reference: "targetRoleRef"},
		cluster: link{value: "clusterName", reference: "clusterRef"}, addonRole: link{value: "serviceAccountRoleARN", reference: "serviceAccountRoleRef"},
		boundary: link{value: "permissionsBoundary", reference: "permissionsBoundaryRef"}, policies: link{value: "policies", reference: "policyRefs"},
	}
	upbound    = crossplane("aws.upbound.io")
	namespaced = crossplane("aws.m.upbound.io")
	community  = crossplane("aws.crossplane.io")
)

func crossplane(groups string) dialect {
	d := dialect{
		groups: groups, namespaced: strings.Contains(groups, ".m."),
		trust: "assumeRolePolicy", clientIDs: "clientIdList", thumbprints: "thumbprintList", policyDocument: "policy",
		addonName: "addonName", addonAssociations: "podIdentityAssociation",
		roleLink: crossplaneLink("roleArn"), targetRole: crossplaneLink("targetRoleArn"), cluster: crossplaneLink("clusterName"),
		addonRole: crossplaneLink("serviceAccountRoleArn"), boundary: link{value: "permissionsBoundary"}, policies: link{value: "managedPolicyArns"},
		attachedRole: crossplaneLink("role"), attachedPolicy: crossplaneLink("policyArn"),
	}
	if groups == "aws.crossplane.io" {
		d.trust, d.clientIDs, d.policyDocument, d.attachedRole = "assumeRolePolicyDocument", "clientIDList", "document", crossplaneLink("roleName")
		d.addonRole = crossplaneLink("serviceAccountRoleARN")
	}
	return d
}

// The kinds that are read.
const (
	roleKind        = "Role"
	providerKind    = "OpenIDConnectProvider"
	policyKind      = "Policy"
	inlineKind      = "RolePolicy"
	attachmentKind  = "RolePolicyAttachment"
	associationKind = "PodIdentityAssociation"
	addonKind       = "Addon"
	clusterKind     = "Cluster"
)

var serviceOfKind = map[string]string{
	roleKind: "iam", providerKind: "iam", policyKind: "iam", inlineKind: "iam", attachmentKind: "iam",
	associationKind: "eks", addonKind: "eks", clusterKind: "eks",
}

// dialectOf returns nil for a kind that is not read.
func dialectOf(group, kind string) *dialect {
	service, groups, _ := strings.Cut(group, ".")
	for _, d := range []*dialect{&ack, &upbound, &namespaced, &community} {
		if d.groups == groups && serviceOfKind[kind] == service {
			return d
		}
	}
	return nil
}
