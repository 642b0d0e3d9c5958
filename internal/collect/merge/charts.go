package merge

import (
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

func releaseOwner(namespace, release string) owner {
	return owner{namespace, facts.Ref{Kind: facts.ReleaseKind, Name: release}}
}

// preferRenderedReleases drops what a release's values only suggest, where the layer has its manifests.
func preferRenderedReleases(layer *facts.Snapshot) {
	rendered, inUse := map[owner]bool{}, map[facts.Key]bool{}
	for i := range layer.Workloads {
		if w := &layer.Workloads[i]; w.Proposed && facts.ReleaseOf(w.Template.Labels) != "" {
			rendered[releaseOwner(w.Namespace, facts.ReleaseOf(w.Template.Labels))] = true
			inUse[facts.Key{Namespace: w.Namespace, Name: w.Template.ServiceAccount}] = true
		}
	}
	if len(rendered) == 0 {
		return
	}
	layer.Workloads = slices.DeleteFunc(layer.Workloads, func(w facts.Workload) bool { return rendered[owner{w.Namespace, w.Ref()}] })
	layer.ServiceAccounts = slices.DeleteFunc(layer.ServiceAccounts, func(a facts.ServiceAccount) bool {
		return rendered[releaseOwner(a.Namespace, a.Chart.Release)] && !inUse[a.Key]
	})
	layer.Unread = slices.DeleteFunc(layer.Unread, func(u facts.Unread) bool { return rendered[releaseOwner(u.Release.Namespace, u.Release.Name)] })
}

// resolveChartAccounts decides between a ServiceAccount that a chart's values describe and a real one.
// A manifest wins. So does one of a lower layer if the values say nothing of a role, since Helm keeps annotations that are not its own,
// or if they are those of a release that is already applied.
func resolveChartAccounts(s, layer *facts.Snapshot) {
	if !slices.ContainsFunc(layer.ServiceAccounts, func(a facts.ServiceAccount) bool { return a.FromValues() }) {
		return
	}
	below, beside := indexAccounts(s.ServiceAccounts), indexAccounts(layer.ServiceAccounts)
	var kept []facts.ServiceAccount
	at := map[facts.Key]int{}
	for _, account := range layer.ServiceAccounts {
		if !account.FromValues() {
			kept = append(kept, account)
			continue
		}
		if facts.IsUnnamed(account.Name) {
			account.Name = nameAmong(account, beside, below)
		}
		earlier, isRepeat := at[account.Key]
		switch {
		case beside.has[account.Key], beside.hasRendered(account), below.has[account.Key] && (!saysRole(account) || !account.Proposed):
		case !isRepeat:
			at[account.Key], kept = len(kept), append(kept, account)
		case !saysRole(kept[earlier]):
			kept[earlier] = account
		case saysRole(account) && !maps.Equal(account.Annotations, kept[earlier].Annotations):
			kept[earlier].Chart.Doubt = "the values at " + account.Origin.String() + " annotate it differently"
		}
	}
	layer.ServiceAccounts = kept
}

func saysRole(a facts.ServiceAccount) bool { return len(a.Annotations)+len(a.Strays) > 0 }

type namespacedRole struct{ namespace, role string }

func roleOf(a facts.ServiceAccount) namespacedRole {
	return namespacedRole{a.Namespace, a.Annotations[facts.RoleAnnotation]}
}

// realAccounts are the ServiceAccounts that were seen as objects.
type realAccounts struct {
	has      map[facts.Key]bool
	byRole   map[namespacedRole][]string
	rendered map[owner][]namespacedRole
}

func indexAccounts(accounts []facts.ServiceAccount) realAccounts {
	found := realAccounts{map[facts.Key]bool{}, map[namespacedRole][]string{}, map[owner][]namespacedRole{}}
	for _, a := range accounts {
		if a.FromValues() || a.Patch {
			continue
		}
		found.has[a.Key] = true
		if role := roleOf(a); facts.IsRoleARN(role.role) {
			found.byRole[role] = append(found.byRole[role], a.Name)
		}
		if release := releaseOwner(a.Namespace, a.RenderedFor); a.RenderedFor != "" {
			found.rendered[release] = append(found.rendered[release], roleOf(a))
		}
	}
	return found
}

// hasRendered reports whether the release's manifests show what the chart made of the values, under whatever name.
func (r realAccounts) hasRendered(a facts.ServiceAccount) bool {
	roles := r.rendered[releaseOwner(a.Namespace, a.Chart.Release)]
	return len(roles) > 0 && a.Chart.NameAssumed || roleOf(a).role != "" && slices.Contains(roles, roleOf(a))
}

// nameAmong takes the name of the only real ServiceAccount that has the same role and a name that the chart could give.
func nameAmong(a facts.ServiceAccount, layers ...realAccounts) string {
	for _, layer := range layers {
		if names := layer.byRole[roleOf(a)]; len(names) == 1 && a.Chart.MayName(names[0]) {
			return names[0]
		}
	}
	return a.Name
}

// dropDestroyedWorkloads removes the workloads and the releases that a plan destroys, with their pods.
func dropDestroyedWorkloads(s *facts.Snapshot, deleted map[facts.Scope]bool) {
	isDestroyed := func(namespace string, spec *facts.PodSpec, refs ...facts.Ref) bool {
		refs = append(refs, facts.Ref{Kind: facts.ReleaseKind, Name: facts.ReleaseOf(spec.Labels)})
		return slices.ContainsFunc(refs, func(ref facts.Ref) bool {
			return deleted[facts.Scope{Kind: facts.KindWorkloads, Namespace: namespace, Name: ref.String()}]
		})
	}
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w facts.Workload) bool { return isDestroyed(w.Namespace, &w.Template, w.Ref(), w.Owner) })
	s.Pods = slices.DeleteFunc(s.Pods, func(p facts.Pod) bool {
		return isDestroyed(p.Namespace, &p.Spec, p.Owner, facts.Ref{Kind: facts.PodKind, Name: p.Name})
	})
}
