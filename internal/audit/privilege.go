package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// mostPaths is how many ways to one role its finding shows. The grants have them all.
const mostPaths = 3

type cause struct {
	roleARN   string
	privilege policy.Privilege
	verdict   finding.Verdict
}

// judgePrivilege makes one finding for each privileged role, however many can reach it.
func judgePrivilege(b *assemble.ReportBuilder, reach *access.Report) {
	var causes []cause
	grants := map[cause][]*finding.Grant{}
	for _, list := range [][]finding.Grant{reach.Grants, reach.Patterns} {
		for i := range list {
			if grant := &list[i]; grant.Privilege != "" {
				c := cause{grant.RoleARN, grant.Privilege, grant.Verdict}
				if grants[c] == nil {
					causes = append(causes, c)
				}
				grants[c] = append(grants[c], grant)
			}
		}
	}
	for _, c := range causes {
		accounts := make([]facts.Key, len(grants[c]))
		for i, grant := range grants[c] {
			accounts[i] = keyOf(grant)
		}
		b.Add(privileged(grants[c]), accounts...)
	}
}

func privileged(grants []*finding.Grant) finding.Finding {
	grant, power := grants[0], grants[0].Power
	can, is := "can", "is admin"
	if grant.Verdict == finding.Unknown {
		can = "may be able to"
	}
	switch {
	case power.Privilege == policy.Admin && power.Doubt != "":
		is = "may be admin"
	case power.Privilege == policy.Escalates && power.Doubt != "":
		is = "may be able to make itself admin"
	case power.Privilege == policy.Escalates:
		is = "can make itself admin"
	}
	fault := finding.Finding{
		Check: finding.RolePrivileged, RoleARN: grant.RoleARN, Notes: paths(grants),
		Message: fmt.Sprintf("pods %s reach role %s, which %s", can, facts.RoleName(grant.RoleARN), is),
		Help:    "narrow the role's policies, or cut the path at a trust policy",
	}
	if power.Document != nil && power.Statement != nil {
		allowed := "every action"
		if len(power.Actions) > 0 {
			allowed = strings.Join(power.Actions, " and ")
		}
		if grant.Over != "" {
			allowed += " on role " + facts.RoleName(grant.Over)
		}
		fault.Notes = append([]string{chain.StatementLabel(power.Document, power.Statement) + " allows " + allowed}, fault.Notes...)
		fault.Origin, fault.Statement = chain.LineIn(power.Document, power.Statement.Line), power.Statement.Index+1
	}
	if power.Doubt != "" {
		fault.Notes = append(fault.Notes, power.Doubt)
	}
	return fault
}

// paths words the ways to a role, each with one service account that has it: first those that are meant to.
func paths(grants []*finding.Grant) []string {
	var notes, shown []string
	for _, meant := range []bool{true, false} {
		for _, grant := range grants {
			if len(notes) == mostPaths {
				return notes
			}
			if grant.FromBinding != meant {
				continue
			}
			way := ""
			for _, arn := range append(slices.Clone(grant.Path), grant.RoleARN) {
				way += " -> " + facts.RoleName(arn)
			}
			if slices.Contains(shown, way) {
				continue
			}
			note := "path: " + keyOf(grant).String() + way
			if grant.Caveat != "" {
				note += " (" + grant.Caveat + ")"
			}
			notes, shown = append(notes, note), append(shown, way)
		}
	}
	return notes
}
