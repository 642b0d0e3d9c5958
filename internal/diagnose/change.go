package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Earlier is how things stand before the manifests and plans are applied.
type Earlier struct {
	Index *Index
	byKey map[facts.Key]*ServiceAccountUsers
	// byOwner has the ServiceAccounts that each workload runs as.
	byOwner map[objectKey][]*ServiceAccountUsers
}

// BeforeChange returns nil when there is no change.
func (ix *Index) BeforeChange() *Earlier {
	if ix.earlier == nil && ix.Before != nil {
		e := &Earlier{Index: NewIndex(ix.Before, ix.now), byKey: map[facts.Key]*ServiceAccountUsers{}, byOwner: map[objectKey][]*ServiceAccountUsers{}}
		for _, s := range e.Index.ServiceAccountUsers(Scope{}) {
			e.byKey[s.Key] = s
			for _, r := range s.Pods {
				owner := objectKey{s.Key.Namespace, r.owner}
				e.byOwner[owner] = appendNew(e.byOwner[owner], s)
			}
		}
		ix.earlier = e
	}
	return ix.earlier
}

// Affected returns the ServiceAccounts, of any namespace, that the manifests and
// plans describe or that fare worse for them.
func Affected(ix *Index) map[facts.Key]bool {
	affected := map[facts.Key]bool{}
	for _, s := range ix.ServiceAccountUsers(Scope{}) {
		proposed := s.ServiceAccount != nil && s.ServiceAccount.Proposed || s.association != nil && s.association.Proposed ||
			slices.ContainsFunc(s.Pods, func(r PodOrTemplate) bool { return r.workload != nil && r.workload.Proposed }) ||
			slices.ContainsFunc(s.unread, func(u *facts.Unread) bool { return !u.Applied })
		if proposed || isWorsened(ix, s) {
			affected[s.Key] = true
		}
	}
	return affected
}

func isWorsened(ix *Index, s *ServiceAccountUsers) bool {
	before := ix.BeforeChange()
	if before == nil || before.byKey[s.Key] == nil {
		return false
	}
	was := worstOf(tracesOf(before.Index, before.byKey[s.Key]))
	return Worse(was, worstOf(tracesOf(ix, s))) != was
}

func worstOf(traces []*Trace) Verdict {
	verdict := OK
	for _, w := range traces {
		verdict = Worse(verdict, w.Chain.Verdict)
	}
	return verdict
}

// lostRole returns the chain by which a run that now has no role had one before the change, or nil.
func lostRole(ix *Index, s *ServiceAccountUsers, r PodOrTemplate) *Chain {
	before := ix.BeforeChange()
	if before == nil {
		return nil
	}
	var traces []*Trace
	for _, was := range before.byOwner[objectKey{s.Key.Namespace, r.owner}] {
		at := slices.IndexFunc(was.Pods, func(old PodOrTemplate) bool { return old.owner == r.owner })
		traces = append(traces, checkPod(before.Index, was, was.Pods[at])...)
	}
	// With no workload in a whole listing, the binding is only being cleared away.
	isIdle := len(s.Pods)+len(s.unread) == 0 && ix.UnlistedWorkloads(s.Key.Namespace) == ""
	if was := before.byKey[s.Key]; len(traces) == 0 && was != nil && was.IsBound() && !isIdle {
		traces = checkPod(before.Index, was, PodOrTemplate{})
	}
	for _, w := range traces {
		if w.Chain.Effective != NoMechanism && w.Chain.Verdict != Broken {
			return &w.Chain
		}
	}
	return nil
}

func (w *containerCheck) reportLost(lost *Chain) {
	s, who := w.users, w.place()
	if w.pod.owner.Name == "" {
		who = s.Key.String()
	}
	fault := Finding{
		Check:   IdentityRemoved,
		Message: fmt.Sprintf("%s has role %s now, and none after the change", who, facts.RoleName(cmp.Or(lost.RoleARN, "(not seen)"))),
		RoleARN: lost.RoleARN,
		Origin:  w.bindingOrigin(),
		Help:    "keep the binding; if the removal is meant, pass --ignore " + string(IdentityRemoved) + "=" + s.Key.String(),
	}
	record, associationsKnown := w.ix.AssociationsKnown(s.Key)
	switch was := w.ix.BeforeChange().byKey[s.Key]; {
	case record.Deleted:
		fault.Origin, fault.Notes = record.Origin, []string{"the plan deletes its association"}
	case was == nil || !was.IsBound():
		fault.Origin, fault.Notes = w.pod.origin(), []string{"it would run as " + s.Key.String() + ", which has no binding"}
	case s.emptyAnnotation() != "":
		fault.Notes = []string{s.emptyAnnotation() + ", as when a chart's value is not set"}
	default:
		fault.Notes = []string{"the role annotation is gone"}
	}
	doubt := ""
	switch {
	case !associationsKnown:
		doubt = "an association could give it another, and the associations were not seen"
	case lost.Verdict != OK:
		doubt = "whether the role works now is not known"
	case w.pod.owner.Name == "":
		doubt = "no workload that runs as it was seen"
	}
	if doubt == "" {
		w.Fail(linkBinding, fault)
		return
	}
	fault.Notes = append(fault.Notes, doubt)
	w.Warn(linkBinding, fault)
}

// noteRemovals names what a plan takes out of a chain whose other end is not in the input.
func noteRemovals(b *builder) {
	before := b.Index.BeforeChange()
	if before == nil {
		return
	}
	note := func(what, item string) {
		entry := b.LeaveUnchecked(what, "the workloads that it may serve are not in the input; add their manifests or a snapshot, or use --live")
		entry.NotJudged, entry.Items = true, append(entry.Items, item)
	}
	inUse := map[facts.Key]bool{}
	for _, s := range b.Index.ServiceAccountUsers(Scope{}) {
		inUse[s.Key] = len(s.Pods) > 0 || s.ServiceAccount != nil
	}
	for key, was := range before.byKey {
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
func losesUnseenUsers(b *builder, was, is *facts.Role) bool {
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
	return slices.ContainsFunc(clusterTokens(b.Index, was, old), func(token policy.WebIdentity) bool {
		token.Audience = ""
		kept := current.Candidates(token)
		return slices.ContainsFunc(old.Candidates(token), func(set policy.Subjects) bool {
			stillAdmitted := slices.ContainsFunc(kept, func(other policy.Subjects) bool { return other == set || other.Contains(facts.Key(set)) })
			return !stillAdmitted && !accountsFor(b, set, was, kept)
		})
	})
}

// accountsFor reports whether the input shows the users that a role has in a set of subjects.
func accountsFor(b *builder, set policy.Subjects, role *facts.Role, kept []policy.Subjects) bool {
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
		return b.Index.ServiceAccount(facts.Key(other)) != nil && IsTypo(facts.Key(set), facts.Key(other))
	})
}
