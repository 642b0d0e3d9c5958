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
	"github.com/irsactl/irsactl/internal/program"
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
	unbound := judgeIdentities(b, scope, accounts, borrowed)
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

// judgeIdentities returns the ServiceAccounts with no sign of AWS about them.
func judgeIdentities(b *assemble.ReportBuilder, scope index.Scope, accounts []*index.ServiceAccountUsers, borrowed *borrowings) []*index.ServiceAccountUsers {
	var unbound []*index.ServiceAccountUsers
	var all []*chain.Trace
	flawed := judgeFlaws(b, scope)
	traces := make([][]*chain.Trace, len(accounts))
	for i, s := range accounts {
		if s.Missing && len(s.Pods)+len(borrowed.traces[s.Key]) == 0 {
			judgeMissing(b, s)
			continue
		}
		if traces[i] = borrowed.withOwnTraces(b.Index, s); len(traces[i]) == 0 {
			unbound = append(unbound, s)
		}
		all = append(all, traces[i]...)
	}
	for _, fault := range program.Judge(b.Index, scope, all) {
		b.Add(fault)
		b.LeaveUnchecked("an error in the log", "it is not known whose it is").NotJudged = true
	}
	b.Report.UnreadImages = program.UnreadImages(b.Index, all)
	for i, s := range accounts {
		if len(traces[i]) > 0 {
			b.AddIdentity(s, append(traces[i], flawed[s.Key]...))
		}
	}
	isReported := slices.ContainsFunc(b.Report.Findings, func(f finding.Finding) bool { return f.Check == finding.WebhookCAStale })
	if b.Index.StaleWebhook() != nil && len(all) > 0 && !isReported {
		warning := container.StaleCA(b.Index)
		warning.Severity = finding.Warning
		b.Add(warning)
	}
	return unbound
}

// judgeMissing is for a ServiceAccount that does not exist, and that nothing uses.
func judgeMissing(b *assemble.ReportBuilder, s *index.ServiceAccountUsers) {
	switch {
	case s.Association == nil:
	case s.Association.Proposed && s.MeantFor != facts.Key{}:
		fault := container.UnmatchedAssociation(s)
		fault.Severity = finding.Error
		b.Add(fault, s.Key)
		// An add-on's pods are known to need the role that misses them.
		if meant := b.Index.UsersOf(s.MeantFor); meant.ServiceAccount != nil && meant.ServiceAccount.GeneratedBy.Kind == facts.AddonKind {
			trace := chain.NewTrace(meant.Key, facts.Ref{})
			trace.Fail(chain.LinkBinding, fault)
			b.AddIdentity(meant, []*chain.Trace{trace})
		}
	default:
		b.Add(unusedAssociation(b, s), s.Key)
	}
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
