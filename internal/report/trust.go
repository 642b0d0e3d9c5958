package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fatih/color"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/finding"
)

// Trust writes the verdict on one policy, or whom it admits.
func (p *Printer) Trust(r *diagnose.TrustReport) {
	name := cmp.Or(r.RoleARN, "The policy")
	if len(r.Identities) > 0 {
		identity := r.Identities[0]
		answer := map[finding.Verdict]string{finding.OK: "admits", finding.Broken: "refuses", finding.Unknown: "may or may not admit"}[identity.Verdict]
		m := verdictMarks[identity.Verdict]
		p.labelled(m.style, m.glyph+" ", 2, fmt.Sprintf("%s %s %s under %s.", name, answer, identity.Key(), identity.Mechanism.Title()))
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
		if admission.Mechanism == assume.IRSA {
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
