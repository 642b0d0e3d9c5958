package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/irsactl/irsactl/internal/diagnose"
)

// Findings writes each finding in full.
func (p *Printer) Findings(findings []diagnose.Finding) {
	for i := range findings {
		p.finding(&findings[i])
	}
}

func place(f *diagnose.Finding) string {
	at := f.Origin.String()
	if f.Origin.File == "" && f.RoleARN != "" && f.Element != "" {
		at = f.RoleARN
	}
	if at != "" && f.Element != "" {
		at += " (" + f.Element + ")"
	}
	if f.Context != "" {
		at = strings.TrimSuffix(f.Context+": "+at, ": ")
	}
	return at
}

func (p *Printer) finding(f *diagnose.Finding) {
	p.gap()
	p.labelled(severityStyles[f.Severity], fmt.Sprintf("%s[%s]: ", f.Severity, f.Check), 3, f.Message)
	// Which API call saw it is of no use in mending it, and JSON has it.
	if f.Origin.File != "" || f.Element != "" || f.Context != "" {
		p.labelled(color.Faint, "  --> ", 6, place(f))
	}
	p.comparison(f.Expected, f.Found)
	if len(f.ServiceAccounts) > 1 || len(f.ServiceAccounts) == 1 && !strings.Contains(f.Message, f.ServiceAccounts[0]) {
		p.hanging("   affects: ", abbreviate(f.ServiceAccounts))
	}
	if len(f.Pods) > 0 {
		p.hanging("   pods: ", abbreviate(f.Pods))
	}
	for _, note := range f.Notes[:min(len(f.Notes), mostListed)] {
		p.hanging("   note: ", note)
	}
	if f.Help != "" {
		p.hanging("   help: ", f.Help)
	}
	for _, command := range f.Commands[:min(len(f.Commands), mostListed)] {
		p.Command(5, command)
	}
	if hidden := max(0, len(f.Notes)-mostListed) + max(0, len(f.Commands)-mostListed); hidden > 0 {
		p.line(fmt.Sprintf("   and %d more lines, which -o json has", hidden))
	}
}

// visible quotes a value whose ends would otherwise hide white space.
func visible(value string, quoted bool) []rune {
	if quoted {
		return []rune(`"` + Plain(value) + `"`)
	}
	return []rune(Plain(value))
}

// comparison sets two values one over the other and marks where they differ.
func (p *Printer) comparison(expected, found diagnose.LabelledValue) {
	column := max(width(expected.Label), width(found.Label)) + 2
	if expected.Label == "" || found.Label == "" {
		if only := expected.Label + found.Label; only != "" {
			p.line("   " + pad(only, column) + Plain(expected.Value+found.Value))
		}
		return
	}
	quoted := slices.ContainsFunc([]string{expected.Value, found.Value}, func(v string) bool { return v == "" || v != strings.TrimSpace(v) })
	a, b := visible(expected.Value, quoted), visible(found.Value, quoted)
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	// A line that the terminal wraps would lose its marker, so what the two share is cut.
	head, tail := string(a[:start]), string(a[len(a)-end:])
	if over := 3 + column + max(len(a), len(b)) - p.Width; p.Width > 0 && over > 0 {
		if cut := min(over+1, start-8); cut > 1 {
			head, over = "…"+string(a[cut:start]), over-cut+1
		}
		if cut := min(over+1, end-8); over > 0 && cut > 1 {
			tail = string(a[len(a)-end:len(a)-cut]) + "…"
		}
	}
	wanted, got := string(a[start:len(a)-end]), string(b[start:len(b)-end])
	p.line("   " + pad(expected.Label, column) + head + p.paint(color.FgGreen, wanted) + tail)
	p.line("   " + pad(found.Label, column) + head + p.paint(color.FgRed, got) + tail)
	offset := 3 + column + width(head)
	if start+end > 0 && (p.Width == 0 || offset+max(width(wanted), width(got)) <= p.Width) {
		p.line(strings.Repeat(" ", offset) + p.paint(color.FgRed, strings.Repeat("^", max(1, width(got), width(wanted)))))
	}
}

// Unchecked writes what the result cannot speak for. What bears on an identity has a question mark.
func (p *Printer) Unchecked(all []diagnose.Unchecked) {
	if len(all) == 0 {
		return
	}
	p.heading("Not checked")
	for _, u := range byCause(all) {
		if unknown := verdictMarks[diagnose.Unknown]; u.NotJudged {
			p.labelled(unknown.style, "  "+unknown.glyph+" ", 4, uncheckedText(u))
		} else {
			p.hanging("  - ", uncheckedText(u))
		}
		if u.Command != "" {
			p.Command(6, u.Command)
		}
	}
}

// byCause joins the entries that have one reason and are about the same accounts,
// and puts those that bear on an identity first.
func byCause(all []diagnose.Unchecked) []diagnose.Unchecked {
	var joined []diagnose.Unchecked
	at := map[string]int{}
	for _, u := range all {
		key := strings.Join(slices.Concat([]string{u.Why, u.Context}, u.ServiceAccounts, u.Items), "\n")
		if i, seen := at[key]; seen {
			joined[i].What += ", " + u.What
			joined[i].NotJudged = joined[i].NotJudged || u.NotJudged
		} else {
			at[key], joined = len(joined), append(joined, u)
		}
	}
	notJudged := slices.DeleteFunc(slices.Clone(joined), func(u diagnose.Unchecked) bool { return !u.NotJudged })
	return append(notJudged, slices.DeleteFunc(joined, func(u diagnose.Unchecked) bool { return u.NotJudged })...)
}

func uncheckedText(u diagnose.Unchecked) string {
	what := u.What
	if len(u.Items) > 0 {
		what += " (" + abbreviate(u.Items) + ")"
	}
	if len(u.ServiceAccounts) > 0 {
		what += " for " + abbreviate(u.ServiceAccounts)
	}
	if u.Context != "" {
		what += " in " + u.Context
	}
	return what + ": " + u.Why
}

// UncheckedLines words each entry, for a command that prints no report.
func UncheckedLines(all []diagnose.Unchecked) []string {
	var lines []string
	for _, u := range byCause(all) {
		lines = append(lines, uncheckedText(u))
	}
	return lines
}
