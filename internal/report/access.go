package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

func use(grant finding.Grant) string {
	switch {
	case grant.InUse:
		return "in use"
	case grant.Bound:
		return "bound"
	}
	return "unused"
}

// roleNamer leaves the account out when all roles share one.
func roleNamer(r *access.Report) func(arn string) string {
	accounts := map[facts.Account]bool{}
	for _, grant := range slices.Concat(r.Grants, r.Patterns) {
		accounts[facts.AccountOf(grant.RoleARN)] = true
	}
	return func(arn string) string {
		if len(accounts) > 1 {
			return facts.AccountOf(arn).ID() + ":" + facts.RoleName(arn)
		}
		return facts.RoleName(arn)
	}
}

// Access writes who can assume what.
func (p *Printer) Access(r *access.Report) {
	name := roleNamer(r)
	role := func(grant finding.Grant) string {
		text := name(grant.RoleARN)
		if grant.Via != "" {
			text += " (via " + name(grant.Via) + ")"
		}
		if grant.Verdict == finding.Unknown {
			return text + " (unknown: " + grant.Caveat + ")"
		}
		if grant.Caveat != "" {
			text += " (" + grant.Caveat + ")"
		}
		return text
	}
	grants, patterns := [][]string{{"SERVICE ACCOUNT", "THROUGH", "USE", "CAN ASSUME"}}, [][]string{{"IF CREATED", "THROUGH", "COULD ASSUME"}}
	for _, grant := range r.Grants {
		grants = append(grants, []string{grant.Namespace + "/" + grant.ServiceAccount, grant.Mechanism.Title(), use(grant), role(grant)})
	}
	for _, grant := range r.Patterns {
		patterns = append(patterns, []string{grant.Namespace + "/" + grant.ServiceAccount, grant.Mechanism.Title(), role(grant)})
	}
	if len(r.Grants) == 0 {
		p.Paragraph("No service account that was seen can assume a role that was seen.")
	} else {
		p.table(grants)
	}
	if len(r.Patterns) > 0 {
		p.gap()
		p.table(patterns)
	}
	if len(r.Grants) > 0 {
		p.Paragraph("in use: a running pod has the role. bound: an annotation or association names it. unused: neither, but any pod of the service account could ask for it.")
	}
	p.Unchecked(r.Unchecked)
}

// cell keeps a spreadsheet from reading text as a formula.
func cell(text string) string {
	if text = Plain(text); strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}

// AccessCSV writes a row for each grant and each pattern.
func AccessCSV(w io.Writer, r *access.Report) error {
	rows := [][]string{{"namespace", "serviceAccount", "roleArn", "mechanism", "via", "exists", "bound", "inUse", "verdict", "caveat"}}
	for i, g := range slices.Concat(r.Grants, r.Patterns) {
		rows = append(rows, []string{
			cell(g.Namespace), cell(g.ServiceAccount), cell(g.RoleARN), string(g.Mechanism), cell(g.Via),
			strconv.FormatBool(i < len(r.Grants)), strconv.FormatBool(g.Bound), strconv.FormatBool(g.InUse), string(g.Verdict), cell(g.Caveat),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// mermaidLabel writes all but the plainest characters as entity codes.
func mermaidLabel(text string) string {
	var out strings.Builder
	for _, r := range Plain(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-./ ", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return `"` + out.String() + `"`
}

// AccessMermaid returns a flowchart in which solid arrows are grants in use.
func AccessMermaid(r *access.Report) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	ids, name := map[string]string{}, roleNamer(r)
	node := func(key, label, opening, closing string) string {
		if ids[key] == "" {
			ids[key] = "n" + strconv.Itoa(len(ids))
			fmt.Fprintf(&out, "  %s%s%s%s\n", ids[key], opening, mermaidLabel(label), closing)
		}
		return ids[key]
	}
	role := func(arn string) string { return node(arn, "role "+name(arn), "([", "])") }
	drawn := map[string]bool{}
	for i, grant := range slices.Concat(r.Grants, r.Patterns) {
		who, label, arrow := grant.Namespace+"/"+grant.ServiceAccount, grant.Mechanism.Title(), "-.->"
		var from string
		switch {
		case grant.Via != "" && ids[grant.Via] != "":
			from, label = role(grant.Via), "target role"
		case i < len(r.Grants):
			from, label = node(who, who, "[", "]"), label+", "+use(grant)
		default:
			from, label = node("pattern "+who, who, "{{", "}}"), label+", if created"
		}
		if grant.InUse {
			arrow = "-->"
		}
		if grant.Verdict == finding.Unknown {
			label += ", unknown"
		}
		if edge := fmt.Sprintf("  %s %s|%s| %s\n", from, arrow, `"`+label+`"`, role(grant.RoleARN)); !drawn[edge] {
			drawn[edge] = true
			out.WriteString(edge)
		}
	}
	return out.String()
}
