package diagnose

import (
	"slices"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/controller"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
)

// borrowings are the chains in scope that start at a resource or a volume.
type borrowings struct {
	// traces are keyed by the ServiceAccount whose token they use.
	traces map[facts.Key][]*chain.Trace
	// served has the ServiceAccounts of the pods that take part in one.
	served map[facts.Key]bool
	// targets are those that name one.
	targets []facts.Ref
}

func borrowingsIn(b *assemble.ReportBuilder, scope index.Scope) *borrowings {
	found := &borrowings{traces: map[facts.Key][]*chain.Trace{}, served: map[facts.Key]bool{}}
	for _, usage := range controller.Usages(b.Index) {
		named, inScope := usage.InScope(b.Index, scope)
		if !inScope {
			continue
		}
		found.targets = append(found.targets, named...)
		if usage.Controller != nil {
			found.served[usage.Controller.Key()] = true
		}
		if usage.Mounter != nil {
			found.served[usage.Mounter.Users.Key] = true
		}
		if key := usage.ServiceAccount; key.Name != "" && len(usage.Chain.Links) > 0 {
			found.traces[key], found.served[key] = append(found.traces[key], usage.Trace), true
		} else {
			b.AddWithoutIdentity(usage.Trace)
		}
	}
	return found
}

// withOwnTraces returns every chain of a ServiceAccount.
func (found *borrowings) withOwnTraces(ix *index.Index, s *index.ServiceAccountUsers) []*chain.Trace {
	uses := found.traces[s.Key]
	// With no pod in scope, the resources are all that uses it.
	if len(uses) > 0 && len(s.Pods)+len(s.Unread) == 0 {
		return uses
	}
	// A target that is there to serve resources, or to mount a volume, needs no role of its own.
	if found.served[s.Key] && !s.IsBound() {
		s.IsTarget = false
	}
	return append(tracesOf(ix, s), uses...)
}

// join adds the ServiceAccounts that are in scope only because their token is borrowed.
func (found *borrowings) join(ix *index.Index, accounts []*index.ServiceAccountUsers) []*index.ServiceAccountUsers {
	present := map[facts.Key]bool{}
	for _, users := range accounts {
		present[users.Key] = true
	}
	for key := range found.traces {
		if !present[key] {
			accounts = append(accounts, ix.UsersOf(key))
		}
	}
	slices.SortFunc(accounts, func(a, b *index.ServiceAccountUsers) int { return facts.CompareKeys(a.Key, b.Key) })
	return accounts
}

// noteFlawedWorkloads names the workloads in scope whose pods cannot be known, and returns those that are targets.
func noteFlawedWorkloads(b *assemble.ReportBuilder, scope index.Scope) (targets []facts.Ref) {
	for _, workload := range b.Index.FlawedWorkloads() {
		isTarget := slices.Contains(scope.Targets, workload.Ref())
		isHere := scope.Includes(workload.Namespace, "") || workload.Proposed && scope.Also != nil
		if !isHere || len(scope.Targets) > 0 && !isTarget {
			continue
		}
		if isTarget {
			targets = append(targets, workload.Ref())
		}
		// A workload that is sound and only leaves its ServiceAccount to a default is judged by its pods, when it has any.
		isSound := len(workload.Template.Containers) > 0
		entry := b.LeaveUnchecked(workload.Kind, workload.Flaw)
		entry.Items = append(entry.Items, workload.String())
		entry.NotJudged = entry.NotJudged || !isSound || isTarget && !b.Index.HasPods(workload)
	}
	return targets
}
