package diagnose

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// builder gathers traces into a report, one finding for each cause.
type builder struct {
	Index     *Index
	Report    Report
	findings  map[findingKey]int
	unchecked map[[2]string]int
	// irsaUsers are the ServiceAccounts that reach each role through IRSA.
	irsaUsers map[*facts.Role][]facts.Key
}

type findingKey struct {
	check           CheckID
	message, role   string
	expected, found string
	// origin tells apart the findings about policies that name no role.
	origin facts.Origin
}

func newBuilder(ix *Index) *builder {
	return &builder{Index: ix, findings: map[findingKey]int{}, unchecked: map[[2]string]int{}, irsaUsers: map[*facts.Role][]facts.Key{}}
}

func (b *builder) addIdentity(s *ServiceAccountUsers, traces []*Trace) {
	identity := Identity{
		Cluster:        b.Index.Cluster.Name,
		Namespace:      s.Key.Namespace,
		ServiceAccount: s.Key.Name,
		Mechanism:      s.mechanism(),
		RoleARN:        s.annotatedRole(),
		Verdict:        OK,
	}
	if a := s.association; a != nil {
		identity.RoleARN, identity.TargetRoleARN = a.RoleARN, a.TargetRoleARN
	}
	if first := traces[0].Chain; !s.IsBound() || !slices.ContainsFunc(traces, func(w *Trace) bool { return !w.Chain.ByHand }) {
		identity.Mechanism, identity.TargetRoleARN = first.Effective, ""
		if first.RoleARN != "" {
			identity.RoleARN = first.RoleARN
		}
	}
	for _, w := range traces {
		identity.Verdict = Worse(identity.Verdict, w.Chain.Verdict)
		addChain(&identity, w)
		for _, fault := range w.Findings {
			if w.Chain.Resource != "" {
				fault.Resources = []string{w.Chain.Resource}
			}
			b.Add(fault, s.Key)
		}
		for _, unchecked := range w.Unchecked {
			b.LeaveUnchecked(unchecked.What, unchecked.Why, s.Key)
		}
		for _, role := range w.Trusted {
			b.irsaUsers[role] = appendNew(b.irsaUsers[role], s.Key)
		}
	}
	b.Report.Identities = append(b.Report.Identities, identity)
}

// appendNew adds an item unless it is the last one, which is enough to keep
// lists short while traces come grouped by ServiceAccount and workload.
func appendNew[T comparable](items []T, item T) []T {
	if len(items) > 0 && items[len(items)-1] == item {
		return items
	}
	return append(items, item)
}

// addChain joins a trace to the chain of its workload that fares alike, if there is one.
func addChain(i *Identity, w *Trace) {
	isSame := func(other *Chain) bool {
		return other.Workload == w.Chain.Workload && other.Resource == w.Chain.Resource
	}
	at := len(i.Chains) - 1
	for at >= 0 && isSame(&i.Chains[at]) && !slices.Equal(i.Chains[at].Links, w.Chain.Links) {
		at--
	}
	if at < 0 || !isSame(&i.Chains[at]) {
		i.Chains, at = append(i.Chains, w.Chain), len(i.Chains)
	}
	path := &i.Chains[at]
	if w.Container != "" && !slices.Contains(path.Containers, w.Container) {
		path.Containers = append(path.Containers, w.Container)
	}
	if w.Spec != nil {
		path.Specs = appendNew(path.Specs, w.Spec)
	}
	if w.Pod != "" {
		path.Pods = appendNew(path.Pods, w.Pod)
	}
}

// Add files a finding, or joins it to the one that has the same cause.
func (b *builder) Add(fault Finding, accounts ...facts.Key) {
	key := findingKey{fault.Check, fault.Message, fault.RoleARN, fault.Expected.Value, fault.Found.Value, facts.Origin{}}
	if fault.RoleARN == "" && len(accounts) == 0 {
		key.origin = fault.Origin
	}
	at, seen := b.findings[key]
	if !seen {
		at, b.findings[key] = len(b.Report.Findings), len(b.Report.Findings)
		first := fault
		first.Pods, first.Resources, first.Fixes, first.Notes, first.Commands = nil, nil, nil, nil, nil
		if first.Severity == "" {
			check, _ := CheckByID(first.Check)
			first.Severity = check.Severity
		}
		b.Report.Findings = append(b.Report.Findings, first)
	}
	merged := &b.Report.Findings[at]
	for _, account := range accounts {
		if account != (facts.Key{}) {
			merged.ServiceAccounts = appendNew(merged.ServiceAccounts, account.String())
		}
	}
	merged.Pods = append(merged.Pods, fault.Pods...)
	merged.Resources = append(merged.Resources, fault.Resources...)
	merged.Fixes = append(merged.Fixes, fault.Fixes...)
	merged.Notes = append(merged.Notes, fault.Notes...)
	merged.Commands = append(merged.Commands, fault.Commands...)
}

// LeaveUnchecked returns the entry, which is good until the next call.
func (b *builder) LeaveUnchecked(what, why string, accounts ...facts.Key) *Unchecked {
	at, seen := b.unchecked[[2]string{what, why}]
	if !seen {
		at, b.unchecked[[2]string{what, why}] = len(b.Report.Unchecked), len(b.Report.Unchecked)
		b.Report.Unchecked = append(b.Report.Unchecked, Unchecked{What: what, Why: why})
	}
	for _, account := range accounts {
		if account != (facts.Key{}) {
			b.Report.Unchecked[at].ServiceAccounts = appendNew(b.Report.Unchecked[at].ServiceAccounts, account.String())
		}
	}
	return &b.Report.Unchecked[at]
}

// firstOfEach drops repeats and keeps the order.
func firstOfEach(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeat := seen[item]
		seen[item] = true
		return repeat
	})
}

func (b *builder) Finish() *Report {
	for i := range b.Report.Findings {
		fault := &b.Report.Findings[i]
		fault.ServiceAccounts, fault.Pods = sortedSet(fault.ServiceAccounts), sortedSet(fault.Pods)
		fault.Resources = sortedSet(fault.Resources)
		fault.Notes, fault.Commands = firstOfEach(fault.Notes), firstOfEach(fault.Commands)
	}
	for i := range b.Report.Unchecked {
		b.Report.Unchecked[i].ServiceAccounts = sortedSet(b.Report.Unchecked[i].ServiceAccounts)
		b.Report.Unchecked[i].Items = sortedSet(b.Report.Unchecked[i].Items)
	}
	b.noteUnreadable()
	b.Report.Summary.Skipped = b.Index.Skipped
	b.Report.Finish()
	return &b.Report
}
