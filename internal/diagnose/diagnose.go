// Package diagnose answers `doctor`, `trust` and `provider`: it chooses what is in scope, has
// each chain judged, and adds the checks that belong to no chain.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/container"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// Doctor judges every identity in scope.
func Doctor(ix *index.Index, scope index.Scope) (*finding.Report, error) {
	all := ix.ServiceAccountUsers(scope)
	b := assemble.New(ix)
	borrowed := borrowingsIn(b, scope)
	accounts, err := ix.Narrow(all, scope, append(borrowed.targets, noteFlawedWorkloads(b, scope)...)...)
	if err != nil {
		return nil, err
	}
	accounts = borrowed.join(ix, accounts)
	matchAssociations(ix, accounts, all)
	var unbound []*index.ServiceAccountUsers
	for _, s := range accounts {
		if !judgeUsers(b, s, borrowed) {
			unbound = append(unbound, s)
		}
	}
	judgeUnbound(b, unbound, all, borrowed)
	judgeRoles(b, scope)
	judgeQuotas(b, scope)
	judgeAddons(b, accounts)
	noteGaps(b, scope, accounts)
	report := b.Finish()
	if len(report.Identities)+len(report.Findings)+report.Summary.NotJudged == 0 && !report.Summary.Incomplete {
		if err := assemble.NothingToExamine(scope, len(accounts)); err != nil {
			return nil, err
		}
	}
	return report, nil
}

// judgeUsers reports false for a ServiceAccount with no sign of AWS about it.
func judgeUsers(b *assemble.ReportBuilder, s *index.ServiceAccountUsers, borrowed *borrowings) bool {
	uses := borrowed.traces[s.Key]
	// With no pod in scope, the resources are all that uses it.
	if len(uses) > 0 && len(s.Pods)+len(s.Unread) == 0 {
		b.AddIdentity(s, uses)
		return true
	}
	// A target that is there to serve resources, or to mount a volume, needs no role of its own.
	if borrowed.served[s.Key] && !s.IsBound() {
		s.IsTarget = false
	}
	if s.Missing && len(s.Pods) == 0 {
		switch {
		case s.Association == nil:
		case s.Association.Proposed && s.MeantFor != facts.Key{}:
			fault := container.UnmatchedAssociation(s)
			fault.Severity = finding.Error
			b.Add(fault, s.Key)
		default:
			b.Add(unusedAssociation(b, s), s.Key)
		}
		return true
	}
	traces := append(tracesOf(b.Index, s), uses...)
	if len(traces) > 0 {
		b.AddIdentity(s, traces)
	}
	return len(traces) > 0
}

func tracesOf(ix *index.Index, s *index.ServiceAccountUsers) []*chain.Trace {
	runs := s.Pods
	if len(runs) == 0 {
		runs = []index.PodOrTemplate{{}}
	}
	slices.SortFunc(runs, index.ComparePods)
	var traces []*chain.Trace
	for _, r := range runs {
		traces = append(traces, container.CheckPod(ix, s, r)...)
	}
	for _, unread := range s.Unread {
		if len(traces) > 0 {
			trace := chain.NewTrace(s.Key, cmp.Or(unread.Object, facts.Ref{Kind: unread.What, Name: unread.Name()}))
			trace.AddLink(chain.LinkBinding, finding.Unknown, "it uses the service account, and "+unread.Why)
			traces = append(traces, trace)
		}
	}
	return traces
}

func unusedAssociation(b *assemble.ReportBuilder, s *index.ServiceAccountUsers) finding.Finding {
	return finding.Finding{
		Check:    finding.AssociationUnused,
		Severity: finding.Warning,
		Message:  fmt.Sprintf("a Pod Identity association names %s, which does not exist", s.Key),
		RoleARN:  s.Association.RoleARN,
		Origin:   s.Association.Origin,
		Notes:    append(b.Index.SimilarServiceAccount(s.Key), "whoever creates that service account gets the role"),
		Help:     "create the service account, or delete the association if the name is a mistake",
	}
}
