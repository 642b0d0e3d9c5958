package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// earlier is how things stand before the manifests and plans are applied.
type earlier struct {
	*Facts
	byKey map[facts.Key]*subject
	// byOwner has the ServiceAccounts that each workload runs as.
	byOwner map[objectKey][]*subject
}

// before returns nil when there is no change.
func (f *Facts) before() *earlier {
	if f.earlier == nil && f.Before != nil {
		e := &earlier{Facts: Index(f.Before, f.now), byKey: map[facts.Key]*subject{}, byOwner: map[objectKey][]*subject{}}
		for _, s := range e.subjects(Scope{}) {
			e.byKey[s.key] = s
			for _, r := range s.runs {
				owner := objectKey{s.key.Namespace, r.owner}
				e.byOwner[owner] = appendNew(e.byOwner[owner], s)
			}
		}
		f.earlier = e
	}
	return f.earlier
}

// Affected returns the ServiceAccounts, of any namespace, that the manifests and
// plans describe or that fare worse for them.
func (f *Facts) Affected() map[facts.Key]bool {
	affected := map[facts.Key]bool{}
	for _, s := range f.subjects(Scope{}) {
		proposed := s.account != nil && s.account.Proposed || s.association != nil && s.association.Proposed ||
			slices.ContainsFunc(s.runs, func(r run) bool { return r.workload != nil && r.workload.Proposed }) ||
			slices.ContainsFunc(s.unread, func(u *facts.Unread) bool { return !u.Applied })
		if proposed || f.isWorsened(s) {
			affected[s.key] = true
		}
	}
	return affected
}

func (f *Facts) isWorsened(s *subject) bool {
	before := f.before()
	if before == nil || before.byKey[s.key] == nil {
		return false
	}
	was := worstOf(before.walkSubject(before.byKey[s.key]))
	return Worse(was, worstOf(f.walkSubject(s))) != was
}

func worstOf(walks []*walk) Verdict {
	verdict := OK
	for _, w := range walks {
		verdict = Worse(verdict, w.chain.Verdict)
	}
	return verdict
}

// lostRole returns the chain by which a run that now has no role had one before the change, or nil.
func (f *Facts) lostRole(s *subject, r run) *Chain {
	before := f.before()
	if before == nil {
		return nil
	}
	var walks []*walk
	for _, was := range before.byOwner[objectKey{s.key.Namespace, r.owner}] {
		at := slices.IndexFunc(was.runs, func(old run) bool { return old.owner == r.owner })
		walks = append(walks, before.walkRun(was, was.runs[at])...)
	}
	// With no workload in a whole listing, the binding is only being cleared away.
	isIdle := len(s.runs)+len(s.unread) == 0 && f.UnlistedWorkloads(s.key.Namespace) == ""
	if was := before.byKey[s.key]; len(walks) == 0 && was != nil && was.bound() && !isIdle {
		walks = before.walkRun(was, run{})
	}
	for _, w := range walks {
		if w.chain.Effective != NoMechanism && w.chain.Verdict != Broken {
			return &w.chain
		}
	}
	return nil
}

func (w *walk) reportLost(lost *Chain) {
	s, who := w.subject, w.place()
	if w.run.owner.Name == "" {
		who = s.key.String()
	}
	finding := Finding{
		Check:   IdentityRemoved,
		Message: fmt.Sprintf("%s has role %s now, and none after the change", who, facts.RoleName(cmp.Or(lost.RoleARN, "(not seen)"))),
		RoleARN: lost.RoleARN,
		Origin:  w.bindingOrigin(),
		Help:    "keep the binding; if the removal is meant, pass --ignore " + string(IdentityRemoved) + "=" + s.key.String(),
	}
	record, associationsKnown := w.AssociationsKnown(s.key)
	switch was := w.before().byKey[s.key]; {
	case record.Deleted:
		finding.Origin, finding.Notes = record.Origin, []string{"the plan deletes its association"}
	case was == nil || !was.bound():
		finding.Origin, finding.Notes = w.run.origin(), []string{"it would run as " + s.key.String() + ", which has no binding"}
	case s.emptyAnnotation() != "":
		finding.Notes = []string{s.emptyAnnotation() + ", as when a chart's value is not set"}
	default:
		finding.Notes = []string{"the role annotation is gone"}
	}
	doubt := ""
	switch {
	case !associationsKnown:
		doubt = "an association could give it another, and the associations were not seen"
	case lost.Verdict != OK:
		doubt = "whether the role works now is not known"
	case w.run.owner.Name == "":
		doubt = "no workload that runs as it was seen"
	}
	if doubt == "" {
		w.breaks(linkBinding, finding)
		return
	}
	finding.Notes = append(finding.Notes, doubt)
	w.warns(linkBinding, finding)
}

// noteRemovals names what a plan takes out of a chain whose other end is not in the input.
func (b *builder) noteRemovals() {
	before := b.before()
	if before == nil {
		return
	}
	note := func(what, item string) {
		entry := b.leaveUnchecked(what, "the workloads that it may serve are not in the input; add their manifests or a snapshot, or use --live")
		entry.NotJudged, entry.Items = true, append(entry.Items, item)
	}
	inUse := map[facts.Key]bool{}
	for _, s := range b.subjects(Scope{}) {
		inUse[s.key] = len(s.runs) > 0 || s.account != nil
	}
	for key, was := range before.byKey {
		if was.bound() && !b.subject(key).bound() && !inUse[key] && b.UnlistedWorkloads(key.Namespace) != "" {
			note("the removal of a binding", key.String())
		}
	}
	for i := range before.Roles {
		was, role := &before.Roles[i], b.Role(before.Roles[i].ARN)
		if (role == nil || role.Planned) && b.losesUnseenUsers(was, role) {
			note("the removal of a role or of its trust", facts.RoleName(was.ARN))
		}
	}
}

// losesUnseenUsers reports whether a role, which is gone if is is nil, stops
// admitting ServiceAccounts that the input does not show.
func (b *builder) losesUnseenUsers(was, is *facts.Role) bool {
	before := b.before()
	old, err := before.Policy(was)
	if err != nil {
		return false
	}
	current := &policy.Policy{}
	if is != nil {
		if current, err = b.Policy(is); err != nil {
			current = &policy.Policy{}
		}
	}
	_, associationsListed := b.Covers(facts.Scope{Kind: facts.KindAssociations})
	if old.TrustsPodIdentity() && !current.TrustsPodIdentity() && !associationsListed &&
		!slices.ContainsFunc(before.Associations, func(a facts.Association) bool { return a.RoleARN == was.ARN }) {
		return true
	}
	return slices.ContainsFunc(b.clusterTokens(was, old), func(token policy.WebIdentity) bool {
		token.Audience = ""
		kept := current.Candidates(token)
		return slices.ContainsFunc(old.Candidates(token), func(set policy.Subjects) bool {
			stillAdmitted := slices.ContainsFunc(kept, func(other policy.Subjects) bool { return other == set || other.Contains(facts.Key(set)) })
			return !stillAdmitted && !b.accountsFor(set, was, kept)
		})
	})
}

// accountsFor reports whether the input shows the users that a role has in a set of subjects.
func (b *builder) accountsFor(set policy.Subjects, role *facts.Role, kept []policy.Subjects) bool {
	if _, listed := b.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: set.Namespace, Name: set.Name}); listed {
		return true
	}
	if set.IsPattern() {
		return slices.ContainsFunc(b.Before.ServiceAccounts, func(a facts.ServiceAccount) bool {
			return a.Annotations[facts.RoleAnnotation] == role.ARN && set.Contains(a.Key)
		})
	}
	// A subject that gives way to one of nearly its name, which the input has, was a typing mistake.
	return b.accounts[facts.Key(set)] != nil || slices.ContainsFunc(kept, func(other policy.Subjects) bool {
		return b.accounts[facts.Key(other)] != nil && IsSlip(facts.Key(set), facts.Key(other))
	})
}
