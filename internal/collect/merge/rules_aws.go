package merge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

var associationRules = rules[facts.Association]{
	name:    func(a *facts.Association) string { return "the association of " + a.String() },
	origin:  func(a *facts.Association) *facts.Origin { return &a.Origin },
	partial: func(a *facts.Association) bool { return a.RoleARN == "" },
}

var addonRules = rules[facts.Addon]{
	name:   func(a *facts.Addon) string { return "add-on " + a.Name },
	origin: func(a *facts.Addon) *facts.Origin { return &a.Origin },
}

var fargateProfileRules = rules[facts.FargateProfile]{
	name:   func(p *facts.FargateProfile) string { return "Fargate profile " + p.Name },
	origin: func(p *facts.FargateProfile) *facts.Origin { return &p.Origin },
}

var roleRules = rules[facts.Role]{
	name:    roleName,
	origin:  func(r *facts.Role) *facts.Origin { return &r.Origin },
	partial: func(r *facts.Role) bool { return r.Trust == "" && !r.Planned },
	same:    func(a, b *facts.Role) bool { return a.ARN == b.ARN && policy.SameJSON(a.Trust, b.Trust) },
}

func roleName(r *facts.Role) string {
	if r.ARN == "" {
		return "the policy at " + r.Origin.String()
	}
	return nameOfRole(r.ARN)
}

func nameOfRole(arn string) string {
	key := facts.KeyOfRole(arn)
	return "role " + key.Name + " of " + string(key.Account)
}

// Most answers rest on no permission policy, so files that disagree about one make only it unknown.
var rolePoliciesRules = rules[facts.RolePolicies]{
	name:    func(p *facts.RolePolicies) string { return "the policies of " + nameOfRole(p.RoleARN) },
	origin:  func(p *facts.RolePolicies) *facts.Origin { return &p.Origin },
	partial: func(p *facts.RolePolicies) bool { return p.Gap != "" },
	same:    samePolicies,
	join: func(first, second *facts.RolePolicies) {
		first.Activity = laterActivity(first.Activity, second.Activity)
	},
	doubt: func(p *facts.RolePolicies, why string) {
		*p = facts.RolePolicies{RoleARN: p.RoleARN, Gap: why, Origin: p.Origin}
	},
}

func samePolicies(a, b *facts.RolePolicies) bool {
	sorted := func(inline []facts.PermissionPolicy) []facts.PermissionPolicy {
		return slices.SortedFunc(slices.Values(inline), func(a, b facts.PermissionPolicy) int { return cmp.Compare(a.Name, b.Name) })
	}
	return a.Boundary == b.Boundary && maps.Equal(a.Tags, b.Tags) && sameSet(a.Attached, b.Attached) &&
		slices.EqualFunc(sorted(a.Inline), sorted(b.Inline), func(a, b facts.PermissionPolicy) bool { return a.Name == b.Name && sameDocument(&a, &b) })
}

func sameDocument(a, b *facts.PermissionPolicy) bool {
	return a.Document == b.Document || policy.SameJSON(a.Document, b.Document)
}

var managedPolicyRules = rules[facts.PermissionPolicy]{
	name:   func(p *facts.PermissionPolicy) string { return "policy " + p.ARN },
	origin: func(p *facts.PermissionPolicy) *facts.Origin { return &p.Origin },
	// A document that Terraform does not show still replaces the one that is there.
	partial: func(p *facts.PermissionPolicy) bool { return p.Document == "" && p.Origin.Address == "" },
	same:    sameDocument,
	doubt:   func(p *facts.PermissionPolicy, why string) { p.Document, p.Gap = "", why },
}

var providerRules = rules[facts.Provider]{
	name:    func(p *facts.Provider) string { return "provider " + p.ARN() },
	origin:  func(p *facts.Provider) *facts.Origin { return &p.Origin },
	partial: func(p *facts.Provider) bool { return !p.Described },
	same:    sameProvider,
}

func sameProvider(a, b *facts.Provider) bool {
	return sameSet(a.ClientIDs, b.ClientIDs)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
