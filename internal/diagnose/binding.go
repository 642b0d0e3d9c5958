package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// binding judges what ties the ServiceAccount to a role.
func (w *walk) binding(v variables) {
	s, annotated := w.subject, w.subject.annotatedRole()
	switch {
	case s.missing:
		w.breaks(linkBinding, w.missingAccount())
	case s.meant != facts.Key{}:
		w.warns(linkBinding, unmatchedAssociation(s))
	case s.association != nil:
		w.associated()
	case w.chain.Effective == PodIdentity:
		w.lacksAssociation()
	case w.mayBeAssociated() != "":
		w.doubts(linkBinding, w.mayBeAssociated())
		// The association would win, so no fault of the IRSA side is certain.
		w.chain.Effective = NoMechanism
	case w.chain.ByHand:
		w.holds(linkBinding, "the pod spec names the role itself")
	case facts.IsUnresolved(annotated):
		w.holds(linkBinding, "annotated with a role whose ARN is masked, or not known until apply")
	// A webhook run with --compose-role-arn completes a bare name.
	case facts.IsRoleARN(annotated), annotated != "" && strings.HasSuffix(v.role.Value, ":role/"+annotated):
		w.holds(linkBinding, "annotated with "+annotated)
	case annotated != "":
		w.breaks(linkBinding, w.invalidARN(annotated, "the role annotation of "+s.key.String()))
	case w.chain.Effective == IRSA:
		w.injectedWithoutAnnotation()
	default:
		w.unbound()
	}
}

// mayBeAssociated says why a pod that is yet to be created might get Pod Identity
// after all, where there is more reason to think so than that no listing was given.
func (w *walk) mayBeAssociated() string {
	key := w.subject.key
	switch record, known := w.AssociationsKnown(key); {
	case w.run.pod != nil || w.chain.ByHand:
	case key.Namespace == "" && w.associatedNames[key.Name]:
		return "whether an association applies depends on the namespace, which the manifest does not name; give it with -n"
	case !known && record.Failed:
		return "an association would win, and " + record.Gap
	}
	return ""
}

func (w *walk) missingAccount() Finding {
	key := w.subject.key
	record, _ := w.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
	notes := w.similarAccount(key)
	if record.Deleted {
		notes = append(notes, "the plan deletes it")
	}
	return Finding{
		Check:    ServiceAccountMissing,
		Message:  fmt.Sprintf("service account %s does not exist, and a workload runs as it", key),
		Pods:     w.podNames(),
		Origin:   w.run.origin(),
		Notes:    append(notes, "used by "+w.run.owner.Kubectl()),
		Help:     "correct serviceAccountName, or create the service account",
		Commands: []string{w.Kubectl(key.Namespace, "create", "serviceaccount", key.Name)},
	}
}

func (w *walk) associated() {
	s := w.subject
	switch {
	case w.chain.ByHand:
		w.holds(linkBinding, "the pod spec names a role itself, which SDKs prefer to the association")
	case s.association.RoleARN == "":
		w.holds(linkBinding, "has a Pod Identity association")
	default:
		w.holds(linkBinding, "associated with "+s.association.RoleARN)
	}
	if s.annotatedRole() != "" {
		w.reports(Finding{
			Check:    BothMechanisms,
			Severity: Note,
			Message:  fmt.Sprintf("%s has an association and a role annotation; new pods get Pod Identity", s.key),
			Origin:   s.account.Origin,
			Help:     "remove the annotation once no pod uses IRSA",
		})
	}
}

func (w *walk) lacksAssociation() {
	s := w.subject
	record, known := w.AssociationsKnown(s.key)
	if !known || s.key.Namespace == "" {
		w.doubts(linkBinding, "the pod uses Pod Identity, and the associations were not seen: "+cmp.Or(record.Gap, "give the namespace with -n"))
		return
	}
	finding := Finding{
		Check:    AssociationMissing,
		Message:  fmt.Sprintf("%s has no Pod Identity association, and its pods are set up for one", s.key),
		Pods:     w.podNames(),
		Origin:   w.run.origin(),
		Notes:    append(assumption(record.Assumed), "cached credentials can hide this for up to 6 hours"),
		Help:     "create the association again, or re-create the pods if it was removed on purpose",
		Commands: []string{w.EKS("create-pod-identity-association", "--namespace", s.key.Namespace, "--service-account", s.key.Name, "--role-arn", "ROLE_ARN")},
	}
	if record.Deleted {
		finding.Origin, finding.Notes = record.Origin, append(finding.Notes, "the plan deletes the association")
	}
	if s.annotatedRole() != "" && w.run.pod != nil {
		finding.Commands = nil
		finding = w.curedByRecreating(finding)
		finding.Help = "re-create the pods, which will then use the role annotation"
	}
	w.breaks(linkBinding, finding)
}

// injectedWithoutAnnotation is a pod that has a role which its ServiceAccount
// does not name: the webhook's ConfigMap gave it, or an annotation that is gone.
func (w *walk) injectedWithoutAnnotation() {
	s := w.subject
	if s.account == nil {
		w.holds(linkBinding, "the service account was not seen; going by the pod's own variables")
		w.leavesUnchecked("the role annotation", "the service account was not seen, so the pod was judged by its own variables")
		return
	}
	if lost := w.lostRole(s, run{}); lost != nil {
		w.reportLost(lost)
		return
	}
	w.holds(linkBinding, "no annotation; going by the pod's own variables")
	if !w.Cluster.OutsideEKS() && w.run.workload != nil {
		w.reports(Finding{
			Check:    PodStaleRole,
			Severity: Note,
			Message:  fmt.Sprintf("pods of %s have a role that neither their template nor %s names", w.place(), s.key),
			Pods:     w.podNames(),
			RoleARN:  w.chain.RoleARN,
			Origin:   s.account.Origin,
			Help:     "if the annotation was removed by mistake, put it back: the next pod will have no role",
		})
	}
}

func (s *subject) strays(r run) []strayAt {
	var found []strayAt
	add := func(strays []facts.Stray, where string, origin facts.Origin) {
		for _, stray := range strays {
			found = append(found, strayAt{stray, where, origin})
		}
	}
	if s.account != nil {
		add(s.account.Strays, "the service account", s.account.Origin)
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
func (w *walk) unbound() {
	s, strays := w.subject, w.subject.strays(w.run)
	associations, associationsKnown := w.AssociationsKnown(s.key)
	// A running pod without credentials has none, whatever was not seen.
	switch certain, lost := w.run.pod != nil, w.lostRole(s, w.run); {
	case s.account == nil && !certain:
		record, _ := w.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: s.key.Namespace, Name: s.key.Name})
		w.doubts(linkBinding, "the service account was not seen: "+record.Gap)
	case len(strays) > 0:
		w.breaks(linkBinding, w.misplaced(strays[0]))
	case lost != nil:
		w.reportLost(lost)
	case !associationsKnown && !certain:
		w.doubts(linkBinding, cmp.Or(s.emptyAnnotation(), "there is no role annotation")+", and the associations were not seen: "+associations.Gap)
	case s.leftUnfilled() && !s.named:
		w.doubts(linkBinding, "the role annotation is empty, as when a chart's value is not set; fill it in, or leave it out")
	case w.hasUnseenCredentials():
		w.doubts(linkBinding, "there is no binding, but the container may get credentials from its own token or endpoint")
	default:
		w.breaks(linkBinding, w.noIdentity())
	}
}

// emptyAnnotation describes a role annotation that a chart left unfilled, or is "".
func (s *subject) emptyAnnotation() string {
	if value, set := s.annotations()[facts.RoleAnnotation]; set && value == "" {
		return "the role annotation is empty"
	}
	return ""
}

// leftUnfilled reports whether a manifest has an empty role annotation, which says nothing of what was meant.
func (s *subject) leftUnfilled() bool { return s.emptyAnnotation() != "" && s.account.Proposed }

func (w *walk) hasUnseenCredentials() bool {
	return variablesOf(w.container).uri.IsSet() || slices.ContainsFunc(w.spec.Volumes, func(v facts.Volume) bool {
		return slices.ContainsFunc(v.Tokens, func(t facts.Projection) bool {
			return strings.HasSuffix(t.Audience, "amazonaws.com") || t.Audience == "openshift"
		})
	})
}

func (w *walk) noIdentity() Finding {
	s := w.subject
	finding := Finding{
		Check:    NoIdentity,
		Message:  fmt.Sprintf("%s has no role, so its pods fall back to their node's", s.key),
		Pods:     w.podNames(),
		Origin:   w.bindingOrigin(),
		Help:     "annotate the service account or create a Pod Identity association, then re-create the pods",
		Commands: []string{w.Annotate(s.key, "ROLE_ARN")},
	}
	if name, _ := w.staticKey(); name != "" {
		finding.Message = fmt.Sprintf("%s has no role; its pods use the static key in %s", s.key, name)
	}
	if empty := s.emptyAnnotation(); empty != "" {
		finding.Notes = []string{empty + ", as when a chart's value is not set"}
	} else if s.key.Name != "default" {
		finding.Notes = w.similarAccount(s.key)
	} else if w.run.owner.Name != "" {
		finding.Notes = append(finding.Notes, w.run.owner.Kubectl()+" sets no serviceAccountName, or names the default one")
		if meant := w.sibling(w.run.owner.Name); meant.bound() {
			finding.Notes = append(finding.Notes, "a service account of the workload's name has a role: "+meant.key.String())
			finding.Help = "make the workload run as that service account"
			finding.Commands = []string{w.Kubectl(s.key.Namespace, "set", "serviceaccount", w.run.owner.Kubectl(), meant.key.Name)}
		}
	}
	return finding
}

func (w *walk) sibling(name string) *subject {
	return w.Facts.subject(facts.Key{Namespace: w.subject.key.Namespace, Name: name})
}

func (w *walk) misplaced(stray strayAt) Finding {
	s := w.subject
	finding := Finding{
		Check:   AnnotationMisplaced,
		Message: fmt.Sprintf("the role annotation is on %s, and only counts on service account %s", stray.where, s.key),
		Origin:  stray.origin,
		Help:    "annotate the service account, then re-create the pods",
	}
	switch {
	case stray.Key != facts.RoleAnnotation:
		finding.Message = fmt.Sprintf("the role annotation for %s has a misspelt key on %s", s.key, stray.where)
		finding.Expected, finding.Found = Side{"webhook reads", facts.RoleAnnotation}, Side{"key is", stray.Key}
		finding.Notes = slip(stray.Key, facts.RoleAnnotation)
	case strings.HasSuffix(stray.On, "label"):
		finding.Message = fmt.Sprintf("the role for %s is a label on %s, and only counts as an annotation of the service account", s.key, stray.where)
	}
	role := facts.Tidied(stray.Value)
	if facts.IsRoleARN(role) {
		finding.RoleARN, finding.Cures = role, []Cure{{Kind: CureAnnotation, RoleARN: role}}
	}
	finding.Commands = []string{w.Annotate(s.key, cmp.Or(finding.RoleARN, "ROLE_ARN"))}
	return finding
}

// invalidARN explains why value, found in place, is not a role ARN.
func (w *walk) invalidARN(value, place string) Finding {
	finding := Finding{
		Check:   RoleARNInvalid,
		Message: place + " is not a role ARN",
		Found:   Side{"value is", value},
		Origin:  w.bindingOrigin(),
		Help:    "set it to the role's full ARN, arn:aws:iam::ACCOUNT:role/NAME, then re-create the pods",
	}
	meant := facts.Tidied(value)
	switch {
	case facts.IsRoleARN(meant):
		finding.Notes = []string{"it has white space or quotes in it, which the webhook keeps"}
	case !strings.HasPrefix(value, "arn:") && strings.ContainsAny(value, "$<{"):
		finding.Notes = []string{"this looks like a template placeholder that was never filled in"}
	case strings.Contains(value, ":policy/"):
		finding.Notes = []string{"this is a policy's ARN; the role is what the policy is attached to"}
	case strings.Contains(value, ":oidc-provider/"):
		finding.Notes = []string{"this is the provider's ARN, which belongs in the role's trust policy"}
	case strings.Contains(value, ":assumed-role/"), strings.Contains(value, ":instance-profile/"), strings.Contains(value, ":user/"):
		finding.Notes = []string{"this is the ARN of a session, an instance profile or a user"}
	case strings.Contains(value, ":role/") && facts.AccountOf(value) == "":
		finding.Notes = []string{"the account id must be twelve digits"}
	}
	if !facts.IsRoleARN(meant) {
		role := w.roles[facts.RoleKey{Account: cmp.Or(facts.AccountOf(meant), w.Cluster.Account), Name: strings.ToLower(facts.RoleName(meant))}]
		if role == nil {
			return finding
		}
		meant, finding.Notes = role.ARN, append(finding.Notes, "a role of that name exists")
	}
	finding.Expected = Side{"role's ARN is", meant}
	return w.curedByAnnotating(finding, meant)
}

// curedByAnnotating offers to correct the annotation, if that is where the ARN comes from.
func (w *walk) curedByAnnotating(finding Finding, roleARN string) Finding {
	if !w.chain.ByHand && w.subject.mechanism() == IRSA {
		finding.Commands = []string{w.Annotate(w.subject.key, roleARN)}
		finding.Cures = []Cure{{Kind: CureAnnotation, RoleARN: roleARN}}
	}
	return finding
}

// Request is a workload's wish for a role: a role annotation in the wrong place.
type Request struct {
	Workload facts.Ref
	// RoleARN is empty for a workload that asks for none.
	RoleARN string
}

// Requests returns what each workload of a ServiceAccount asks for, whatever the scope.
func (f *Facts) Requests(key facts.Key) []Request {
	if f.everySubject == nil {
		f.everySubject = map[facts.Key]*subject{}
		for _, s := range f.subjects(Scope{}) {
			f.everySubject[s.key] = s
		}
	}
	s := cmp.Or(f.everySubject[key], &subject{})
	var requests []Request
	for _, r := range s.runs {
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
