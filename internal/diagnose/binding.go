package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// binding judges what ties the ServiceAccount to a role.
func (w *containerCheck) binding(v variables) {
	s, annotated := w.users, w.users.annotatedRole()
	switch {
	case s.missing:
		w.Fail(linkBinding, w.missingAccount())
	case s.MeantFor != facts.Key{}:
		w.Warn(linkBinding, unmatchedAssociation(s))
	case s.association != nil:
		w.associated()
	case w.Chain.Effective == PodIdentity:
		w.lacksAssociation()
	case w.mayBeAssociated() != "":
		w.Unknown(linkBinding, w.mayBeAssociated())
		// The association would win, so no fault of the IRSA side is certain.
		w.Chain.Effective = NoMechanism
	case w.Chain.ByHand:
		w.OK(linkBinding, "the pod spec names the role itself")
	case facts.IsUnresolved(annotated):
		w.OK(linkBinding, "annotated with a role whose ARN is masked, or not known until apply")
	// A webhook run with --compose-role-arn completes a bare name.
	case facts.IsRoleARN(annotated), annotated != "" && strings.HasSuffix(v.role.Value, ":role/"+annotated):
		w.OK(linkBinding, "annotated with "+annotated)
	case annotated != "":
		w.Fail(linkBinding, InvalidARN(w.ix, s.Key, w.firstHop(annotated), "the role annotation of "+s.Key.String()))
	case w.Chain.Effective == IRSA:
		w.injectedWithoutAnnotation()
	default:
		w.unbound()
	}
}

// mayBeAssociated says why a pod that is yet to be created might get Pod Identity
// after all, where there is more reason to think so than that no listing was given.
func (w *containerCheck) mayBeAssociated() string {
	key := w.users.Key
	switch record, known := w.ix.AssociationsKnown(key); {
	case w.pod.pod != nil || w.Chain.ByHand:
	case key.Namespace == "" && w.ix.associatedNames[key.Name]:
		return "whether an association applies depends on the namespace, which the manifest does not name; give it with -n"
	case !known && record.Failed:
		return "an association would win, and " + record.Gap
	}
	return ""
}

func (w *containerCheck) missingAccount() Finding {
	key := w.users.Key
	record, _ := w.ix.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
	notes := w.ix.SimilarServiceAccount(key)
	if record.Deleted {
		notes = append(notes, "the plan deletes it")
	}
	return Finding{
		Check:    ServiceAccountMissing,
		Message:  fmt.Sprintf("service account %s does not exist, and a workload runs as it", key),
		Pods:     w.podNames(),
		Origin:   w.pod.origin(),
		Notes:    append(notes, "used by "+w.pod.owner.Kubectl()),
		Help:     "correct serviceAccountName, or create the service account",
		Commands: []string{w.ix.Commands.Kubectl(key.Namespace, "create", "serviceaccount", key.Name)},
	}
}

func (w *containerCheck) associated() {
	s := w.users
	switch {
	case w.Chain.ByHand:
		w.OK(linkBinding, "the pod spec names a role itself, which SDKs prefer to the association")
	case s.association.RoleARN == "":
		w.OK(linkBinding, "has a Pod Identity association")
	default:
		w.OK(linkBinding, "associated with "+s.association.RoleARN)
	}
	if s.annotatedRole() != "" {
		w.Report(Finding{
			Check:    BothMechanisms,
			Severity: Note,
			Message:  fmt.Sprintf("%s has an association and a role annotation; new pods get Pod Identity", s.Key),
			Origin:   s.ServiceAccount.Origin,
			Help:     "remove the annotation once no pod uses IRSA",
		})
	}
}

func (w *containerCheck) lacksAssociation() {
	s := w.users
	record, known := w.ix.AssociationsKnown(s.Key)
	if !known || s.Key.Namespace == "" {
		w.Unknown(linkBinding, "the pod uses Pod Identity, and the associations were not seen: "+cmp.Or(record.Gap, "give the namespace with -n"))
		return
	}
	fault := Finding{
		Check:    AssociationMissing,
		Message:  fmt.Sprintf("%s has no Pod Identity association, and its pods are set up for one", s.Key),
		Pods:     w.podNames(),
		Origin:   w.pod.origin(),
		Notes:    append(assumption(record.Assumed), "cached credentials can hide this for up to 6 hours"),
		Help:     "create the association again, or re-create the pods if it was removed on purpose",
		Commands: []string{w.ix.Commands.EKS("create-pod-identity-association", "--namespace", s.Key.Namespace, "--service-account", s.Key.Name, "--role-arn", "ROLE_ARN")},
	}
	if record.Deleted {
		fault.Origin, fault.Notes = record.Origin, append(fault.Notes, "the plan deletes the association")
	}
	if s.annotatedRole() != "" && w.pod.pod != nil {
		fault.Commands = nil
		fault = w.withRestartFix(fault)
		fault.Help = "re-create the pods, which will then use the role annotation"
	}
	w.Fail(linkBinding, fault)
}

// injectedWithoutAnnotation is a pod that has a role which its ServiceAccount
// does not name: the webhook's ConfigMap gave it, or an annotation that is gone.
func (w *containerCheck) injectedWithoutAnnotation() {
	s := w.users
	if s.ServiceAccount == nil {
		w.OK(linkBinding, "the service account was not seen; going by the pod's own variables")
		w.LeaveUnchecked("the role annotation", "the service account was not seen, so the pod was judged by its own variables")
		return
	}
	if lost := lostRole(w.ix, s, PodOrTemplate{}); lost != nil {
		w.reportLost(lost)
		return
	}
	w.OK(linkBinding, "no annotation; going by the pod's own variables")
	if !w.ix.Cluster.OutsideEKS() && w.pod.workload != nil {
		w.Report(Finding{
			Check:    PodStaleRole,
			Severity: Note,
			Message:  fmt.Sprintf("pods of %s have a role that neither their template nor %s names", w.place(), s.Key),
			Pods:     w.podNames(),
			RoleARN:  w.Chain.RoleARN,
			Origin:   s.ServiceAccount.Origin,
			Help:     "if the annotation was removed by mistake, put it back: the next pod will have no role",
		})
	}
}

func (s *ServiceAccountUsers) strays(r PodOrTemplate) []strayAt {
	var found []strayAt
	add := func(strays []facts.Stray, where string, origin facts.Origin) {
		for _, stray := range strays {
			found = append(found, strayAt{stray, where, origin})
		}
	}
	if s.ServiceAccount != nil {
		add(s.ServiceAccount.Strays, "the service account", s.ServiceAccount.Origin)
	}
	if r.workload != nil {
		add(r.workload.Strays, r.owner.Kubectl(), r.workload.Origin)
		add(r.workload.Template.Strays, r.owner.Kubectl(), r.workload.Origin)
	}
	if r.pod != nil {
		add(r.pod.Spec.Strays, r.owner.Kubectl(), r.pod.Origin)
	}
	return found
}

type strayAt struct {
	facts.Stray
	where  string
	origin facts.Origin
}

// unbound judges a container with no credentials and no binding that was seen.
func (w *containerCheck) unbound() {
	s, strays := w.users, w.users.strays(w.pod)
	associations, associationsKnown := w.ix.AssociationsKnown(s.Key)
	// A running pod without credentials has none, whatever was not seen.
	switch certain, lost := w.pod.pod != nil, lostRole(w.ix, s, w.pod); {
	case s.ServiceAccount == nil && !certain:
		record, _ := w.ix.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: s.Key.Namespace, Name: s.Key.Name})
		w.Unknown(linkBinding, "the service account was not seen: "+record.Gap)
	case len(strays) > 0:
		w.Fail(linkBinding, w.misplaced(strays[0]))
	case lost != nil:
		w.reportLost(lost)
	case !associationsKnown && !certain:
		w.Unknown(linkBinding, cmp.Or(s.emptyAnnotation(), "there is no role annotation")+", and the associations were not seen: "+associations.Gap)
	case s.leftUnfilled() && !s.IsTarget:
		w.Unknown(linkBinding, "the role annotation is empty, as when a chart's value is not set; fill it in, or leave it out")
	case w.hasUnseenCredentials():
		w.Unknown(linkBinding, "there is no binding, but the container may get credentials from its own token or endpoint")
	default:
		w.Fail(linkBinding, w.noIdentity())
	}
}

// emptyAnnotation describes a role annotation that a chart left unfilled, or is "".
func (s *ServiceAccountUsers) emptyAnnotation() string {
	if value, set := s.annotations()[facts.RoleAnnotation]; set && value == "" {
		return "the role annotation is empty"
	}
	return ""
}

// leftUnfilled reports whether a manifest has an empty role annotation, which says nothing of what was meant.
func (s *ServiceAccountUsers) leftUnfilled() bool {
	return s.emptyAnnotation() != "" && s.ServiceAccount.Proposed
}

func (w *containerCheck) hasUnseenCredentials() bool {
	return variablesOf(w.container).uri.IsSet() || slices.ContainsFunc(w.spec.Volumes, func(v facts.Volume) bool {
		return slices.ContainsFunc(v.Tokens, func(t facts.Projection) bool {
			return strings.HasSuffix(t.Audience, "amazonaws.com") || t.Audience == "openshift"
		})
	})
}

func (w *containerCheck) noIdentity() Finding {
	s := w.users
	fault := Finding{
		Check:    NoIdentity,
		Message:  fmt.Sprintf("%s has no role, so its pods fall back to their node's", s.Key),
		Pods:     w.podNames(),
		Origin:   w.bindingOrigin(),
		Help:     "annotate the service account or create a Pod Identity association, then re-create the pods",
		Commands: []string{w.ix.Commands.Annotate(s.Key, "ROLE_ARN")},
	}
	if name, _ := w.staticKey(); name != "" {
		fault.Message = fmt.Sprintf("%s has no role; its pods use the static key in %s", s.Key, name)
	}
	if empty := s.emptyAnnotation(); empty != "" {
		fault.Notes = []string{empty + ", as when a chart's value is not set"}
	} else if s.Key.Name != "default" {
		fault.Notes = w.ix.SimilarServiceAccount(s.Key)
	} else if w.pod.owner.Name != "" {
		fault.Notes = append(fault.Notes, w.pod.owner.Kubectl()+" sets no serviceAccountName, or names the default one")
		if meant := w.sibling(w.pod.owner.Name); meant.IsBound() {
			fault.Notes = append(fault.Notes, "a service account of the workload's name has a role: "+meant.Key.String())
			fault.Help = "make the workload run as that service account"
			fault.Commands = []string{w.ix.Commands.Kubectl(s.Key.Namespace, "set", "serviceaccount", w.pod.owner.Kubectl(), meant.Key.Name)}
		}
	}
	return fault
}

func (w *containerCheck) sibling(name string) *ServiceAccountUsers {
	return w.ix.UsersOf(facts.Key{Namespace: w.users.Key.Namespace, Name: name})
}

func (w *containerCheck) misplaced(stray strayAt) Finding {
	s := w.users
	fault := Finding{
		Check:   AnnotationMisplaced,
		Message: fmt.Sprintf("the role annotation is on %s, and only counts on service account %s", stray.where, s.Key),
		Origin:  stray.origin,
		Help:    "annotate the service account, then re-create the pods",
	}
	switch {
	case stray.Key != facts.RoleAnnotation:
		fault.Message = fmt.Sprintf("the role annotation for %s has a misspelt key on %s", s.Key, stray.where)
		fault.Expected, fault.Found = Labelled("webhook reads", facts.RoleAnnotation), Labelled("key is", stray.Key)
		fault.Notes = typoNotes(stray.Key, facts.RoleAnnotation)
	case strings.HasSuffix(stray.On, "label"):
		fault.Message = fmt.Sprintf("the role for %s is a label on %s, and only counts as an annotation of the service account", s.Key, stray.where)
	}
	role := facts.Tidied(stray.Value)
	if facts.IsRoleARN(role) {
		fault.RoleARN, fault.Fixes = role, []Fix{{Kind: FixAnnotation, RoleARN: role}}
	}
	fault.Commands = []string{w.ix.Commands.Annotate(s.Key, cmp.Or(fault.RoleARN, "ROLE_ARN"))}
	return fault
}

// Request is a workload's wish for a role: a role annotation in the wrong place.
type Request struct {
	Workload facts.Ref
	// RoleARN is empty for a workload that asks for none.
	RoleARN string
}

// RolesAskedFor returns what each workload of a ServiceAccount asks for, whatever the scope.
func RolesAskedFor(ix *Index, key facts.Key) []Request {
	s := ix.AllUsersOf(key)
	var requests []Request
	for _, r := range s.Pods {
		request := Request{Workload: r.owner}
		if strays := s.strays(r); len(strays) > 0 {
			request.RoleARN = facts.Tidied(strays[0].Value)
		}
		requests = append(requests, request)
	}
	for _, unread := range s.unread {
		requests = append(requests, Request{Workload: unread.Object})
	}
	return requests
}
