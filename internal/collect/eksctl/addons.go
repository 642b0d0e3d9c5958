package eksctl

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/addons"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

const vpcCNI = "vpc-cni"

var (
	awsNode = facts.Key{Namespace: "kube-system", Name: "aws-node"}
	// getRoleUnasked are the add-ons for which eksctl has policies of its own.
	getRoleUnasked = []string{vpcCNI, "aws-ebs-csi-driver", "aws-efs-csi-driver"}
	needNoRole     = []string{
		"coredns", "kube-proxy", facts.AgentName, "metrics-server", "snapshot-controller", "eks-node-monitoring-agent",
		"kube-state-metrics", "prometheus-node-exporter", "cert-manager",
	}
)

func (c *config) readAddons() {
	settings := c.root.section("addonsConfig", addonsConfigFields)
	autoApply, hasDefaults := settings.isOn("autoApplyPodIdentityAssociations"), !settings.isOn("disableDefaultAddons")
	seen := map[string]bool{}
	for _, item := range c.root.items("addons") {
		firstFlaw := len(c.made.Flaws)
		entry := c.section(item, "addons", addonFields)
		addon := facts.Addon{
			Name: strings.ToLower(entry.required("name")), Namespace: entry.section("namespaceConfig", "namespace").text("namespace"), Origin: item.Origin(),
		}
		if addon.Name == "" || seen[addon.Name] {
			continue
		}
		seen[addon.Name] = true
		if version := entry.text("version"); version != "latest" {
			addon.Version = version
		}
		bound := entry.bindAddon(&addon, autoApply)
		addon.Planned, addon.Tentative = true, !entry.has("serviceAccountRoleARN")
		c.made.Addons = append(c.made.Addons, addon)
		c.blame(firstFlaw, bound...)
		if values := entry.fields["configurationValues"]; mention.Binding(values.Raw) {
			c.leaveUnread("configurationValues", "irsactl does not read a role among an add-on's values; give it as serviceAccountRoleARN", values)
		}
	}
	switch {
	// Only `eksctl create cluster` adds the CNI's role, and a cluster with an issuer is past that.
	case c.issuer != facts.OwnIssuer, !hasDefaults || seen[vpcCNI] || c.hasAccount(awsNode):
	case autoApply && c.cluster.AutoMode == nil:
		c.associateAsRecommended(&facts.Addon{Name: vpcCNI, Origin: settings.origin("autoApplyPodIdentityAssociations")})
	case len(c.made.Providers) > 0:
		c.bindOwnRole(awsNode, c.iam.origin("withOIDC"))
	}
}

// bindAddon follows eksctl's order of precedence. It returns the ServiceAccounts that get a role.
func (s section) bindAddon(addon *facts.Addon, autoApply bool) []facts.Key {
	policies, hasPolicy := s.policies(irsaPolicies)
	asksIRSA, asksDefault := hasPolicy || s.has("serviceAccountRoleARN"), s.isOn("useDefaultPodIdentityAssociations")
	hasAssociations := s.has("podIdentityAssociations")
	if asksIRSA && (hasAssociations || asksDefault) || hasAssociations && asksDefault {
		s.refuse(s.at, "eksctl refuses the add-on "+addon.Name+", which is given its role in two ways",
			"keep one of podIdentityAssociations, useDefaultPodIdentityAssociations, and the fields for IRSA")
	}
	switch {
	case slices.Contains(needNoRole, addon.Name):
		return nil
	case hasAssociations:
		return s.associateAddon(addon)
	case asksIRSA:
		if len(s.made.Providers) == 0 {
			s.made.Flaws = append(s.made.Flaws, facts.Flaw{
				Cause: facts.NeedsProvider, Message: "eksctl sets no role on the add-on " + addon.Name + ", since iam.withOIDC is not true",
				Help: "set iam.withOIDC: true, or use podIdentityAssociations; if the cluster has a provider already, run with --live", Origin: addon.Origin,
			})
		}
		return s.annotateAddon(addon, policies)
	// An empty list is how the associations are switched off.
	case (asksDefault || autoApply) && !s.fields["podIdentityAssociations"].Is('['):
		return s.associateAsRecommended(addon)
	case slices.Contains(getRoleUnasked, addon.Name) && len(s.made.Providers) > 0:
		policies.Gap = ownPolicies
		return s.annotateAddon(addon, policies)
	}
	return nil
}

func (s section) associateAddon(addon *facts.Addon) []facts.Key {
	var bound []facts.Key
	seen := map[facts.Key]bool{}
	for _, association := range s.made.Associations {
		seen[association.Key] = true
	}
	for _, item := range s.items("podIdentityAssociations") {
		entry := s.config.section(item, "addons.podIdentityAssociations", associationFields)
		for _, name := range []string{"wellKnownPolicies", "tags"} {
			if entry.has(name) {
				s.refuse(entry.fields[name], "eksctl refuses "+entry.pathOf(name), "remove it")
			}
		}
		if association, isRead := entry.association(addon.NamespaceOrDefault(), seen); isRead {
			s.made.Associations, bound = append(s.made.Associations, association), append(bound, association.Key)
		}
	}
	addons.AddMisnamed(addon, s.made.Associations[len(s.made.Associations)-len(bound):], &s.made)
	return bound
}

func (c *config) associateAsRecommended(addon *facts.Addon) []facts.Key {
	accounts := addon.ServiceAccounts()
	if len(accounts) == 0 {
		why := "EKS recommends its associations only when eksctl runs; run it with --live, or on a snapshot"
		c.made.Unread = append(c.made.Unread, facts.Unread{What: "add-on", Why: why, NamesIdentity: true, Origin: addon.Origin})
		return nil
	}
	key := accounts[0]
	if !slices.ContainsFunc(c.made.Associations, func(a facts.Association) bool { return a.Key == key }) {
		role := c.makeRole("", "add-on "+addon.Name, podIdentityTrust, facts.RolePolicies{Gap: ownPolicies, Origin: addon.Origin})
		c.made.Associations = append(c.made.Associations, facts.Association{Key: key, RoleARN: role, Proposed: true, Tentative: true, Origin: addon.Origin})
	}
	return accounts[:1]
}

func (s section) annotateAddon(addon *facts.Addon, policies facts.RolePolicies) []facts.Key {
	addon.RoleARN = s.text("serviceAccountRoleARN")
	s.noteAccount(addon.RoleARN, merge.NamedByBinding)
	if addon.RoleARN == "" {
		trust := s.webTrust("", facts.Key{})
		if addon.Name == vpcCNI {
			trust = s.webTrust("StringEquals", awsNode)
		}
		policies.Tags = s.textMap("tags")
		addon.RoleARN = s.makeRole("", "add-on "+addon.Name, trust, policies)
	}
	accounts := addon.ServiceAccounts()
	if len(accounts) == 0 {
		s.leaveUnread("add-on", addons.AccountsUnknown, s.at)
	}
	// EKS writes the add-on's role over any that the ServiceAccount was made with.
	s.made.ServiceAccounts = slices.DeleteFunc(s.made.ServiceAccounts, func(a facts.ServiceAccount) bool { return slices.Contains(accounts, a.Key) })
	for _, key := range accounts {
		s.makeAccount(key, map[string]string{facts.RoleAnnotation: addon.RoleARN}, s.origin("serviceAccountRoleARN"))
	}
	return accounts
}
