package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// Diagnose judges every identity in scope.
func (f *Facts) Diagnose(scope Scope) (*Report, error) {
	all := f.subjects(scope)
	subjects, err := f.narrow(all, scope)
	if err != nil {
		return nil, err
	}
	b := f.newBuilder()
	f.matchAssociations(subjects, all)
	var unbound []*subject
	for _, s := range subjects {
		if !b.judge(s) {
			unbound = append(unbound, s)
		}
	}
	b.judgeUnbound(unbound, all)
	b.judgeRoles(scope)
	b.judgeQuotas(scope)
	b.judgeAddons(subjects)
	b.noteGaps(scope, subjects)
	report := b.finish()
	if len(report.Identities)+len(report.Findings)+report.Summary.NotJudged == 0 && !report.Summary.Incomplete {
		if err := nothingToExamine(scope, len(subjects)); err != nil {
			return nil, err
		}
	}
	return report, nil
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

// judge reports false for a ServiceAccount with no sign of AWS about it.
func (b *builder) judge(s *subject) bool {
	if s.missing && len(s.runs) == 0 {
		switch {
		case s.association == nil:
		case s.association.Proposed && s.meant != facts.Key{}:
			finding := unmatchedAssociation(s)
			finding.Severity = Error
			b.add(finding, s.key)
		default:
			b.add(b.unusedAssociation(s), s.key)
		}
		return true
	}
	walks := b.walkSubject(s)
	if len(walks) > 0 {
		b.addIdentity(s, walks)
	}
	return len(walks) > 0
}

func (f *Facts) walkSubject(s *subject) []*walk {
	runs := s.runs
	if len(runs) == 0 {
		runs = []run{{}}
	}
	slices.SortFunc(runs, compareRuns)
	var walks []*walk
	for _, r := range runs {
		walks = append(walks, f.walkRun(s, r)...)
	}
	for _, unread := range s.unread {
		if len(walks) > 0 {
			w := f.newWalk(s, run{owner: cmp.Or(unread.Object, facts.Ref{Kind: unread.What, Name: unread.Name()})})
			w.link(linkBinding, Unknown, "it uses the service account, and "+unread.Why)
			walks = append(walks, w)
		}
	}
	return walks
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

// judgeRoles finds what is wrong with roles and providers that no identity leads to.
func (b *builder) judgeRoles(scope Scope) {
	for _, target := range scope.Targets {
		if target.Kind == facts.RoleKind {
			for _, role := range b.RolesNamed(target) {
				b.judgeBreadth(role)
			}
		}
	}
	if len(scope.Targets) > 0 {
		return
	}
	for i := range b.Roles {
		role := &b.Roles[i]
		// IAM stores no policy with a repeated key, so only those of files are checked for one.
		fromFile := role.Planned || role.ARN == ""
		if fromFile {
			parsed, err := b.Policy(role)
			if finding, isFault := policyFault(role, parsed, err); isFault {
				b.add(finding)
				continue
			}
		}
		if fromFile || scope.Namespace == "" {
			b.judgeBreadth(role)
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
