package report

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/finding"
)

// Probe writes a diagnosis with AWS's own answers.
func (p *Printer) Probe(r *finding.ProbeReport) {
	p.allChains(r.Report)
	p.heading("Asked of AWS")
	column := 0
	for _, answer := range r.Probes {
		column = max(column, width(answer.Asked))
	}
	for _, answer := range r.Probes {
		if len(r.Identities) > 1 && answer.ServiceAccount != "" {
			answer.Detail = answer.ServiceAccount + ": " + answer.Detail
		}
		p.verdictLine(answer.Verdict, answer.Asked, column, answer.Detail)
	}
	if len(r.Probes) == 0 {
		p.line("  nothing, since there is no role to ask about")
	}
	if r.TokensMinted > 0 {
		p.Paragraph(fmt.Sprintf("Minted %s, good for 10 minutes. Neither that nor the credentials were kept.", finding.Count(r.TokensMinted, "token")))
	}
	p.conclusion(r.Report)
}
