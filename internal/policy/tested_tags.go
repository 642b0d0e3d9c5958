package policy

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// TestedTags returns, in lower case, the keys of the tags of a principal or a resource that any policy reads.
func TestedTags(s *facts.Snapshot) map[string]bool {
	tested := map[string]bool{}
	note := func(text string, parse func(string) (*Policy, error)) {
		if !strings.Contains(strings.ToLower(text), "tag") {
			return
		}
		parsed, err := parse(text)
		if err != nil {
			return
		}
		for _, used := range parsed.KeysUsed() {
			kind, key, _ := strings.Cut(strings.ToLower(used.Text), "/")
			if kind == "aws:principaltag" || strings.HasSuffix(kind, ":resourcetag") {
				tested[key] = true
			}
		}
	}
	for i := range s.Roles {
		note(s.Roles[i].Trust, Parse)
	}
	for i := range s.RolePolicies {
		for _, inline := range s.RolePolicies[i].Inline {
			note(inline.Document, ParsePermissions)
		}
	}
	for i := range s.ManagedPolicies {
		note(s.ManagedPolicies[i].Document, ParsePermissions)
	}
	for i := range s.Associations {
		note(s.Associations[i].SessionPolicy, ParsePermissions)
	}
	return tested
}
