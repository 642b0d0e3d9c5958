package snapshot

import (
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

const notJSON = "it is not valid JSON, so the snapshot leaves it out"

// prunePolicies keeps the permission policies of the reached roles, with their secrets masked.
func prunePolicies(s *facts.Snapshot, reached map[facts.RoleKey]bool) {
	named := map[string]bool{}
	for i := range s.RolePolicies {
		role := &s.RolePolicies[i]
		if !reached[facts.KeyOfRole(role.RoleARN)] {
			*role = facts.RolePolicies{RoleARN: role.RoleARN, Gap: facts.NotForPods}
		}
		maskPolicies(role.Inline)
		named[role.Boundary] = true
		for _, arn := range role.Attached {
			named[arn] = true
		}
	}
	s.ManagedPolicies = slices.DeleteFunc(s.ManagedPolicies, func(p facts.PermissionPolicy) bool { return !named[p.ARN] })
	maskPolicies(s.ManagedPolicies)
	if s.Namespace != "" {
		s.RolePolicies = slices.DeleteFunc(s.RolePolicies, func(p facts.RolePolicies) bool { return p.Gap == facts.NotForPods })
		s.Coverage = slices.DeleteFunc(s.Coverage, func(c facts.Coverage) bool {
			return c.Kind == facts.KindPolicies && c.Name != "" && !reached[facts.RoleKey{Account: c.Account, Name: strings.ToLower(c.Name)}]
		})
		narrowListings(s, facts.KindPolicies, reached)
	}
	pruneTags(s)
}

func maskPolicies(policies []facts.PermissionPolicy) {
	for i := range policies {
		if masked, isJSON := policy.Masked(policies[i].Document); isJSON {
			policies[i].Document = masked
		} else {
			policies[i].Document, policies[i].Gap = "", notJSON
		}
	}
}

// pruneTags keeps the tags that a kept policy tests.
func pruneTags(s *facts.Snapshot) {
	tested := policy.TestedTags(s)
	for i := range s.RolePolicies {
		role := &s.RolePolicies[i]
		kept := maps.Clone(role.Tags)
		maps.DeleteFunc(kept, func(key, _ string) bool { return !tested[strings.ToLower(key)] })
		for key, value := range kept {
			kept[key] = policy.Shown(key, value)
		}
		role.MoreTags = role.MoreTags || len(kept) < len(role.Tags)
		role.Tags = kept
	}
}
