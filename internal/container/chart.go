package container

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// qualifyByChart limits a chain to what a chart's values can show.
func qualifyByChart(trace *chain.Trace, s *index.ServiceAccountUsers) {
	if s.ServiceAccount.FromValues() || trace.Chain.Workload.Kind == facts.ReleaseKind {
		trace.LeaveUnchecked("the chart's templates", "this assumes that the chart follows the serviceAccount convention in its values; "+
			"give its rendered manifests too, to judge those instead")
	}
	if !s.ServiceAccount.FromValues() {
		return
	}
	chart := s.ServiceAccount.Chart
	if chart.Doubt != "" {
		trace.Doubt(chart.Doubt)
		trace.Unknown(chain.LinkChart, chart.Doubt)
	}
	if !chart.NameAssumed {
		return
	}
	// No command may act on a name that is a guess.
	isUnnamed := facts.IsUnnamed(s.Key.Name)
	for i := range trace.Findings {
		fault := &trace.Findings[i]
		fault.Commands = slices.DeleteFunc(fault.Commands, func(command string) bool {
			return strings.HasPrefix(command, "kubectl") || facts.IsUnnamed(command)
		})
		fault.Fixes = slices.DeleteFunc(fault.Fixes, func(fix finding.Fix) bool {
			return fix.Kind == finding.FixAnnotation || isUnnamed && fix.Kind == finding.FixTrust
		})
		if !isUnnamed {
			fault.Notes = append(fault.Notes, chain.Assumption("chart "+chart.Name+" names its service account "+s.Key.Name+", since the values give no name")...)
		}
	}
}

// misplacedInValues rewords the finding for a stray in a chart's values, which only an edit of the values cures for good.
func misplacedInValues(fault *finding.Finding, stray index.MisplacedAnnotation, account facts.Key) {
	name := stray.ValuesPath + "." + strings.ReplaceAll(facts.RoleAnnotation, ".", `\.`)
	if stray.Origin.Address != "" {
		// HCL doubles each backslash.
		name = fmt.Sprintf("%q", name)
	}
	fault.Help = fmt.Sprintf("set %s, or in YAML put the one key %s under %s", name, facts.RoleAnnotation, stray.ValuesPath)
	fault.Commands, fault.Fixes = nil, nil
	switch stray.On {
	case facts.StrayNested:
		fault.Message = fmt.Sprintf("the dots in the role annotation's key split it into nested values, so %s does not get it", account)
	case facts.StrayUnused:
		fault.Message = fmt.Sprintf("the values annotate %s, and tell the chart not to create it, so the annotation does nothing", account)
		fault.Help = "let the chart create the service account, or annotate it where it is created"
	case "template annotation", "template label":
		fault.Message = fmt.Sprintf("the values put the role annotation on the pods, and it only counts on service account %s", account)
	}
}
