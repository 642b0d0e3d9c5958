package diagnose

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// This file decides what bears on an identity and was not judged. Such a thing is
// named, and keeps every command from exiting 0.

// listedKinds are the facts whose listing, if it fails, may hide an identity or a fault of one.
var listedKinds = []facts.Kind{facts.KindServiceAccounts, facts.KindWorkloads, facts.KindPods, facts.KindAssociations, facts.KindFiles}

func (b *builder) noteUnjudged(scope Scope, subjects []*subject) {
	b.noteFailedListings(scope)
	b.noteUnread(scope, subjects)
	if len(scope.Targets) > 0 {
		return
	}
	for _, key := range b.vagueAssociations {
		entry := b.leaveUnchecked("an association", "its service account is masked, or not known until apply")
		entry.NotJudged, entry.Items = true, append(entry.Items, cmp.Or(b.associations[key].Origin.Address, key.String()))
	}
}

func (b *builder) noteFailedListings(scope Scope) {
	for _, record := range b.Coverage {
		inScope := scope.Namespace == "" || record.Namespace == "" || record.Namespace == scope.Namespace
		switch {
		case record.Gap == "" || !inScope:
		case slices.Contains(listedKinds, record.Kind):
			b.leaveUnchecked(kindName(record.Kind), record.Gap).NotJudged = true
			b.report.Summary.MayLackIdentities = b.report.Summary.MayLackIdentities || record.Kind == facts.KindAssociations
		// The roles that nothing is bound to can be too broad, and no worse.
		case record.Kind == facts.KindRoles && record.Name == "" && record.Account == b.Cluster.Account && scope.isWholeCluster():
			b.leaveUnchecked(kindName(record.Kind), record.Gap).hidesWarning = true
		}
	}
	if b.Namespace != "" && scope.Namespace != b.Namespace && len(scope.Targets) == 0 && b.Before == nil {
		b.leaveUnchecked("other namespaces", "the snapshot holds only "+b.Namespace).NotJudged = true
	}
}

func (s Scope) isWholeCluster() bool { return s.Namespace == "" && len(s.Targets) == 0 }

// usersOf returns the ServiceAccounts that an unread object names. One with no
// namespace, in a resource of the whole cluster, may be any of that name.
func (f *Facts) usersOf(unread *facts.Unread) []facts.Key {
	var keys []facts.Key
	for _, key := range unread.ServiceAccounts {
		found := len(keys)
		if key.Namespace == "" && f.affordsComparing(len(f.accounts)) {
			for other := range f.accounts {
				if other.Name == key.Name {
					keys = append(keys, other)
				}
			}
		}
		if len(keys) == found {
			keys = append(keys, key)
		}
	}
	return keys
}

func (b *builder) noteUnread(scope Scope, subjects []*subject) {
	bears, anyBound := map[*facts.Unread]bool{}, false
	for _, s := range subjects {
		anyBound = anyBound || s.bound()
		for _, unread := range s.unread {
			bears[unread] = bears[unread] || s.bound() || s.isUnseen()
		}
	}
	for i := range b.Unread {
		unread := &b.Unread[i]
		isFile := unread.Object.Name == ""
		inScope := !unread.Applied || scope.Namespace == "" || unread.Namespace == "" || unread.Namespace == scope.Namespace
		concernsScope := inScope && (len(scope.Targets) == 0 || isFile)
		if bears[unread] || concernsScope && (unread.NamesIdentity || unread.AffectsAny && anyBound) {
			b.nameUnread(unread)
		}
	}
}

func (b *builder) nameUnread(unread *facts.Unread) {
	entry := b.leaveUnchecked(unread.What, unread.Why)
	entry.NotJudged, entry.Items = true, append(entry.Items, unread.Name())
}

// noteUnreadable names the damaged files, any of which may hold what was asked about.
func (b *builder) noteUnreadable() {
	for i := range b.Unread {
		if b.Unread[i].Unreadable {
			b.nameUnread(&b.Unread[i])
			b.report.Summary.Incomplete = true
		}
	}
}

func (b *builder) noteUnseenAccount(s *subject) {
	if len(s.runs) > 0 {
		b.leaveUnchecked("the service account", "a workload runs as it, and it was not seen", s.key).NotJudged = true
	}
}

// Lacks returns what a snapshot of the facts would be without.
func (f *Facts) Lacks(scope Scope) ([]Unchecked, Summary) {
	b := f.newBuilder()
	b.noteCoverage(listedKinds...)
	b.noteFailedListings(scope)
	b.noteUnread(scope, f.subjects(scope))
	for _, record := range f.Coverage {
		isHomeIAM := (record.Kind == facts.KindRoles || record.Kind == facts.KindProviders) && record.Account == f.Cluster.Account
		if record.Gap != "" && isHomeIAM {
			b.leaveUnchecked(kindName(record.Kind), record.Gap).NotJudged = true
		}
	}
	report := b.finish()
	return report.Unchecked, report.Summary
}

func (f *Facts) indexPodGaps() {
	f.podGaps = map[string]string{}
	for _, record := range f.Coverage {
		if record.Kind == facts.KindPods && record.Gap != "" {
			f.podGaps[record.Namespace] = record.Gap
		}
	}
}

// podGap says why a listing of a namespace's pods failed, or is "".
func (f *Facts) podGap(namespace string) string {
	gap := cmp.Or(f.podGaps[namespace], f.podGaps[""])
	if gap == "" {
		return ""
	}
	if _, listed := f.coverage.Covers(facts.Scope{Kind: facts.KindPods, Namespace: namespace}); listed {
		return ""
	}
	return gap
}

// UnlistedWorkloads says why a namespace may have workloads or pods that were not seen, or is "".
func (f *Facts) UnlistedWorkloads(namespace string) string {
	if record, listed := f.coverage.Covers(facts.Scope{Kind: facts.KindPods, Namespace: namespace}); !listed {
		return cmp.Or(record.Gap, NotAWholeListing)
	}
	for _, kind := range []string{facts.Deployment, facts.StatefulSet, facts.DaemonSet, facts.ReplicaSet, facts.ReplicationController, facts.Job, facts.CronJob} {
		here, listedHere := f.coverage.Covers(facts.Scope{Kind: facts.KindWorkloads, Namespace: namespace, Name: kind})
		everywhere, listed := f.coverage.Covers(facts.Scope{Kind: facts.KindWorkloads, Name: kind})
		if !listedHere && !listed {
			return cmp.Or(here.Gap, everywhere.Gap, NotAWholeListing)
		}
	}
	return ""
}

// NotAWholeListing is UnlistedWorkloads' answer where no listing was tried.
const NotAWholeListing = "files are not a whole listing of a namespace; run it live, or on a snapshot taken live"
