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

func (b *builder) noteUnjudged(scope Scope, subjects []*ServiceAccountUsers) {
	b.noteFailedListings(scope)
	b.noteUnread(scope, subjects)
	if len(scope.Targets) > 0 {
		return
	}
	for _, key := range b.Index.vagueAssociations {
		entry := b.LeaveUnchecked("an association", "its service account is masked, or not known until apply")
		entry.NotJudged, entry.Items = true, append(entry.Items, cmp.Or(b.Index.Association(key).Origin.Address, key.String()))
	}
}

func (b *builder) noteFailedListings(scope Scope) {
	for _, record := range b.Index.Coverage {
		inScope := scope.Namespace == "" || record.Namespace == "" || record.Namespace == scope.Namespace
		switch {
		case record.Gap == "" || !inScope:
		case slices.Contains(listedKinds, record.Kind):
			b.LeaveUnchecked(kindName(record.Kind), record.Gap).NotJudged = true
			b.Report.Summary.MayLackIdentities = b.Report.Summary.MayLackIdentities || record.Kind == facts.KindAssociations
		// The roles that nothing is bound to can be too broad, and no worse.
		case record.Kind == facts.KindRoles && record.Name == "" && record.Account == b.Index.Cluster.Account && scope.isWholeCluster():
			b.LeaveUnchecked(kindName(record.Kind), record.Gap).hidesWarning = true
		}
	}
	if b.Index.Namespace != "" && scope.Namespace != b.Index.Namespace && len(scope.Targets) == 0 && b.Index.Before == nil {
		b.LeaveUnchecked("other namespaces", "the snapshot holds only "+b.Index.Namespace).NotJudged = true
	}
}

func (s Scope) isWholeCluster() bool { return s.Namespace == "" && len(s.Targets) == 0 }

// usersOf returns the ServiceAccounts that an unread object names. One with no
// namespace, in a resource of the whole cluster, may be any of that name.
func (ix *Index) usersOf(unread *facts.Unread) []facts.Key {
	var keys []facts.Key
	for _, key := range unread.ServiceAccounts {
		found := len(keys)
		if key.Namespace == "" && ix.affordsComparing(len(ix.serviceAccounts)) {
			for other := range ix.serviceAccounts {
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

func (b *builder) noteUnread(scope Scope, subjects []*ServiceAccountUsers) {
	bears, anyBound := map[*facts.Unread]bool{}, false
	for _, s := range subjects {
		anyBound = anyBound || s.IsBound()
		for _, unread := range s.unread {
			bears[unread] = bears[unread] || s.IsBound() || s.isUnseen()
		}
	}
	for i := range b.Index.Unread {
		unread := &b.Index.Unread[i]
		isFile := unread.Object.Name == ""
		inScope := !unread.Applied || scope.Namespace == "" || unread.Namespace == "" || unread.Namespace == scope.Namespace
		concernsScope := inScope && (len(scope.Targets) == 0 || isFile)
		if bears[unread] || concernsScope && (unread.NamesIdentity || unread.AffectsAny && anyBound) {
			b.nameUnread(unread)
		}
	}
}

func (b *builder) nameUnread(unread *facts.Unread) {
	entry := b.LeaveUnchecked(unread.What, unread.Why)
	entry.NotJudged, entry.Items = true, append(entry.Items, unread.Name())
}

// noteUnreadable names the damaged files, any of which may hold what was asked about.
func (b *builder) noteUnreadable() {
	for i := range b.Index.Unread {
		if b.Index.Unread[i].Unreadable {
			b.nameUnread(&b.Index.Unread[i])
			b.Report.Summary.Incomplete = true
		}
	}
}

func (b *builder) noteUnseenAccount(s *ServiceAccountUsers) {
	if len(s.Pods) > 0 {
		b.LeaveUnchecked("the service account", "a workload runs as it, and it was not seen", s.Key).NotJudged = true
	}
}

// Lacks returns what a snapshot of the facts would be without.
func Lacks(ix *Index, scope Scope) ([]Unchecked, Summary) {
	b := newBuilder(ix)
	b.noteCoverage(listedKinds...)
	b.noteFailedListings(scope)
	b.noteUnread(scope, ix.ServiceAccountUsers(scope))
	for _, record := range ix.Coverage {
		isHomeIAM := (record.Kind == facts.KindRoles || record.Kind == facts.KindProviders) && record.Account == ix.Cluster.Account
		if record.Gap != "" && isHomeIAM {
			b.LeaveUnchecked(kindName(record.Kind), record.Gap).NotJudged = true
		}
	}
	report := b.Finish()
	return report.Unchecked, report.Summary
}

func (ix *Index) indexPodGaps() {
	ix.podGaps = map[string]string{}
	for _, record := range ix.Coverage {
		if record.Kind == facts.KindPods && record.Gap != "" {
			ix.podGaps[record.Namespace] = record.Gap
		}
	}
}

// WhyPodsUnlisted says why a listing of a namespace's pods failed, or is "".
func (ix *Index) WhyPodsUnlisted(namespace string) string {
	gap := cmp.Or(ix.podGaps[namespace], ix.podGaps[""])
	if gap == "" {
		return ""
	}
	if _, listed := ix.coverage.Covers(facts.Scope{Kind: facts.KindPods, Namespace: namespace}); listed {
		return ""
	}
	return gap
}

// UnlistedWorkloads says why a namespace may have workloads or pods that were not seen, or is "".
func (ix *Index) UnlistedWorkloads(namespace string) string {
	if record, listed := ix.coverage.Covers(facts.Scope{Kind: facts.KindPods, Namespace: namespace}); !listed {
		return cmp.Or(record.Gap, NotAWholeListing)
	}
	for _, kind := range []string{facts.Deployment, facts.StatefulSet, facts.DaemonSet, facts.ReplicaSet, facts.ReplicationController, facts.Job, facts.CronJob} {
		here, listedHere := ix.coverage.Covers(facts.Scope{Kind: facts.KindWorkloads, Namespace: namespace, Name: kind})
		everywhere, listed := ix.coverage.Covers(facts.Scope{Kind: facts.KindWorkloads, Name: kind})
		if !listedHere && !listed {
			return cmp.Or(here.Gap, everywhere.Gap, NotAWholeListing)
		}
	}
	return ""
}

// NotAWholeListing is UnlistedWorkloads' answer where no listing was tried.
const NotAWholeListing = "files are not a whole listing of a namespace; run it live, or on a snapshot taken live"
