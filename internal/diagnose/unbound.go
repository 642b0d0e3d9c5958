package diagnose

import (
	"cmp"
	"fmt"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// judgeUnbound counts the ServiceAccounts with no role, and points out a workload
// that seems meant for one that has a role and no workload.
func judgeUnbound(b *assemble.ReportBuilder, unbound, all []*index.ServiceAccountUsers, borrowed *borrowings) {
	idle := map[facts.Key]bool{}
	for _, s := range all {
		if s.IsBound() && !s.Missing && len(s.Pods)+len(borrowed.traces[s.Key]) == 0 {
			idle[s.Key] = true
		}
	}
	for _, s := range unbound {
		var similar facts.Key
		if s.IsUnseen() {
			similar = b.Index.NamesakeAmong(s.Key, idle)
			b.NoteUnseenAccount(s)
		} else if !facts.IsUnnamed(s.Key.Name) {
			b.Report.Summary.Unbound++
		}
		for _, r := range s.Pods {
			meant := similar
			if s.Key.Name == "default" {
				meant = facts.Key{Namespace: s.Key.Namespace, Name: r.Owner.Name}
			}
			if idle[meant] {
				b.Add(missedAccount(s, r, meant), s.Key)
			}
		}
	}
}

// missedAccount is only a note unless a manifest names what the input lacks, since most pods need no role.
func missedAccount(s *index.ServiceAccountUsers, r index.PodOrTemplate, meant facts.Key) finding.Finding {
	fault := finding.Finding{
		Check:    finding.NoIdentity,
		Severity: finding.Note,
		Message:  fmt.Sprintf("%s runs as %s, while %s has a role and nothing runs as it", r.Owner.Kubectl(), s.Key, meant),
		Origin:   r.Origin(),
		Help:     "if the workload needs that role, correct its serviceAccountName or its namespace",
	}
	if s.IsUnseen() && r.Workload != nil && r.Workload.Proposed {
		fault.Check, fault.Severity = finding.BindingUnmatched, finding.Warning
		fault.Expected, fault.Found = finding.Labelled("has the role", meant.String()), finding.Labelled("workload names", s.Key.String())
	}
	return fault
}

// matchAssociations finds, for each association whose ServiceAccount is not in
// the input, the unbound one that it may have been meant for.
func matchAssociations(ix *index.Index, accounts, all []*index.ServiceAccountUsers) {
	var unbound map[facts.Key]bool
	for _, s := range accounts {
		if s.Association == nil || s.ServiceAccount != nil || len(s.Pods)+len(s.Unread) > 0 || ix.ChartMayCreate(s.Key) {
			continue
		}
		if unbound == nil {
			unbound = map[facts.Key]bool{}
			for _, other := range all {
				if !other.IsBound() && other.Key.Name != "default" && other.Key.Namespace != "" && !facts.IsUnnamed(other.Key.Name) {
					unbound[other.Key] = true
				}
			}
		}
		s.MeantFor = cmp.Or(ix.NamesakeAmong(s.Key, unbound), ix.NamesakeRelease(s.Key))
	}
}
