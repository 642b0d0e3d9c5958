package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/finding"
)

// Whoami writes the default chain's choice, and the way from it to the caller.
func (p *Printer) Whoami(r *finding.Whoami) {
	p.heading("The default chain")
	for _, source := range r.Sources {
		glyph, detail := "·", source.Detail
		if source.State == finding.Picked {
			glyph = "→"
		}
		if source.State != finding.Absent {
			detail = strings.ReplaceAll(string(source.State), "-", " ") + ": " + detail
		}
		p.hanging("  "+glyph+" "+pad(strings.ReplaceAll(string(source.Name), "-", " "), len(finding.SourceMetadata)+2), detail)
	}
	for _, note := range r.OtherSDKs {
		p.hanging("  note: ", note)
	}
	p.heading("The way to the caller")
	column := 0
	for _, link := range r.Links {
		column = max(column, width(link.Name))
	}
	for _, link := range r.Links {
		p.verdictLine(link.Verdict, link.Name, column, cmp.Or(link.Detail, "not reached"))
	}
	p.Findings(r.Findings)
	line := "This process calls AWS as " + r.Caller.ARN
	if r.Caller.ARN == "" {
		line = "AWS did not say who this process is"
	}
	if r.Attempts > 1 {
		line += fmt.Sprintf(" (attempt %d)", r.Attempts)
	}
	p.gap()
	m := verdictMarks[r.Verdict]
	p.labelled(m.style, m.glyph+" ", 2, line)
}
