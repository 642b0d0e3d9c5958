package diagnose

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/facts"
)

// judgeUnbound counts the ServiceAccounts with no role, and points out a workload
// that seems meant for one that has a role and no workload.
func (b *builder) judgeUnbound(unbound, all []*subject) {
	idle := map[facts.Key]bool{}
	for _, s := range all {
		if s.bound() && !s.missing && len(s.runs) == 0 {
			idle[s.key] = true
		}
	}
	for _, s := range unbound {
		var similar facts.Key
		if s.isUnseen() {
			similar = b.namesakeAmong(s.key, idle)
			b.noteUnseenAccount(s)
		} else {
			b.report.Summary.Unbound++
		}
		for _, r := range s.runs {
			meant := similar
			if s.key.Name == "default" {
				meant = facts.Key{Namespace: s.key.Namespace, Name: r.owner.Name}
			}
			if idle[meant] {
				b.add(missedAccount(s, r, meant), s.key)
			}
		}
	}
}

// isUnseen reports whether nothing is known of the ServiceAccount, which may well have a binding.
func (s *subject) isUnseen() bool { return s.account == nil && !s.missing && s.key.Name != "default" }

// missedAccount is only a note unless a manifest names what the input lacks, since most pods need no role.
func missedAccount(s *subject, r run, meant facts.Key) Finding {
	finding := Finding{
		Check:    NoIdentity,
		Severity: Note,
		Message:  fmt.Sprintf("%s runs as %s, while %s has a role and nothing runs as it", r.owner.Kubectl(), s.key, meant),
		Origin:   r.origin(),
		Help:     "if the workload needs that role, correct its serviceAccountName or its namespace",
	}
	if s.isUnseen() && r.workload != nil && r.workload.Proposed {
		finding.Check, finding.Severity = BindingUnmatched, Warning
		finding.Expected, finding.Found = Side{"has the role", meant.String()}, Side{"workload names", s.key.String()}
	}
	return finding
}
