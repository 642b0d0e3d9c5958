package finding

import (
	"cmp"
	"slices"
)

// Merge joins the reports of a fleet. A nil report is a cluster that could not
// be read, and its row says why.
func Merge(rows []ClusterRow, reports []*Report) *Report {
	fleet := &Report{Clusters: rows}
	for i, report := range reports {
		row := &rows[i]
		if report == nil {
			row.Incomplete, fleet.Summary.Incomplete = true, true
			fleet.Unchecked = append(fleet.Unchecked, Unchecked{What: "the whole cluster", Why: row.Error, Context: row.Context})
			continue
		}
		row.Summary = report.Summary
		fleet.Summary.Unbound += report.Summary.Unbound
		fleet.Summary.Ignored += report.Summary.Ignored
		fleet.Summary.MayLackIdentities = fleet.Summary.MayLackIdentities || report.Summary.MayLackIdentities
		fleet.Summary.Incomplete = fleet.Summary.Incomplete || report.Summary.Incomplete
		for _, identity := range report.Identities {
			identity.Cluster, identity.Context = cmp.Or(identity.Cluster, row.Context), row.Context
			fleet.Identities = append(fleet.Identities, identity)
		}
		if report.Grants != nil && fleet.Grants == nil {
			fleet.Grants = []Grant{}
		}
		for _, grant := range report.Grants {
			grant.Context = row.Context
			fleet.Grants = append(fleet.Grants, grant)
		}
		for _, fault := range report.Findings {
			fault.Context = row.Context
			fleet.Findings = append(fleet.Findings, fault)
		}
		for _, unchecked := range report.Unchecked {
			if !unchecked.Everywhere {
				unchecked.Context = row.Context
			} else if slices.ContainsFunc(fleet.Unchecked, func(u Unchecked) bool { return u.Everywhere }) {
				continue
			}
			fleet.Unchecked = append(fleet.Unchecked, unchecked)
		}
	}
	fleet.Finish()
	return fleet
}
