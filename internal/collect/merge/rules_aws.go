package merge

import (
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
	key := facts.KeyOfRole(r.ARN)
	return "role " + key.Name + " of " + string(key.Account)
}

var providerRules = rules[facts.Provider]{
	name:    func(p *facts.Provider) string { return "provider " + p.ARN() },
	origin:  func(p *facts.Provider) *facts.Origin { return &p.Origin },
	partial: func(p *facts.Provider) bool { return !p.Described },
	same:    sameProvider,
}

func sameProvider(a, b *facts.Provider) bool {
	return slices.Equal(slices.Sorted(slices.Values(a.ClientIDs)), slices.Sorted(slices.Values(b.ClientIDs)))
}
