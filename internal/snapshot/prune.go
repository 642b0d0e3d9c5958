package snapshot

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/secret"
)

// pruneRoles keeps the trust policies of the roles that a pod has or could assume, with their secrets masked.
func pruneRoles(s *facts.Snapshot, reached map[facts.RoleKey]bool) {
	for i := range s.Roles {
		role := &s.Roles[i]
		if role.Trust == "" {
			continue
		}
		switch masked, isJSON := policy.Masked(role.Trust); {
		case !reached[facts.KeyOfRole(role.ARN)]:
			*role = facts.Role{ARN: role.ARN, Gap: facts.NotForPods, PriorTrustSize: role.Size(), Origin: role.Origin}
		case !isJSON:
			role.Trust = ""
			role.Gap = notJSON
		case masked != role.Trust:
			role.UnmaskedSize = role.Size()
			role.Trust = masked
		}
	}
	if s.Namespace != "" {
		// Even the names of the roles that do not concern the namespace are left out.
		s.Roles = slices.DeleteFunc(s.Roles, func(role facts.Role) bool { return role.Gap == facts.NotForPods })
		narrowListings(s, facts.KindRoles, reached)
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

// narrowListings lets each whole listing of a kind vouch only for some roles.
func narrowListings(s *facts.Snapshot, kind facts.Kind, roles map[facts.RoleKey]bool) {
	isWholeListing := func(c facts.Coverage) bool { return c.Kind == kind && c.Name == "" && c.Gap == "" }
	keys := slices.SortedFunc(maps.Keys(roles), func(a, b facts.RoleKey) int { return cmp.Compare(a.Name, b.Name) })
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
	for _, limit := range s.NetworkPolicies {
		terms := slices.Clone(limit.PodSelector)
		for _, rule := range limit.Egress {
			for _, peer := range rule.To {
				terms = append(append(terms, peer.PodSelector...), peer.NamespaceSelector...)
			}
		}
		for _, term := range terms {
			tested[term.Key] = true
		}
	}
	for _, profile := range s.FargateProfiles {
		for _, selector := range profile.Selectors {
			for key := range selector.Labels {
				tested[key] = true
				if policy.IsGlob(key) {
					return
				}
			}
		}
	}
	prune := func(labels map[string]string) {
		maps.DeleteFunc(labels, func(key, _ string) bool { return !tested[key] })
	}
	for _, spec := range podSpecs(s) {
		prune(spec.Labels)
	}
	for i := range s.Namespaces {
		prune(s.Namespaces[i].Labels)
	}
}

// pruneEnvSources keeps the Secrets and ConfigMaps that a container refers to.
func pruneEnvSources(s *facts.Snapshot) {
	referred := map[facts.Ref]bool{}
	for _, spec := range podSpecs(s) {
		for _, c := range spec.Containers {
			for _, v := range c.Env {
				referred[v.From] = true
			}
			for _, from := range c.EnvFrom {
				referred[from.Ref] = true
			}
		}
	}
	s.EnvSources = slices.DeleteFunc(s.EnvSources, func(e facts.EnvSource) bool { return !referred[facts.Ref{Kind: e.Kind, Name: e.Name}] })
}

// podSpecs yields the namespace and the spec of every pod and template.
func podSpecs(s *facts.Snapshot) iter.Seq2[string, *facts.PodSpec] {
	return func(yield func(string, *facts.PodSpec) bool) {
		for _, pods := range [][]facts.Pod{s.Pods, s.FinishedPods} {
			for i := range pods {
				if !yield(pods[i].Namespace, &pods[i].Spec) {
					return
				}
			}
		}
		for i := range s.Workloads {
			if !yield(s.Workloads[i].Namespace, &s.Workloads[i].Template) {
				return
			}
		}
	}
}
