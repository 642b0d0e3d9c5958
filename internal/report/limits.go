package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fatih/color"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/quota"
)

const (
	barWidth = 20
	mostBars = 20
)

func (p *Printer) bar(used int, quota quota.Quota, text string) {
	filled, style := min(barWidth, (used*barWidth+quota.Quota-1)/quota.Quota), color.FgGreen
	if used*5 >= quota.Quota*4 {
		style = color.FgYellow
	}
	amount := fmt.Sprintf("%4d of %d", used, quota.Quota)
	if quota.Raised {
		amount = fmt.Sprintf("%4d of a raised quota", used)
	}
	label := "  " + strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " " + amount + "  "
	p.labelled(style, label, width(label), text)
}

func quotaSource(quota quota.Quota) string {
	switch {
	case quota.Raised:
		return "the account holds more than the default allows, so its quota was raised"
	case quota.Assumed:
		return "assuming the default quota"
	}
	return "the account's own quota"
}

// Limits writes usage bars, the fullest first.
func (p *Printer) Limits(r *quota.Report) {
	p.heading("OIDC providers (" + quotaSource(r.Providers.Quota) + ")")
	room := fmt.Sprintf("room for %s", finding.Count(max(0, r.Providers.Quota.Quota-r.Providers.Used), "more cluster"))
	switch {
	case !r.Providers.Listed:
		room = "at least; not all were seen"
	case r.Providers.Raised:
		room = ""
	}
	p.bar(r.Providers.Used, r.Providers.Quota, room)
	if len(r.TrustPolicies) == 0 {
		p.Paragraph("No role that was seen trusts an OIDC provider.")
	} else {
		p.heading("Trust policy characters (" + quotaSource(r.TrustPolicies[0].Quota) + ")")
	}
	for _, usage := range r.TrustPolicies[:min(mostBars, len(r.TrustPolicies))] {
		text := cmp.Or(facts.RoleName(usage.RoleARN), "the policy")
		if !usage.Raised {
			text += fmt.Sprintf(": %d more fit", usage.MoreFit)
		}
		if usage.MergeSaves > 0 {
			text += fmt.Sprintf(", merging saves %d", usage.MergeSaves)
		}
		p.bar(usage.Used, usage.Quota, text)
	}
	if hidden := len(r.TrustPolicies) - mostBars; hidden > 0 {
		p.line(fmt.Sprintf("  and %d emptier ones, which -o json has", hidden))
	}
	p.Paragraph(fmt.Sprintf("Sizes are estimates, without white space. One IRSA relationship, as a statement of its own, takes about %d characters, "+
		"so about 4 fit the default quota. Pod Identity has neither limit: it needs no provider, and one statement can serve every cluster.", r.StatementSize))
	p.Findings(r.Findings)
	p.Unchecked(r.Unchecked)
}
