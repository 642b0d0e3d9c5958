package terraform

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

func (t *plan) fargateProfile(r *resource, into *facts.Snapshot) {
	t.settle(r, "fargate_profile_name", "selector")
	profile := facts.FargateProfile{Name: r.text("fargate_profile_name"), Origin: r.origin("selector")}
	selectors := r.block("selector")
	// Labels that are unknown as a whole would read as none, which selects the whole namespace.
	hasUnknownLabels := slices.ContainsFunc(selectors.items(), func(b block) bool { return b.member("labels").isUnknown() })
	if hasUnknownLabels || facts.IsUnresolved(profile.Name+string(selectors.json(""))) {
		why := "the pods that it takes are masked, or not known until apply"
		into.Unread = append(into.Unread, facts.Unread{What: r.kind, Why: why, AffectsAny: true, Origin: profile.Origin})
		return
	}
	for _, b := range selectors.items() {
		profile.Selectors = append(profile.Selectors, facts.FargateSelector{Namespace: b.text("namespace"), Labels: b.member("labels").textMap()})
	}
	into.FargateProfiles = append(into.FargateProfiles, profile)
}
