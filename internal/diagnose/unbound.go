package diagnose

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/facts"
)

// judgeUnbound counts the ServiceAccounts with no role, and points out a workload
// that seems meant for one that has a role and no workload.
func judgeUnbound(b *builder, unbound, all []*ServiceAccountUsers) {
	idle := map[facts.Key]bool{}
	for _, s := range all {
		if s.IsBound() && !s.missing && len(s.Pods) == 0 {
			idle[s.Key] = true
		}
	}
	for _, s := range unbound {
		var similar facts.Key
		if s.isUnseen() {
			similar = b.Index.namesakeAmong(s.Key, idle)
			b.noteUnseenAccount(s)
		} else {
			b.Report.Summary.Unbound++
		}
		for _, r := range s.Pods {
			meant := similar
			if s.Key.Name == "default" {
				meant = facts.Key{Namespace: s.Key.Namespace, Name: r.owner.Name}
			}
			if idle[meant] {
				b.Add(missedAccount(s, r, meant), s.Key)
			}
		}
	}
}

// isUnseen reports whether nothing is known of the ServiceAccount, which may well have a binding.
func (s *ServiceAccountUsers) isUnseen() bool {
	return s.ServiceAccount == nil && !s.missing && s.Key.Name != "default"
}

// missedAccount is only a note unless a manifest names what the input lacks, since most pods need no role.
func missedAccount(s *ServiceAccountUsers, r PodOrTemplate, meant facts.Key) Finding {
	fault := Finding{
		Check:    NoIdentity,
		Severity: Note,
		Message:  fmt.Sprintf("%s runs as %s, while %s has a role and nothing runs as it", r.owner.Kubectl(), s.Key, meant),
		Origin:   r.origin(),
		Help:     "if the workload needs that role, correct its serviceAccountName or its namespace",
	}
	if s.isUnseen() && r.workload != nil && r.workload.Proposed {
		fault.Check, fault.Severity = BindingUnmatched, Warning
		fault.Expected, fault.Found = Labelled("has the role", meant.String()), Labelled("workload names", s.Key.String())
	}
	return fault
}
