package report

import (
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/finding"
)

// reviewChecks are what an audit is run for, in the order in which they matter.
var reviewChecks = []finding.CheckID{
	finding.RolePrivileged, finding.TrustTooBroad, finding.TrustDangling, finding.StaticKey,
	finding.CredentialsShadowed, finding.RoleUnused, finding.ProviderUnused,
}

// Past fewFindings, an audit's text has only mostPrivileged roles in full, and one finding of each other check.
const (
	fewFindings    = 12
	mostPrivileged = 4
)

// Audit writes a review: its own findings first, then a line for each other check. With all, nothing is left out.
func (p *Printer) Audit(r *finding.Report, all bool) {
	if len(r.Clusters) > 0 {
		p.fleet(r.Clusters)
	}
	byCheck, others := map[finding.CheckID][]finding.Finding{}, []finding.CheckID(nil)
	for _, fault := range r.Findings {
		if byCheck[fault.Check] == nil && !slices.Contains(reviewChecks, fault.Check) {
			others = append(others, fault.Check)
		}
		byCheck[fault.Check] = append(byCheck[fault.Check], fault)
	}
	// The role that most can reach comes first.
	slices.SortStableFunc(byCheck[finding.RolePrivileged], func(a, b finding.Finding) int { return len(b.ServiceAccounts) - len(a.ServiceAccounts) })
	rest := [][]string{{"MORE", "SEVERITY", "CHECK"}}
	for _, check := range slices.Concat(reviewChecks, others) {
		findings, shown := byCheck[check], 0
		switch {
		case all, len(r.Findings) <= fewFindings:
			shown = len(findings)
		case check == finding.RolePrivileged:
			shown = min(len(findings), mostPrivileged)
		// An error fails the run, so one of each is shown.
		case slices.Contains(reviewChecks, check), findings[0].Severity == finding.Error:
			shown = min(len(findings), 1)
		}
		if p.Findings(findings[:shown]); shown < len(findings) {
			rest = append(rest, []string{fmt.Sprint(len(findings) - shown), string(findings[shown].Severity), string(check)})
		}
	}
	if len(rest) > 1 {
		p.gap()
		p.table(rest)
		p.Paragraph("--all prints every finding in full, as the other formats do.")
	}
	p.summary(r)
}
