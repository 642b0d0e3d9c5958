package terraform

import (
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// withdraw adds to after what a carrier takes away when it changes or is destroyed, besides
// its deletions. It returns those of its former ServiceAccounts that are deleted.
func withdraw(old *resource, was *facts.Snapshot, isDestroyed bool, after *facts.Snapshot) []facts.ServiceAccount {
	var deleted []facts.ServiceAccount
	for _, account := range was.ServiceAccounts {
		switch {
		case account.Patch:
			removes := slices.Sorted(maps.Keys(account.Annotations))
			after.ServiceAccounts = append(after.ServiceAccounts, facts.ServiceAccount{Key: account.Key, Patch: true, Removes: removes, Origin: account.Origin})
		// Values that give no role do not show that the chart owns it.
		case !account.FromValues() || len(account.Annotations) > 0:
			deleted = append(deleted, account)
		}
	}
	if !isDestroyed {
		return deleted
	}
	after.Unread = append(after.Unread, was.Unread...)
	destroy := func(namespace string, workload facts.Ref) {
		after.Coverage = append(after.Coverage, facts.Coverage{
			Kind: facts.KindWorkloads, Namespace: namespace, Name: workload.String(), Deleted: true, Origin: old.origin(),
		})
	}
	for i := range was.Workloads {
		destroy(was.Workloads[i].Namespace, was.Workloads[i].Ref())
	}
	if old.kind == tfHelmRelease {
		release := releaseOf(old)
		destroy(release.Namespace, release.Ref())
	}
	return deleted
}
