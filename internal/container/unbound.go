package container

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/sdk"
)

// unbound judges a container with no credentials and no binding that was seen.
func (check *containerCheck) unbound() {
	s, strays := check.users, check.users.MisplacedAnnotations(check.pod)
	associations, associationsKnown := check.ix.AssociationsKnown(s.Key)
	// A running pod without credentials has none, whatever was not seen.
	switch certain, lost := check.pod.Pod != nil, lostRole(check.ix, s, check.pod); {
	case s.ServiceAccount == nil && !certain:
		record, _ := check.ix.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: s.Key.Namespace, Name: s.Key.Name})
		check.Unknown(chain.LinkBinding, "the service account was not seen: "+record.Gap)
	case len(strays) > 0:
		check.Fail(chain.LinkBinding, check.misplaced(strays[0]))
	case lost != nil:
		check.reportLost(lost)
	case !associationsKnown && !certain:
		check.Unknown(chain.LinkBinding, cmp.Or(s.EmptyAnnotation(), "there is no role annotation")+", and the associations were not seen: "+associations.Gap)
	case s.LeftUnfilled() && !s.IsTarget:
		check.Unknown(chain.LinkBinding, "the role annotation is empty, as when a chart's value is not set; fill it in, or leave it out")
	case check.hasUnseenCredentials():
		check.Unknown(chain.LinkBinding, "there is no binding, but the container may get credentials from its own token or endpoint")
	default:
		check.Fail(chain.LinkBinding, check.noIdentity())
	}
}

func (check *containerCheck) hasUnseenCredentials() bool {
	return sdk.VariablesOf(check.container).Uri.IsSet() || slices.ContainsFunc(check.spec.Volumes, func(v facts.Volume) bool {
		return slices.ContainsFunc(v.Tokens, func(t facts.Projection) bool {
			return strings.HasSuffix(t.Audience, "amazonaws.com") || t.Audience == "openshift"
		})
	})
}

func (check *containerCheck) noIdentity() finding.Finding {
	s := check.users
	fault := finding.Finding{
		Check:    finding.NoIdentity,
		Message:  fmt.Sprintf("%s has no role, so its pods fall back to their node's", s.Key),
		Pods:     check.podNames(),
		Origin:   check.bindingOrigin(),
		Help:     "annotate the service account or create a Pod Identity association, then re-create the pods",
		Commands: []string{check.ix.Commands.Annotate(s.Key, "ROLE_ARN")},
	}
	if name, _ := check.staticKey(); name != "" {
		fault.Message = fmt.Sprintf("%s has no role; its pods use the static key in %s", s.Key, name)
	}
	if empty := s.EmptyAnnotation(); empty != "" {
		fault.Notes = []string{empty + ", as when a chart's value is not set"}
	} else if s.Key.Name != "default" {
		fault.Notes = check.ix.SimilarServiceAccount(s.Key)
	} else if check.pod.Owner.Name != "" {
		fault.Notes = append(fault.Notes, check.pod.Owner.Kubectl()+" sets no serviceAccountName, or names the default one")
		if meant := check.sibling(check.pod.Owner.Name); meant.IsBound() {
			fault.Notes = append(fault.Notes, "a service account of the workload's name has a role: "+meant.Key.String())
			fault.Help = "make the workload run as that service account"
			fault.Commands = []string{check.ix.Commands.Kubectl(s.Key.Namespace, "set", "serviceaccount", check.pod.Owner.Kubectl(), meant.Key.Name)}
		}
	}
	return fault
}

func (check *containerCheck) sibling(name string) *index.ServiceAccountUsers {
	return check.ix.UsersOf(facts.Key{Namespace: check.users.Key.Namespace, Name: name})
}

func (check *containerCheck) misplaced(stray index.MisplacedAnnotation) finding.Finding {
	s := check.users
	fault := finding.Finding{
		Check:   finding.AnnotationMisplaced,
		Message: fmt.Sprintf("the role annotation is on %s, and only counts on service account %s", stray.Where, s.Key),
		Origin:  stray.Origin,
		Help:    "annotate the service account, then re-create the pods",
	}
	switch {
	case stray.Key != facts.RoleAnnotation:
		fault.Message = fmt.Sprintf("the role annotation for %s has a misspelt key on %s", s.Key, stray.Where)
		fault.Expected, fault.Found = finding.Labelled("webhook reads", facts.RoleAnnotation), finding.Labelled("key is", stray.Key)
		fault.Notes = chain.TypoNotes(stray.Key, facts.RoleAnnotation)
	case strings.HasSuffix(stray.On, "label"):
		fault.Message = fmt.Sprintf("the role for %s is a label on %s, and only counts as an annotation of the service account", s.Key, stray.Where)
	}
	role := facts.Tidied(stray.Value)
	if facts.IsRoleARN(role) {
		fault.RoleARN, fault.Fixes = role, []finding.Fix{{Kind: finding.FixAnnotation, RoleARN: role}}
	}
	fault.Commands = []string{check.ix.Commands.Annotate(s.Key, cmp.Or(fault.RoleARN, "ROLE_ARN"))}
	if stray.ValuesPath != "" {
		misplacedInValues(&fault, stray, s.Key)
	}
	return fault
}
