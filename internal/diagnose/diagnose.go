package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// Doctor judges every identity in scope.
func Doctor(ix *Index, scope Scope) (*Report, error) {
	all := ix.ServiceAccountUsers(scope)
	subjects, err := ix.narrow(all, scope)
	if err != nil {
		return nil, err
	}
	b := newBuilder(ix)
	matchAssociations(ix, subjects, all)
	var unbound []*ServiceAccountUsers
	for _, s := range subjects {
		if !judgeUsers(b, s) {
			unbound = append(unbound, s)
		}
	}
	judgeUnbound(b, unbound, all)
	judgeRoles(b, scope)
	judgeQuotas(b, scope)
	judgeAddons(b, subjects)
	noteGaps(b, scope, subjects)
	report := b.Finish()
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

// judgeUsers reports false for a ServiceAccount with no sign of AWS about it.
func judgeUsers(b *builder, s *ServiceAccountUsers) bool {
	if s.missing && len(s.Pods) == 0 {
		switch {
		case s.association == nil:
		case s.association.Proposed && s.MeantFor != facts.Key{}:
			fault := unmatchedAssociation(s)
			fault.Severity = Error
			b.Add(fault, s.Key)
		default:
			b.Add(unusedAssociation(b, s), s.Key)
		}
		return true
	}
	traces := tracesOf(b.Index, s)
	if len(traces) > 0 {
		b.addIdentity(s, traces)
	}
	return len(traces) > 0
}

func tracesOf(ix *Index, s *ServiceAccountUsers) []*Trace {
	runs := s.Pods
	if len(runs) == 0 {
		runs = []PodOrTemplate{{}}
	}
	slices.SortFunc(runs, ComparePods)
	var traces []*Trace
	for _, r := range runs {
		traces = append(traces, checkPod(ix, s, r)...)
	}
	for _, unread := range s.unread {
		if len(traces) > 0 {
			w := NewTrace(s.Key, cmp.Or(unread.Object, facts.Ref{Kind: unread.What, Name: unread.Name()}))
			w.AddLink(linkBinding, Unknown, "it uses the service account, and "+unread.Why)
			traces = append(traces, w)
		}
	}
	return traces
}

func unusedAssociation(b *builder, s *ServiceAccountUsers) Finding {
	return Finding{
		Check:    AssociationUnused,
		Severity: Warning,
		Message:  fmt.Sprintf("a Pod Identity association names %s, which does not exist", s.Key),
		RoleARN:  s.association.RoleARN,
		Origin:   s.association.Origin,
		Notes:    append(b.Index.SimilarServiceAccount(s.Key), "whoever creates that service account gets the role"),
		Help:     "create the service account, or delete the association if the name is a mistake",
	}
}

// judgeRoles finds what is wrong with roles and providers that no identity leads to.
func judgeRoles(b *builder, scope Scope) {
	for _, target := range scope.Targets {
		if target.Kind == facts.RoleKind {
			for _, role := range b.Index.RolesNamed(target) {
				checkUnboundRole(b, role)
			}
		}
	}
	if len(scope.Targets) > 0 {
		return
	}
	for i := range b.Index.Roles {
		role := &b.Index.Roles[i]
		// IAM stores no policy with a repeated key, so only those of files are checked for one.
		fromFile := role.Planned || role.ARN == ""
		if fromFile {
			parsed, err := b.Index.Policy(role)
			if fault, isFault := policyFault(role, parsed, err); isFault {
				b.Add(fault)
				continue
			}
		}
		if fromFile || scope.Namespace == "" {
			checkUnboundRole(b, role)
		}
	}
	judgeDestroyedProviders(b)
}

// judgeDestroyedProviders covers the ServiceAccounts that a plan would cut off
// and that the input does not show.
func judgeDestroyedProviders(b *builder) {
	if _, allSeen := b.Index.Covers(facts.Scope{Kind: facts.KindServiceAccounts}); allSeen {
		return
	}
	for _, record := range b.Index.Coverage {
		if record.Deleted && record.Kind == facts.KindProviders && record.Name == facts.IssuerKey(b.Index.Cluster.Issuer) && b.Index.Provider(record.Account, record.Name) == nil {
			for _, fault := range CheckProvider(b.Index, record.Account, facts.STSAudience).Findings {
				b.Add(fault)
			}
		}
	}
}
