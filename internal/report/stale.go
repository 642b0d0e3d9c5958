package report

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/fatih/color"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/tokencheck"
)

// StaleTokens writes the clients that do not refresh.
func (p *Printer) StaleTokens(r *tokencheck.StaleReport) {
	for _, client := range r.Clients {
		p.heading(client.Subject)
		p.field("pod", cmp.Or(client.Pod, "not recorded"))
		p.field("user agent", client.UserAgent)
		left := fmt.Sprintf("%s (%d of 7776000 s)", finding.Span(client.SecondsLeft), client.SecondsLeft)
		if client.SecondsLeft <= 0 {
			left = "none; EKS refuses the token"
		}
		elapsed := fmt.Sprintf("%d s (%s)", client.ElapsedSeconds, finding.Span(client.ElapsedSeconds))
		if !client.LastSeen.IsZero() {
			elapsed += " at " + client.LastSeen.Format(time.RFC3339)
		}
		p.field("elapsed", elapsed)
		p.field("time left", left)
	}
	p.Findings(r.Findings)
	if len(r.Clients) == 0 && len(r.Unchecked) == 0 {
		p.labelled(color.FgGreen, "✓ ", 2, "No request in the log was made with a stale token.")
	}
	if r.BytesScanned != nil {
		p.Paragraph("The query scanned " + strconv.FormatInt(*r.BytesScanned, 10) + fmt.Sprintf(" bytes (%.2f GB), which CloudWatch bills.", float64(*r.BytesScanned)/1e9))
	}
	p.Unchecked(r.Unchecked)
}
