package eksctl

import (
	"cmp"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

var karpenter = facts.Key{Namespace: "karpenter", Name: "karpenter"}

func (c *config) readServiceAccounts() {
	var keys []facts.Key
	seen := map[facts.Key]bool{}
	for _, item := range c.iam.items("serviceAccounts") {
		firstFlaw := len(c.made.Flaws)
		entry := c.section(item, "iam.serviceAccounts", serviceAccountFields)
		meta := entry.section("metadata", accountMetadataFields)
		key := facts.Key{Namespace: cmp.Or(meta.text("namespace"), "default"), Name: meta.text("name")}
		switch {
		case key.Name == "":
			c.refuse(item, "eksctl refuses an entry of iam.serviceAccounts without metadata.name", "add it")
			continue
		case seen[key]:
			c.refuse(item, "eksctl refuses a second entry for "+key.String(), "join the two")
		case facts.IsUnresolved(key.String() + entry.text("subjectPattern")):
			c.leaveUnread("a service account of a "+kind, whyUnresolved(item), item)
		default:
			entry.readServiceAccount(key, meta)
		}
		seen[key], keys = true, append(keys, key)
		c.blame(firstFlaw, key)
	}
	if c.root.has("karpenter") && !seen[karpenter] {
		c.bindOwnRole(karpenter, c.root.origin("karpenter"))
		keys = append(keys, karpenter)
	}
	if len(keys) > 0 && len(c.made.Providers) == 0 {
		c.made.Flaws = append(c.made.Flaws, facts.Flaw{
			Cause: facts.OIDCDisabled, Message: "eksctl refuses to give a service account an IRSA role while iam.withOIDC is not true",
			Help: "set iam.withOIDC: true", ServiceAccounts: keys,
			Origin: cmp.Or(c.iam.fields["withOIDC"].Origin(), c.iam.origin("serviceAccounts"), c.root.origin("karpenter")),
		})
	}
}

func (s section) readServiceAccount(key facts.Key, meta section) {
	role, origin := s.text("attachRoleARN"), s.origin("attachRoleARN")
	s.noteAccount(role, merge.NamedByBinding)
	policies, hasPolicy := s.policies(irsaPolicies)
	if role == "" {
		if !hasPolicy {
			s.refuse(s.at, "eksctl refuses "+key.String()+", which has neither a policy nor a role",
				"give it attachPolicyARNs, attachPolicy, wellKnownPolicies or attachRoleARN")
		}
		trust := s.webTrust("StringEquals", key)
		if pattern := s.text("subjectPattern"); pattern != "" {
			trust, policies.Origin = s.webTrust("StringLike", facts.Key{Namespace: key.Namespace, Name: pattern}), s.origin("subjectPattern")
		}
		policies.Tags = s.textMap("tags")
		role = s.makeRole(s.roleName(), ownerName("iamserviceaccount", key), trust, policies)
	}
	if s.isOn("roleOnly") {
		return
	}
	annotations := map[string]string{}
	maps.Copy(annotations, meta.textMap("annotations"))
	annotations[facts.RoleAnnotation] = role
	s.makeAccount(key, annotations, origin)
}

// bindOwnRole adds a ServiceAccount and a role that eksctl makes unasked.
func (c *config) bindOwnRole(key facts.Key, origin facts.Origin) {
	role := c.makeRole("", ownerName("iamserviceaccount", key), c.webTrust("StringEquals", key), facts.RolePolicies{Gap: ownPolicies, Origin: origin})
	c.makeAccount(key, map[string]string{facts.RoleAnnotation: role}, origin)
}

func (c *config) makeAccount(key facts.Key, annotations map[string]string, origin facts.Origin) {
	account := convert.ServiceAccount(&metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Annotations: annotations}, origin)
	account.Proposed, account.Tentative = true, true
	c.made.ServiceAccounts = append(c.made.ServiceAccounts, account)
}
