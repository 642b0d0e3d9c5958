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
		if grant.Privilege != "" {
			text += " [" + string(grant.Privilege) + "]"
		}
		if len(grant.Path) > 0 {
			names := make([]string, len(grant.Path))
			for i, arn := range grant.Path {
				names[i] = name(arn)
			}
			text += " (via " + strings.Join(names, " -> ") + ")"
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
	switch {
	case len(r.Grants) > 0:
		p.table(grants)
	case r.Undecided:
		p.Paragraph("No way was found, but there may be one through what was not checked.")
	case len(r.Calls) > 0:
		p.Paragraph("No service account that was seen can assume a role whose own policies allow it.")
	default:
		p.Paragraph("No service account that was seen can assume a role that was seen.")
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
	rows := [][]string{{"namespace", "serviceAccount", "roleArn", "mechanism", "via", "exists", "bound", "inUse", "verdict", "caveat", "privilege", "path"}}
	for i, g := range slices.Concat(r.Grants, r.Patterns) {
		rows = append(rows, []string{
			cell(g.Namespace), cell(g.ServiceAccount), cell(g.RoleARN), string(g.Mechanism), cell(g.Via),
			strconv.FormatBool(i < len(r.Grants)), strconv.FormatBool(g.Bound), strconv.FormatBool(g.InUse), string(g.Verdict), cell(g.Caveat),
			string(g.Privilege), cell(strings.Join(g.Path, " ")),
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
	grants, marks := slices.Concat(r.Grants, r.Patterns), map[string]string{}
	for _, grant := range grants {
		if grant.Privilege != "" {
			marks[grant.RoleARN] = " (" + string(grant.Privilege) + ")"
		}
	}
	role := func(arn string) string { return node(arn, "role "+name(arn)+marks[arn], "([", "])") }
	drawn := map[[3]string]bool{}
	draw := func(from, arrow, label, to, mechanism string) {
		// A service account may have one role by both mechanisms.
		if key := [3]string{from, to, mechanism}; !drawn[key] {
			drawn[key] = true
			fmt.Fprintf(&out, "  %s %s|%s| %s\n", from, arrow, `"`+label+`"`, to)
		}
	}
	// The shorter paths come first, so that an arrow has the label of its own grant.
	order := make([]int, len(grants))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(grants[a].Path) - len(grants[b].Path) })
	for _, i := range order {
		grant := grants[i]
		who, label, arrow := grant.Namespace+"/"+grant.ServiceAccount, grant.Mechanism.Title(), "-.->"
		var from string
		mechanism := string(grant.Mechanism)
		switch {
		case i >= len(r.Grants):
			from, label = node("pattern "+who, who, "{{", "}}"), label+", if created"
		case grant.Via == "":
			from, label = node(who, who, "[", "]"), label+", "+use(grant)
		default:
			from = node(who, who, "[", "]")
		}
		for _, arn := range grant.Path {
			draw(from, arrow, label, role(arn), mechanism)
			from, label, mechanism = role(arn), "can assume", ""
		}
		if grant.Via != "" && grant.Bound {
			label = "target role"
		}
		if grant.InUse {
			arrow = "-->"
		}
		if grant.Verdict == finding.Unknown {
			label += ", unknown"
		}
		draw(from, arrow, label, role(grant.RoleARN), mechanism)
	}
	return out.String()
}
