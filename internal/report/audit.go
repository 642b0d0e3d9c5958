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

// Audit writes a review: its own findings first, then a line for each other check.
func (p *Printer) Audit(r *finding.Report) {
	p.fleet(r)
	findings := onceForAll(r.Findings)
	byCheck, others := map[finding.CheckID][]finding.Finding{}, []finding.CheckID(nil)
	for _, fault := range findings {
		if byCheck[fault.Check] == nil && !slices.Contains(reviewChecks, fault.Check) {
			others = append(others, fault.Check)
		}
		byCheck[fault.Check] = append(byCheck[fault.Check], fault)
	}
	// The role that most can reach comes first.
	slices.SortStableFunc(byCheck[finding.RolePrivileged], func(a, b finding.Finding) int { return len(b.ServiceAccounts) - len(a.ServiceAccounts) })
	var rest []finding.Finding
	for _, check := range slices.Concat(reviewChecks, others) {
		ofCheck, shown := byCheck[check], 0
		switch {
		case p.All, len(findings) <= fewFindings:
			shown = len(ofCheck)
		case check == finding.RolePrivileged:
			shown = min(len(ofCheck), mostPrivileged)
		// An error fails the run, so one of each is shown.
		case slices.Contains(reviewChecks, check), ofCheck[0].Severity == finding.Error:
			shown = min(len(ofCheck), 1)
		}
		p.Findings(ofCheck[:shown])
		rest = append(rest, ofCheck[shown:]...)
	}
	p.moreFindings(rest)
	p.summary(r)
}

// moreFindings counts the findings that are not printed. Those of one check are together.
func (p *Printer) moreFindings(rest []finding.Finding) {
	if len(rest) == 0 {
		return
	}
	rows := [][]string{{"MORE", "SEVERITY", "CHECK"}}
	for len(rest) > 0 {
		count := 1
		for count < len(rest) && rest[count].Check == rest[0].Check {
			count++
		}
		rows, rest = append(rows, []string{fmt.Sprint(count), string(rest[0].Severity), string(rest[0].Check)}), rest[count:]
	}
	p.gap()
	p.table(rows)
	p.Paragraph("--all prints every finding in full, as the other formats do.")
}
