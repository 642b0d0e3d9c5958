package report

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/explain"
	"github.com/irsactl/irsactl/internal/finding"
)

// Check teaches one check.
func (p *Printer) Check(check finding.Check) {
	p.labelled(severityStyles[check.Severity], fmt.Sprintf("%s[%s]: ", check.Severity, check.ID), 3, check.Summary)
	p.Paragraph(check.Why)
	p.gap()
	p.hanging("Fix: ", check.Fix)
}

// Topic writes a topic's table.
func (p *Printer) Topic(topic explain.Topic) {
	p.heading(topic.Summary)
	p.gap()
	p.table(topic.Rows)
}

// Catalogue lists what can be explained.
func (p *Printer) Catalogue() {
	rows := [][]string{{"CHECK OR TOPIC", "MEANS"}}
	for _, check := range finding.Checks {
		rows = append(rows, []string{string(check.ID), check.Summary})
	}
	for _, topic := range explain.Topics {
		rows = append(rows, []string{topic.Name, topic.Summary})
	}
	p.table(rows)
	p.Paragraph("Give one of these to `irsactl explain`, or give it an error message, or pipe it a log.")
}

// Matches writes the known errors that a text has, with their causes.
func (p *Printer) Matches(matches []explain.Match) {
	if len(matches) == 0 {
		p.Paragraph("None of the errors that irsactl knows is in this text. To follow the pod's chain instead:")
		p.Command(2, "irsactl doctor pod/NAME -n NAMESPACE")
	}
	for _, match := range matches {
		p.heading(match.Error)
		for i, cause := range match.Causes {
			text := cause.Cause
			if cause.Check != "" {
				text += " [" + string(cause.Check) + "]"
			}
			p.hanging(fmt.Sprintf("%3d. ", i+1), text)
		}
		if len(match.Causes) > 1 {
			p.line("  The likeliest come first. To tell them apart:")
		} else {
			p.line("  Next:")
		}
		p.Command(4, match.Command)
	}
}
