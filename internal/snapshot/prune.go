package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/secret"
)

// namespacedKinds are those whose coverage must not claim more than the snapshot holds.
var namespacedKinds = []facts.Kind{
	facts.KindServiceAccounts, facts.KindWorkloads, facts.KindPods, facts.KindSecrets, facts.KindAssociations, facts.KindResources,
}

// confine drops every other namespace, but for the Pod Identity agent, which serves this one.
func confine(s *facts.Snapshot) {
	other := func(namespace string) bool { return namespace != s.Namespace }
	s.Namespaces = slices.DeleteFunc(s.Namespaces, func(n facts.Namespace) bool { return other(n.Name) })
	s.ServiceAccounts = slices.DeleteFunc(s.ServiceAccounts, func(a facts.ServiceAccount) bool { return other(a.Namespace) })
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w facts.Workload) bool { return other(w.Namespace) && !w.Template.IsAgent() })
	s.Pods = slices.DeleteFunc(s.Pods, func(p facts.Pod) bool { return other(p.Namespace) && !p.Spec.IsAgent() })
	s.EnvSources = slices.DeleteFunc(s.EnvSources, func(e facts.EnvSource) bool { return other(e.Namespace) })
	s.Associations = slices.DeleteFunc(s.Associations, func(a facts.Association) bool { return other(a.Namespace) })
	s.Addons = slices.DeleteFunc(s.Addons, func(a facts.Addon) bool {
		namespace := cmp.Or(a.Namespace, facts.KnownAddons[a.Name].Namespace)
		return a.Name != facts.AgentName && namespace != "" && other(namespace)
	})
	s.Unread = slices.DeleteFunc(s.Unread, func(u facts.Unread) bool { return u.Namespace != "" && other(u.Namespace) })
	for i := range s.Unread {
		s.Unread[i].ServiceAccounts = slices.DeleteFunc(s.Unread[i].ServiceAccounts, func(k facts.Key) bool { return k.Namespace != "" && other(k.Namespace) })
	}
	for i := range s.FargateProfiles {
		profile := &s.FargateProfiles[i]
		profile.Selectors = slices.DeleteFunc(slices.Clone(profile.Selectors), func(f facts.FargateSelector) bool { return !policy.Like(f.Namespace, s.Namespace) })
	}
	s.FargateProfiles = slices.DeleteFunc(s.FargateProfiles, func(p facts.FargateProfile) bool { return len(p.Selectors) == 0 })
	s.Coverage = slices.DeleteFunc(s.Coverage, func(c facts.Coverage) bool { return c.Namespace != "" && other(c.Namespace) })
	for i := range s.Coverage {
		if record := &s.Coverage[i]; slices.Contains(namespacedKinds, record.Kind) {
			record.Namespace = s.Namespace
		}
	}
}

// pruneRoles keeps the policies of the roles that a pod has or could assume, with their secrets masked.
func pruneRoles(s *facts.Snapshot) {
	inUse := map[facts.RoleKey]bool{}
	for arn := range s.RolesInUse() {
		inUse[facts.KeyOfRole(arn)] = true
	}
	for i := range s.Roles {
		role := &s.Roles[i]
		if role.Trust == "" {
			continue
		}
		wanted := role.ARN == "" || role.Planned && s.Namespace == "" || inUse[facts.KeyOfRole(role.ARN)] || isForPods(s, role)
		switch masked, isJSON := policy.Masked(role.Trust); {
		case !wanted:
			*role = facts.Role{ARN: role.ARN, Gap: facts.NotForPods, PriorTrustSize: role.Size(), Origin: role.Origin}
		case !isJSON:
			role.Trust, role.Gap = "", "it is not valid JSON, so the snapshot leaves it out"
		case masked != role.Trust:
			role.UnmaskedSize = role.Size()
			role.Trust = masked
		}
	}
	if s.Namespace != "" {
		dropOtherRoles(s, inUse)
	}
	for i := range s.Associations {
		association := &s.Associations[i]
		if masked, isJSON := policy.Masked(association.SessionPolicy); isJSON {
			association.SessionPolicy = masked
		} else {
			association.SessionPolicy = secret.Mask
		}
	}
}

// dropOtherRoles leaves out even the names of the roles that do not concern the
// namespace. A whole listing then vouches only for the roles in use.
func dropOtherRoles(s *facts.Snapshot, inUse map[facts.RoleKey]bool) {
	s.Roles = slices.DeleteFunc(s.Roles, func(role facts.Role) bool { return role.Gap == facts.NotForPods })
	isWholeListing := func(c facts.Coverage) bool { return c.Kind == facts.KindRoles && c.Name == "" && c.Gap == "" }
	keys := slices.SortedFunc(maps.Keys(inUse), func(a, b facts.RoleKey) int { return cmp.Compare(a.Name, b.Name) })
	for _, record := range s.Coverage {
		for _, key := range keys {
			if isWholeListing(record) && key.Account == record.Account {
				named := record
				named.Name = key.Name
				s.Coverage = append(s.Coverage, named)
			}
		}
	}
	s.Coverage = slices.DeleteFunc(s.Coverage, isWholeListing)
}

// isForPods reports whether a pod of the snapshot's namespace, in any cluster, might assume the role.
func isForPods(s *facts.Snapshot, role *facts.Role) bool {
	parsed, err := policy.Parse(role.Trust)
	if err != nil {
		return true
	}
	inScope := func(set policy.Subjects) bool { return s.Namespace == "" || policy.Like(set.Namespace, s.Namespace) }
	// Under Pod Identity a namespace has only the roles of its associations.
	if parsed.TrustsPodIdentity() && s.Namespace == "" {
		return true
	}
	if !parsed.MayTrustTokens() {
		return false
	}
	issuers := slices.DeleteFunc(parsed.Issuers(), func(issuer string) bool { return !parsed.IsKubernetesIssuer(issuer) })
	if s.Namespace == "" && len(issuers) > 0 {
		return true
	}
	return slices.ContainsFunc(append(issuers, s.Cluster.Issuer), func(issuer string) bool {
		return slices.ContainsFunc(parsed.Candidates(policy.WebIdentity{Account: facts.AccountOf(role.ARN), Issuer: issuer, Now: s.TakenAt}), inScope)
	})
}

// pruneLabels keeps the labels that a selector tests or that the judge reads.
func pruneLabels(s *facts.Snapshot) {
	tested := map[string]bool{facts.AppNameLabel: true, facts.SkipWebhookLabel: true}
	for _, webhook := range s.Webhooks {
		for _, term := range slices.Concat(webhook.ObjectSelector, webhook.NamespaceSelector) {
			tested[term.Key] = true
		}
	}
	for _, profile := range s.FargateProfiles {
		for _, selector := range profile.Selectors {
			for key := range selector.Labels {
				if tested[key] = true; strings.ContainsAny(key, "*?") {
					return
				}
			}
		}
	}
	prune := func(labels map[string]string) {
		maps.DeleteFunc(labels, func(key, _ string) bool { return !tested[key] })
	}
	for i := range s.Pods {
		prune(s.Pods[i].Spec.Labels)
	}
	for i := range s.Workloads {
		prune(s.Workloads[i].Template.Labels)
	}
	for i := range s.Namespaces {
		prune(s.Namespaces[i].Labels)
	}
}

// pruneEnvSources keeps the Secrets and ConfigMaps that a container refers to.
func pruneEnvSources(s *facts.Snapshot) {
	referred := map[facts.Ref]bool{}
	note := func(spec *facts.PodSpec) {
		for _, c := range spec.Containers {
			for _, v := range c.Env {
				referred[v.From] = true
			}
			for _, from := range c.EnvFrom {
				referred[from.Ref] = true
			}
		}
	}
	for i := range s.Pods {
		note(&s.Pods[i].Spec)
	}
	for i := range s.Workloads {
		note(&s.Workloads[i].Template)
	}
	s.EnvSources = slices.DeleteFunc(s.EnvSources, func(e facts.EnvSource) bool { return !referred[facts.Ref{Kind: e.Kind, Name: e.Name}] })
}
