package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/probe"
)

// Doctor writes a diagnosis, with each identity's chains if asked.
func (p *Printer) Doctor(r *diagnose.Report, chains bool) {
	if len(r.Clusters) > 0 {
		p.fleet(r.Clusters)
	}
	if chains {
		p.allChains(r)
	}
	p.conclusion(r)
}

func (p *Printer) allChains(r *diagnose.Report) {
	for i := range r.Identities {
		p.chains(&r.Identities[i])
	}
}

// Probe writes a diagnosis with AWS's own answers.
func (p *Printer) Probe(r *probe.Report) {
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
		p.Paragraph(fmt.Sprintf("Minted %s, good for 10 minutes. Neither that nor the credentials were kept.", diagnose.Count(r.TokensMinted, "token")))
	}
	p.conclusion(r.Report)
}

func (p *Printer) conclusion(r *diagnose.Report) {
	p.Findings(r.Findings)
	p.gap()
	m := headline(r)
	p.labelled(m.style, m.glyph+" ", 2, SummaryLine(r))
	p.Unchecked(r.Unchecked)
}

// headline marks the summary. An error need not belong to an identity.
func headline(r *diagnose.Report) mark {
	if len(r.Findings) > 0 && r.Findings[0].Severity == diagnose.Error {
		return verdictMarks[diagnose.Broken]
	}
	return verdictMarks[overall(r.Summary)]
}

func overall(s diagnose.Summary) diagnose.Verdict {
	switch {
	case s.Broken > 0:
		return diagnose.Broken
	case s.InDoubt() || s.Incomplete:
		return diagnose.Unknown
	}
	return diagnose.OK
}

// SummaryLine counts a report's verdicts and findings.
func SummaryLine(r *diagnose.Report) string {
	s := r.Summary
	line := fmt.Sprintf("%s: %d ok, %d broken, %d unknown.", diagnose.Count(len(r.Identities), "service account"), s.OK, s.Broken, s.Unknown)
	if len(r.Identities) == 0 {
		line = "No service account that was seen has an AWS role."
	}
	counts := map[diagnose.Severity]int{}
	for i := range r.Findings {
		counts[r.Findings[i].Severity]++
	}
	var parts []string
	for _, severity := range []diagnose.Severity{diagnose.Error, diagnose.Warning, diagnose.Note} {
		if counts[severity] > 0 {
			parts = append(parts, diagnose.Count(counts[severity], string(severity)))
		}
	}
	if s.Ignored > 0 {
		parts = append(parts, fmt.Sprintf("%d ignored", s.Ignored))
	}
	if len(parts) > 0 {
		line += " " + strings.Join(parts, ", ") + "."
	}
	if s.Unbound > 0 && len(r.Identities) > 0 {
		line += fmt.Sprintf(" %d more with no role.", s.Unbound)
	}
	var skipped []string
	if s.Skipped.Files > 0 {
		skipped = append(skipped, diagnose.Count(s.Skipped.Files, "file"))
	}
	if s.Skipped.Objects > 0 {
		skipped = append(skipped, diagnose.Count(s.Skipped.Objects, "object")+" of other kinds")
	}
	if len(skipped) > 0 {
		line += " Skipped " + strings.Join(skipped, " and ") + "."
	}
	if s.Incomplete {
		line += " Part of what was asked about could not be read."
	} else if s.MayLackIdentities {
		line += " The associations could not be read, so there may be more."
	}
	return line
}

var mechanismNames = map[diagnose.Mechanism]string{diagnose.IRSA: "IRSA", diagnose.PodIdentity: "Pod Identity", diagnose.NoMechanism: "no role"}

func (p *Printer) chains(identity *diagnose.Identity) {
	for _, chain := range identity.Chains {
		title := fmt.Sprintf("%s (%s)", identity.Key(), mechanismNames[identity.Mechanism])
		if identity.Context != "" {
			title += " in " + identity.Context
		}
		p.heading(title)
		column := len("container")
		for _, link := range chain.Links {
			column = max(column, len(link.Name))
		}
		p.labelled(unstyled, "    "+pad("container", column+2), column+6, containersOf(chain))
		for _, link := range chain.Links {
			p.verdictLine(link.Verdict, link.Name, column, cmp.Or(link.Detail, "not reached"))
		}
	}
}

func containersOf(chain diagnose.Chain) string {
	if chain.Workload.Name == "" {
		return "none seen; judged as any pod of the service account would be"
	}
	pods := "as it would be created"
	if len(chain.Pods) > 0 {
		pods = diagnose.Count(len(chain.Pods), "pod")
	}
	return fmt.Sprintf("%s of %s, %s", abbreviate(chain.Containers), chain.Workload.Kubectl(), pods)
}

func fleetRows(clusters []diagnose.ClusterRow) [][]string {
	rows := [][]string{{"", "OK", "BROKEN", "UNKNOWN", "CONTEXT"}}
	for _, c := range clusters {
		row := []string{verdictMarks[overall(c.Summary)].glyph, strconv.Itoa(c.OK), strconv.Itoa(c.Broken), strconv.Itoa(c.Unknown), c.Context}
		switch {
		case c.Error != "":
			row = append(append(row[:1], slices.Repeat([]string{"-"}, 3)...), c.Context+" (not read: "+c.Error+")")
		case c.Incomplete:
			row[4] += " (read in part)"
		}
		rows = append(rows, row)
	}
	return rows
}

func (p *Printer) fleet(clusters []diagnose.ClusterRow) { p.table(fleetRows(clusters)) }

// Trust writes the verdict on one policy, or whom it admits.
func (p *Printer) Trust(r *diagnose.TrustReport) {
	name := cmp.Or(r.RoleARN, "The policy")
	if len(r.Identities) > 0 {
		identity := r.Identities[0]
		answer := map[diagnose.Verdict]string{diagnose.OK: "admits", diagnose.Broken: "refuses", diagnose.Unknown: "may or may not admit"}[identity.Verdict]
		m := verdictMarks[identity.Verdict]
		p.labelled(m.style, m.glyph+" ", 2, fmt.Sprintf("%s %s %s under %s.", name, answer, identity.Key(), mechanismNames[identity.Mechanism]))
	} else {
		p.admissions(name, r)
	}
	p.Findings(r.Findings)
	p.Unchecked(r.Unchecked)
}

func (p *Printer) admissions(name string, r *diagnose.TrustReport) {
	if len(r.Admits) == 0 {
		p.Paragraph(name + " admits no Kubernetes service account.")
	} else {
		p.Paragraph(name + " admits:")
	}
	through := ""
	for _, admission := range r.Admits {
		next := "through Pod Identity, given an association"
		if admission.Mechanism == diagnose.IRSA {
			next = "through IRSA, from " + admission.Provider
		}
		if next != through {
			through = next
			p.gap()
			p.labelled(color.Bold, "", 2, through)
		}
		m := verdictMarks[admission.Verdict]
		p.labelled(m.style, "  "+m.glyph+" ", 4, inWords(admission.Namespace, admission.ServiceAccount, admission.Caveat))
	}
	if len(r.OtherPrincipals) > 0 {
		p.heading("Other principals that it names")
		for _, principal := range r.OtherPrincipals {
			p.hanging("  - ", principal)
		}
	}
}

// inWords describes a set of ServiceAccounts.
func inWords(namespace, name, caveat string) string {
	isPattern := func(glob string) bool { return strings.ContainsAny(glob, "*?") }
	who, where := "a service account named "+name, "in namespace "+namespace
	switch {
	case name == "*":
		who = "every service account"
	case isPattern(name):
		who = "every service account named like " + name
	}
	switch {
	case namespace == "*":
		where = "in any namespace"
	case isPattern(namespace):
		where = "in any namespace like " + namespace
	}
	words := who + " " + where
	if !isPattern(namespace + name) {
		words = "service account " + namespace + "/" + name
	}
	if caveat != "" {
		words += " (" + caveat + ")"
	}
	return words
}
