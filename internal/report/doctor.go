package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/finding"
)

// Doctor writes a diagnosis, with each identity's chains if asked.
func (p *Printer) Doctor(r *finding.Report, chains bool) {
	p.fleet(r)
	if chains {
		p.allChains(r)
	} else {
		p.bindings(r)
	}
	p.conclusion(r)
}

func (p *Printer) allChains(r *finding.Report) {
	for i := range r.Identities {
		p.chains(&r.Identities[i])
	}
}

func (p *Printer) conclusion(r *finding.Report) {
	findings := onceForAll(r.Findings)
	var rest []finding.Finding
	if isRepository(r) && !p.All {
		findings, rest = firstOfEachCheck(findings)
	}
	p.Findings(findings)
	p.moreFindings(rest)
	p.summary(r)
}

func (p *Printer) summary(r *finding.Report) {
	p.gap()
	m := headline(r)
	p.labelled(m.style, m.glyph+" ", 2, counts(r))
	if rest := uncounted(r); rest != "" {
		p.hanging("  ", rest)
	}
	most := len(r.Unchecked)
	if isRepository(r) {
		most = mostCauses
	}
	p.unchecked(p.beyondNextStep(r), most)
	if next := nextStep(r); next != "" {
		p.Paragraph(next)
	}
}

var warned = mark{style: severityStyles[finding.Warning], glyph: "!"}

// headline marks the summary. An error need not belong to an identity.
func headline(r *finding.Report) mark {
	if len(r.Findings) > 0 && r.Findings[0].Severity == finding.Error {
		return verdictMarks[finding.Broken]
	}
	// An audit that has found a way in gives no tick, whatever the gate lets pass.
	if r.Grants != nil && len(r.Findings) > 0 && r.Findings[0].Severity == finding.Warning && r.Summary.Broken == 0 {
		return warned
	}
	return verdictMarks[overall(r.Summary)]
}

func overall(s finding.Summary) finding.Verdict {
	switch {
	case s.Broken > 0:
		return finding.Broken
	case s.InDoubt() || s.Incomplete:
		return finding.Unknown
	}
	return finding.OK
}

// SummaryLine counts a report's verdicts and findings, and says what the counts leave out.
func SummaryLine(r *finding.Report) string { return strings.TrimSpace(counts(r) + " " + uncounted(r)) }

func counts(r *finding.Report) string {
	s := r.Summary
	line := fmt.Sprintf("%s: %d ok, %d broken, %d unknown.", finding.Count(len(r.Identities), "service account"), s.OK, s.Broken, s.Unknown)
	if len(r.Identities) == 0 {
		line = "No service account that was seen has an AWS role."
	}
	bySeverity := map[finding.Severity]int{}
	for i := range r.Findings {
		bySeverity[r.Findings[i].Severity]++
	}
	var parts []string
	for _, severity := range []finding.Severity{finding.Error, finding.Warning, finding.Note} {
		if bySeverity[severity] > 0 {
			parts = append(parts, finding.Count(bySeverity[severity], string(severity)))
		}
	}
	if s.Ignored > 0 {
		parts = append(parts, fmt.Sprintf("%d ignored", s.Ignored))
	}
	if len(parts) > 0 {
		line += " " + strings.Join(parts, ", ") + "."
	}
	return line
}

func uncounted(r *finding.Report) string {
	s, line := r.Summary, ""
	if s.Unbound > 0 && len(r.Identities) > 0 {
		line = finding.Count(s.Unbound, "more service account") + " with no role."
	}
	var skipped []string
	if s.Skipped.Files > 0 {
		skipped = append(skipped, finding.Count(s.Skipped.Files, "file"))
	}
	if s.Skipped.Objects > 0 {
		skipped = append(skipped, finding.Count(s.Skipped.Objects, "object")+" of other kinds")
	}
	if len(skipped) > 0 {
		line += " Skipped " + strings.Join(skipped, " and ") + "."
	}
	switch {
	case s.Incomplete:
		line += " Part of what was asked about could not be read."
	case s.MayLackIdentities:
		line += " The associations could not be read, so there may be more."
	case s.NotJudged > 0:
		line += " Part of the input bears on an identity, and was not judged."
	}
	return strings.TrimSpace(line)
}

func (p *Printer) chains(identity *finding.Identity) {
	for _, path := range identity.Chains {
		title := fmt.Sprintf("%s (%s)", identity.Key(), identity.Mechanism.Title())
		if identity.Context != "" {
			title += " in " + identity.Context
		}
		p.heading(title)
		column := len("container")
		for _, link := range path.Links {
			column = max(column, len(link.Name))
		}
		label, start := startOf(path)
		p.labelled(unstyled, "    "+pad(label, column+2), column+6, start)
		for _, link := range path.Links {
			p.verdictLine(link.Verdict, link.Name, column, cmp.Or(link.Detail, "not reached"))
		}
	}
}

// startOf says what asks for a chain's role.
func startOf(path finding.Chain) (label, start string) {
	if path.Resource != "" {
		return "used by", resourceOf(path)
	}
	return "container", containersOf(path)
}

func containersOf(path finding.Chain) string {
	if path.Workload.Name == "" {
		return "none seen; judged as any pod of the service account would be"
	}
	pods := "as it would be created"
	if len(path.Pods) > 0 {
		pods = finding.Count(len(path.Pods), "pod")
	}
	return fmt.Sprintf("%s of %s, %s", abbreviate(path.Containers), path.Workload.Kubectl(), pods)
}

func resourceOf(path finding.Chain) string {
	if path.Workload.Name == "" {
		return path.Resource
	}
	return path.Resource + ", through " + path.Workload.Kubectl()
}
