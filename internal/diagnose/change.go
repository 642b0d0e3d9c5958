package diagnose

import (
	"slices"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/controller"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// Affected returns the ServiceAccounts, of any namespace, that the manifests and
// plans describe or that fare worse for them.
func Affected(ix *index.Index) map[facts.Key]bool {
	affected := map[facts.Key]bool{}
	for _, s := range ix.ServiceAccountUsers(index.Scope{}) {
		proposed := s.ServiceAccount != nil && s.ServiceAccount.Proposed || s.Association != nil && s.Association.Proposed ||
			slices.ContainsFunc(s.Pods, func(r index.PodOrTemplate) bool { return r.Workload != nil && r.Workload.Proposed }) ||
			slices.ContainsFunc(s.Unread, func(u *facts.Unread) bool { return !u.Applied })
		if proposed || isWorsened(ix, s) {
			affected[s.Key] = true
		}
	}
	wasFlawed := map[string]bool{}
	if before := ix.BeforeChange(); before != nil {
		for _, usage := range controller.Usages(before.Index) {
			key := usage.Chain.Resource + " " + usage.ServiceAccount.String()
			wasFlawed[key] = wasFlawed[key] || usage.Chain.Verdict != finding.OK
		}
	}
	for _, usage := range controller.Usages(ix) {
		flawed, existed := wasFlawed[usage.Chain.Resource+" "+usage.ServiceAccount.String()]
		if existed && !flawed && usage.Chain.Verdict != finding.OK {
			affected[usage.ServiceAccount] = true
		}
	}
	return affected
}

func isWorsened(ix *index.Index, s *index.ServiceAccountUsers) bool {
	before := ix.BeforeChange()
	if before == nil || before.ByKey[s.Key] == nil {
		return false
	}
	was := worstOf(tracesOf(before.Index, before.ByKey[s.Key]))
	return finding.Worse(was, worstOf(tracesOf(ix, s))) != was
}

func worstOf(traces []*chain.Trace) finding.Verdict {
	verdict := finding.OK
	for _, trace := range traces {
		verdict = finding.Worse(verdict, trace.Chain.Verdict)
	}
	return verdict
}

// noteRemovals names what a plan takes out of a chain whose other end is not in the input.
func noteRemovals(b *assemble.ReportBuilder) {
	before := b.Index.BeforeChange()
	if before == nil {
		return
	}
	note := func(what, item string) {
		entry := b.LeaveUnchecked(what, "the workloads that it may serve are not in the input; add their manifests or a snapshot, or use --live")
		entry.NotJudged, entry.Items = true, append(entry.Items, item)
	}
	inUse := map[facts.Key]bool{}
	for _, s := range b.Index.ServiceAccountUsers(index.Scope{}) {
		inUse[s.Key] = len(s.Pods) > 0 || s.ServiceAccount != nil
	}
	for key, was := range before.ByKey {
		if was.IsBound() && !b.Index.UsersOf(key).IsBound() && !inUse[key] && b.Index.UnlistedWorkloads(key.Namespace) != "" {
			note("the removal of a binding", key.String())
		}
	}
	for i := range before.Index.Roles {
		was, role := &before.Index.Roles[i], b.Index.Role(before.Index.Roles[i].ARN)
		if (role == nil || role.Planned) && losesUnseenUsers(b, was, role) {
			note("the removal of a role or of its trust", facts.RoleName(was.ARN))
		}
	}
}

// losesUnseenUsers reports whether a role, which is gone if is is nil, stops
// admitting ServiceAccounts that the input does not show.
func losesUnseenUsers(b *assemble.ReportBuilder, was, is *facts.Role) bool {
	before := b.Index.BeforeChange()
	old, err := before.Index.Policy(was)
	if err != nil {
		return false
	}
	current := &policy.Policy{}
	if is != nil {
		if current, err = b.Index.Policy(is); err != nil {
			current = &policy.Policy{}
		}
	}
	_, associationsListed := b.Index.Covers(facts.Scope{Kind: facts.KindAssociations})
	if old.TrustsPodIdentity() && !current.TrustsPodIdentity() && !associationsListed &&
		!slices.ContainsFunc(before.Index.Associations, func(a facts.Association) bool { return a.RoleARN == was.ARN }) {
		return true
	}
	return slices.ContainsFunc(chain.ClusterTokens(b.Index, was, old), func(token policy.WebIdentity) bool {
		token.Audience = ""
		kept := current.Candidates(token)
		return slices.ContainsFunc(old.Candidates(token), func(set policy.Subjects) bool {
			stillAdmitted := slices.ContainsFunc(kept, func(other policy.Subjects) bool { return other == set || other.Contains(facts.Key(set)) })
			return !stillAdmitted && !accountsFor(b, set, was, kept)
		})
	})
}

// accountsFor reports whether the input shows the users that a role has in a set of subjects.
func accountsFor(b *assemble.ReportBuilder, set policy.Subjects, role *facts.Role, kept []policy.Subjects) bool {
	if _, listed := b.Index.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: set.Namespace, Name: set.Name}); listed {
		return true
	}
	if set.IsPattern() {
		return slices.ContainsFunc(b.Index.Before.ServiceAccounts, func(a facts.ServiceAccount) bool {
			return a.Annotations[facts.RoleAnnotation] == role.ARN && set.Contains(a.Key)
		})
	}
	// A subject that gives way to one of nearly its name, which the input has, was a typing mistake.
	return b.Index.ServiceAccount(facts.Key(set)) != nil || slices.ContainsFunc(kept, func(other policy.Subjects) bool {
		return b.Index.ServiceAccount(facts.Key(other)) != nil && index.IsTypo(facts.Key(set), facts.Key(other))
	})
}
