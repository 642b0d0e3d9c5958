package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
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
}

func (f *Facts) newBuilder() *builder {
	return &builder{Facts: f, findings: map[findingKey]int{}, unchecked: map[[2]string]int{}, irsaUsers: map[*facts.Role][]facts.Key{}}
}

// Diagnose judges every identity in scope.
func (f *Facts) Diagnose(scope Scope) (*Report, error) {
	all := f.subjects(scope)
	subjects, err := f.narrow(all, scope)
	if err != nil {
		return nil, err
	}
	b := f.newBuilder()
	for _, s := range subjects {
		b.judge(s)
	}
	b.judgeRoles(scope)
	b.judgeQuotas(scope)
	b.judgeAddons(subjects)
	b.noteGaps(scope, subjects)
	if len(b.report.Identities)+len(b.report.Findings) == 0 && !b.report.Summary.Incomplete {
		if err := nothingToExamine(scope, len(subjects)); err != nil {
			return nil, err
		}
	}
	return b.finish(), nil
}

// ErrNothingToExamine is wrapped by the error for facts with no subject in them.
var ErrNothingToExamine = errors.New("nothing to examine")

func nothingToExamine(scope Scope, subjects int) error {
	switch {
	case subjects > 0:
		return nil
	case len(scope.Targets) > 0:
		return hint.With(fmt.Errorf("no service account is bound to role %s", scope.Targets[0].Name),
			"to see whom it admits, run `irsactl access "+scope.Targets[0].Kubectl()+"`")
	case scope.Namespace != "":
		return hint.With(fmt.Errorf("%w in namespace %s", ErrNothingToExamine, scope.Namespace), "check -n, or leave it out to examine every namespace")
	}
	return hint.With(fmt.Errorf("%w: no service account, workload, pod or association was found", ErrNothingToExamine),
		"with -f, add the manifests or the output of `kubectl get sa,deploy,pods -A -o json`",
		"to judge a policy by itself, run `irsactl trust FILE`")
}

func (b *builder) judge(s *subject) {
	if s.missing && len(s.runs) == 0 {
		if s.association != nil {
			b.add(b.unusedAssociation(s), s.key)
		}
		return
	}
	runs := s.runs
	if len(runs) == 0 {
		runs = []run{{}}
	}
	slices.SortFunc(runs, compareRuns)
	var walks []*walk
	for _, r := range runs {
		walks = append(walks, b.walkRun(s, r)...)
	}
	if len(walks) == 0 {
		b.report.Summary.Unbound++
		return
	}
	b.addIdentity(s, walks)
}

func (b *builder) unusedAssociation(s *subject) Finding {
	return Finding{
		Check:    AssociationUnused,
		Severity: Warning,
		Message:  fmt.Sprintf("a Pod Identity association names %s, which does not exist", s.key),
		RoleARN:  s.association.RoleARN,
		Origin:   s.association.Origin,
		Notes:    append(b.similarAccount(s.key), "whoever creates that service account gets the role"),
		Help:     "create the service account, or delete the association if the name is a mistake",
	}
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
	key := findingKey{finding.Check, finding.Message, finding.RoleARN, finding.Expected.Value, finding.Found.Value}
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

func (b *builder) leaveUnchecked(what, why string, accounts ...facts.Key) {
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
	}
	b.report.Summary.Skipped = b.Skipped
	b.report.Finish()
	return &b.report
}

// judgeRoles finds what is wrong with roles and providers that no identity leads to.
func (b *builder) judgeRoles(scope Scope) {
	for _, target := range scope.Targets {
		if target.Kind != facts.RoleKind {
			continue
		}
		for _, role := range b.RolesNamed(target) {
			if parsed, err := b.Policy(role); err == nil && b.Cluster.Issuer != "" && b.irsaUsers[role] == nil {
				token := b.tokenFor(role)
				if finding := tooBroad(role, parsed.Grants(token), token.Issuer); finding.Check != "" {
					b.add(finding)
				}
			}
		}
	}
	if len(scope.Targets) > 0 {
		return
	}
	for i := range b.Roles {
		// IAM stores no policy with a repeated key, so only those of files are parsed here.
		if role := &b.Roles[i]; role.Planned || role.ARN == "" {
			parsed, err := b.Policy(role)
			if finding, isFault := policyFault(role, parsed, err); isFault {
				b.add(finding)
			}
		}
	}
	b.judgeDestroyedProviders()
}

// judgeDestroyedProviders covers the ServiceAccounts that a plan would cut off
// and that the input does not show.
func (b *builder) judgeDestroyedProviders() {
	if _, allSeen := b.Covers(facts.Scope{Kind: facts.KindServiceAccounts}); allSeen {
		return
	}
	for _, record := range b.Coverage {
		if record.Deleted && record.Kind == facts.KindProviders && record.Name == facts.IssuerKey(b.Cluster.Issuer) && b.Provider(record.Account, record.Name) == nil {
			finding := b.newWalk(&subject{}, run{}).missingProvider(record.Account, facts.STSAudience, record, nil)
			finding.Severity = Error
			b.add(finding)
		}
	}
}

// Merge joins the reports of a fleet. A nil report is a cluster that could not
// be read, and its row says why.
func Merge(rows []ClusterRow, reports []*Report) *Report {
	fleet := &Report{Clusters: rows}
	for i, report := range reports {
		row := &rows[i]
		if report == nil {
			row.Incomplete, fleet.Summary.Incomplete = true, true
			fleet.Unchecked = append(fleet.Unchecked, Unchecked{What: "the whole cluster", Why: row.Error, Context: row.Context})
			continue
		}
		row.Summary = report.Summary
		fleet.Summary.Unbound += report.Summary.Unbound
		fleet.Summary.Ignored += report.Summary.Ignored
		fleet.Summary.MayLackIdentities = fleet.Summary.MayLackIdentities || report.Summary.MayLackIdentities
		fleet.Summary.Incomplete = fleet.Summary.Incomplete || report.Summary.Incomplete
		for _, identity := range report.Identities {
			identity.Cluster, identity.Context = cmp.Or(identity.Cluster, row.Context), row.Context
			fleet.Identities = append(fleet.Identities, identity)
		}
		for _, finding := range report.Findings {
			finding.Context = row.Context
			fleet.Findings = append(fleet.Findings, finding)
		}
		for _, unchecked := range report.Unchecked {
			if unchecked.What != OutsideTheChain {
				unchecked.Context = row.Context
			} else if slices.ContainsFunc(fleet.Unchecked, func(u Unchecked) bool { return u.What == OutsideTheChain }) {
				continue
			}
			fleet.Unchecked = append(fleet.Unchecked, unchecked)
		}
	}
	fleet.Finish()
	return fleet
}
