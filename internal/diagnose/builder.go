package diagnose

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// builder gathers walks into a report, one finding for each cause.
type builder struct {
	*Facts
	report    Report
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

func (f *Facts) newBuilder() *builder {
	return &builder{Facts: f, findings: map[findingKey]int{}, unchecked: map[[2]string]int{}, irsaUsers: map[*facts.Role][]facts.Key{}}
}

func (b *builder) addIdentity(s *subject, walks []*walk) {
	identity := Identity{
		Cluster:        b.Cluster.Name,
		Namespace:      s.key.Namespace,
		ServiceAccount: s.key.Name,
		Mechanism:      s.mechanism(),
		RoleARN:        s.annotatedRole(),
		Verdict:        OK,
	}
	if a := s.association; a != nil {
		identity.RoleARN, identity.TargetRoleARN = a.RoleARN, a.TargetRoleARN
	}
	if first := walks[0].chain; !s.bound() || !slices.ContainsFunc(walks, func(w *walk) bool { return !w.chain.ByHand }) {
		identity.Mechanism, identity.TargetRoleARN = first.Effective, ""
		if first.RoleARN != "" {
			identity.RoleARN = first.RoleARN
		}
	}
	for _, w := range walks {
		identity.Verdict = Worse(identity.Verdict, w.chain.Verdict)
		identity.addChain(w)
		for _, finding := range w.findings {
			b.add(finding, s.key)
		}
		for _, unchecked := range w.unchecked {
			b.leaveUnchecked(unchecked.What, unchecked.Why, s.key)
		}
		for _, role := range w.trusted {
			b.irsaUsers[role] = appendNew(b.irsaUsers[role], s.key)
		}
	}
	b.report.Identities = append(b.report.Identities, identity)
}

// appendNew adds an item unless it is the last one, which is enough to keep
// lists short while walks come grouped by ServiceAccount and workload.
func appendNew[T comparable](items []T, item T) []T {
	if len(items) > 0 && items[len(items)-1] == item {
		return items
	}
	return append(items, item)
}

func (i *Identity) addChain(w *walk) {
	at := len(i.Chains) - 1
	for at >= 0 && i.Chains[at].Workload == w.chain.Workload && !slices.Equal(i.Chains[at].Links, w.chain.Links) {
		at--
	}
	if at < 0 || i.Chains[at].Workload != w.chain.Workload {
		i.Chains, at = append(i.Chains, w.chain), len(i.Chains)
	}
	chain := &i.Chains[at]
	if w.container != nil && w.container.Name != "" && !slices.Contains(chain.Containers, w.container.Name) {
		chain.Containers = append(chain.Containers, w.container.Name)
	}
	if w.spec != nil && w.run.owner.Name != "" {
		chain.specs = appendNew(chain.specs, w.spec)
	}
	if w.run.pod != nil {
		chain.Pods = appendNew(chain.Pods, w.run.pod.Name)
	}
}

// add files a finding, or joins it to the one that has the same cause.
func (b *builder) add(finding Finding, accounts ...facts.Key) {
	key := findingKey{finding.Check, finding.Message, finding.RoleARN, finding.Expected.Value, finding.Found.Value, facts.Origin{}}
	if finding.RoleARN == "" && len(accounts) == 0 {
		key.origin = finding.Origin
	}
	at, seen := b.findings[key]
	if !seen {
		at, b.findings[key] = len(b.report.Findings), len(b.report.Findings)
		first := finding
		first.Pods, first.Cures, first.Notes, first.Commands = nil, nil, nil, nil
		b.report.Findings = append(b.report.Findings, first)
	}
	merged := &b.report.Findings[at]
	for _, account := range accounts {
		if account != (facts.Key{}) {
			merged.ServiceAccounts = appendNew(merged.ServiceAccounts, account.String())
		}
	}
	merged.Pods = append(merged.Pods, finding.Pods...)
	merged.Cures = append(merged.Cures, finding.Cures...)
	merged.Notes = append(merged.Notes, finding.Notes...)
	merged.Commands = append(merged.Commands, finding.Commands...)
}

// leaveUnchecked returns the entry, which is good until the next call.
func (b *builder) leaveUnchecked(what, why string, accounts ...facts.Key) *Unchecked {
	at, seen := b.unchecked[[2]string{what, why}]
	if !seen {
		at, b.unchecked[[2]string{what, why}] = len(b.report.Unchecked), len(b.report.Unchecked)
		b.report.Unchecked = append(b.report.Unchecked, Unchecked{What: what, Why: why})
	}
	for _, account := range accounts {
		if account != (facts.Key{}) {
			b.report.Unchecked[at].ServiceAccounts = appendNew(b.report.Unchecked[at].ServiceAccounts, account.String())
		}
	}
	return &b.report.Unchecked[at]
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

func (b *builder) finish() *Report {
	for i := range b.report.Findings {
		finding := &b.report.Findings[i]
		finding.ServiceAccounts, finding.Pods = sortedSet(finding.ServiceAccounts), sortedSet(finding.Pods)
		finding.Notes, finding.Commands = firstOfEach(finding.Notes), firstOfEach(finding.Commands)
	}
	for i := range b.report.Unchecked {
		b.report.Unchecked[i].ServiceAccounts = sortedSet(b.report.Unchecked[i].ServiceAccounts)
		b.report.Unchecked[i].Items = sortedSet(b.report.Unchecked[i].Items)
	}
	b.noteUnreadable()
	b.report.Summary.Skipped = b.Skipped
	b.report.Finish()
	return &b.report
}
