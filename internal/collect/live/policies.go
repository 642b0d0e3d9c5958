package live

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/facts"
)

// readPolicies reads the policies that the request asks for in an account.
func (r *clusterRead) readPolicies(reader *aws.Client, account facts.Account, wanted rolesWanted) *facts.Snapshot {
	switch {
	case r.Needs.Has(facts.KindPolicies):
		return reader.AllPolicies(account, wanted.names)
	case r.BoundPolicies:
		return reader.Policies(account, wanted.names)
	}
	return &facts.Snapshot{}
}

// policiesOf reads the policies of some roles, each in its own account.
func policiesOf(roleARNs []string, readerOf func(facts.Account) (*aws.Client, *aws.Failure)) *facts.Snapshot {
	names := map[facts.Account][]string{}
	for _, arn := range roleARNs {
		if facts.IsRoleARN(arn) {
			names[facts.AccountOf(arn)] = append(names[facts.AccountOf(arn)], facts.RoleName(arn))
		}
	}
	var reads sync.WaitGroup
	var mu sync.Mutex
	all := &facts.Snapshot{}
	for account, wanted := range names {
		reads.Go(func() {
			found := &facts.Snapshot{}
			if reader, failed := readerOf(account); failed != nil {
				found.Coverage = []facts.Coverage{{Kind: facts.KindPolicies, Account: account, Gap: failed.Error()}}
			} else {
				found = reader.Policies(account, slices.Compact(slices.Sorted(slices.Values(wanted))))
			}
			mu.Lock()
			defer mu.Unlock()
			all.Add(found)
		})
	}
	reads.Wait()
	return all
}

// ReadPolicies adds the permission policies of further roles, unless the snapshot
// has them or says why not. With files alone it does nothing.
func (r *Result) ReadPolicies(roleARNs []string) {
	if r.Account == nil || len(roleARNs) == 0 {
		return
	}
	seen, tried := map[facts.RoleKey]bool{}, facts.IndexCoverage(r.Coverage)
	for i := range r.RolePolicies {
		seen[facts.KeyOfRole(r.RolePolicies[i].RoleARN)] = true
	}
	missing := slices.DeleteFunc(slices.Clone(roleARNs), func(arn string) bool {
		key := facts.KeyOfRole(arn)
		record, _ := tried.Covers(facts.Scope{Kind: facts.KindPolicies, Account: key.Account, Name: key.Name})
		return seen[key] || record.Account != ""
	})
	found := policiesOf(missing, r.Account)
	// What a plan says of a managed policy stands.
	found.ManagedPolicies = slices.DeleteFunc(found.ManagedPolicies, func(read facts.PermissionPolicy) bool {
		return slices.ContainsFunc(r.ManagedPolicies, func(p facts.PermissionPolicy) bool { return p.ARN == read.ARN })
	})
	sortFacts(found)
	r.Add(found)
}

// wholeRoles returns the roles of which every policy was read.
func wholeRoles(s *facts.Snapshot) map[facts.RoleKey]bool {
	isUnread := func(p facts.PermissionPolicy) bool { return p.Document == "" }
	unread, whole := map[string]bool{}, map[facts.RoleKey]bool{}
	for _, managed := range s.ManagedPolicies {
		unread[managed.ARN] = isUnread(managed)
	}
	for _, role := range s.RolePolicies {
		lacksManaged := unread[role.Boundary] || slices.ContainsFunc(role.Attached, func(arn string) bool { return unread[arn] })
		whole[facts.KeyOfRole(role.RoleARN)] = role.Gap == "" && !lacksManaged && !slices.ContainsFunc(role.Inline, isUnread)
	}
	return whole
}

// sortPolicies also drops repeats. Of two readings of a managed policy, the one with its document stays.
func sortPolicies(s *facts.Snapshot) {
	s.Coverage = slices.CompactFunc(s.Coverage, func(a, b facts.Coverage) bool { return a.Kind == facts.KindPolicies && a == b })
	slices.SortFunc(s.RolePolicies, func(a, b facts.RolePolicies) int {
		return cmp.Or(strings.Compare(a.RoleARN, b.RoleARN), strings.Compare(a.Gap, b.Gap), strings.Compare(a.Origin.Call, b.Origin.Call))
	})
	s.RolePolicies = slices.CompactFunc(s.RolePolicies, func(a, b facts.RolePolicies) bool { return a.RoleARN == b.RoleARN })
	slices.SortFunc(s.ManagedPolicies, func(a, b facts.PermissionPolicy) int {
		return cmp.Or(strings.Compare(a.ARN, b.ARN), strings.Compare(a.Gap, b.Gap), strings.Compare(a.Origin.Call, b.Origin.Call))
	})
	s.ManagedPolicies = slices.CompactFunc(s.ManagedPolicies, func(a, b facts.PermissionPolicy) bool { return a.ARN == b.ARN })
}
