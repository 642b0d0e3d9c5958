package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Grant says that a ServiceAccount, or a pattern of them, can assume a role.
type Grant struct {
	Namespace      string    `json:"namespace"`
	ServiceAccount string    `json:"serviceAccount"`
	RoleARN        string    `json:"roleArn"`
	Mechanism      Mechanism `json:"mechanism"`
	// Via is the first role, when this one is a target role.
	Via string `json:"via,omitempty"`
	// Bound is whether an annotation or association names the role, and InUse
	// whether a running pod has it.
	Bound bool `json:"bound"`
	InUse bool `json:"inUse"`
	// Verdict is ok, or unknown for the reason in Caveat.
	Verdict Verdict `json:"verdict"`
	Caveat  string  `json:"caveat,omitempty"`
}

// Access is who can assume what.
type Access struct {
	SchemaVersion int     `json:"schemaVersion"`
	Grants        []Grant `json:"grants"`
	// Patterns are what roles would also admit: wildcards, and names not yet created.
	Patterns  []Grant     `json:"patterns"`
	Unchecked []Unchecked `json:"unchecked"`
	Summary   Summary     `json:"-"`
}

type accessBuilder struct {
	*builder
	Access
	scope       Scope
	subjects    map[facts.Key]*ServiceAccountUsers
	byNamespace map[string][]*ServiceAccountUsers
	// roleTargets narrow the roles, and narrowed is whether other targets narrow the subjects.
	roleTargets []facts.Ref
	narrowed    bool
	// trustsPodIdentity is whether an association could give out one of the roles.
	trustsPodIdentity bool
}

// ListGrants finds every role that each ServiceAccount in scope can assume, annotated
// with it or not: any pod can project a token and name a role.
func ListGrants(ix *Index, scope Scope) (*Access, error) {
	a := &accessBuilder{builder: newBuilder(ix), scope: scope, subjects: map[facts.Key]*ServiceAccountUsers{}, byNamespace: map[string][]*ServiceAccountUsers{}}
	others := Scope{Namespace: scope.Namespace}
	for _, target := range scope.Targets {
		switch {
		case target.Kind != facts.RoleKind:
			others.Targets, a.narrowed = append(others.Targets, target), true
		case len(ix.RolesNamed(target)) == 0:
			return nil, ix.NoSuchRole(target)
		default:
			a.roleTargets = append(a.roleTargets, target)
		}
	}
	subjects, err := ix.narrow(ix.ServiceAccountUsers(scope), others)
	if err == nil && len(ix.Roles)+len(ix.Unread) == 0 && !ix.Incomplete() {
		err = nothingToExamine(others, len(subjects))
	}
	if err != nil {
		return nil, err
	}
	for _, s := range subjects {
		switch {
		case s.Key.Namespace == "":
			a.Summary.Unknown++
			a.LeaveUnchecked("the namespace", "the manifest names none; give it with -n", s.Key)
		case s.isUnseen() && s.association == nil && len(s.Pods) == 0:
		case !s.missing:
			a.subjects[s.Key], a.byNamespace[s.Key.Namespace] = s, append(a.byNamespace[s.Key.Namespace], s)
		}
		if s.association != nil {
			a.associationGrants(s)
		}
		a.trustsPodIdentity = a.trustsPodIdentity || s.runsWith(PodIdentity, "")
		if arn := s.annotatedRole(); facts.IsRoleARN(arn) && ix.Role(arn) == nil && a.wants(arn) {
			key := facts.KeyOfRole(arn)
			if record, absent := ix.Covers(facts.Scope{Kind: facts.KindRoles, Account: key.Account, Name: key.Name}); !absent {
				a.Summary.Unknown++
				a.LeaveUnchecked("the annotated role", record.Gap, s.Key)
			}
		}
	}
	for i := range ix.Roles {
		if role := &ix.Roles[i]; a.wants(role.ARN) && role.ARN != "" {
			a.webGrants(role)
		}
	}
	a.noteUnjudged(others, subjects)
	return a.done(subjects), nil
}

func (a *accessBuilder) wants(arn string) bool {
	return len(a.roleTargets) == 0 || slices.ContainsFunc(a.roleTargets, func(t facts.Ref) bool { return NamesRole(t, arn) })
}

func (a *accessBuilder) done(subjects []*ServiceAccountUsers) *Access {
	for _, list := range [][]Grant{a.Grants, a.Patterns} {
		slices.SortFunc(list, func(x, y Grant) int {
			return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.ServiceAccount, y.ServiceAccount), cmp.Compare(x.RoleARN, y.RoleARN), cmp.Compare(x.Mechanism, y.Mechanism))
		})
		for _, grant := range list {
			if grant.Verdict == Unknown {
				a.Summary.Unknown++
			}
		}
	}
	a.noteCoverage(facts.KindAssociations, facts.KindServiceAccounts, facts.KindPods, facts.KindRoles)
	if len(a.roleTargets) == 0 {
		a.Summary.Unknown += a.noteUnlisted(facts.KindRoles)
	}
	// Without a whole listing, an association may give a role to a ServiceAccount that was not seen.
	keys := []facts.Key{{Namespace: a.scope.Namespace}}
	if a.narrowed {
		keys = nil
		for _, s := range subjects {
			if s.association == nil {
				keys = append(keys, s.Key)
			}
		}
	}
	for _, key := range keys {
		if record, known := a.Index.AssociationsKnown(key); !known {
			entry := a.LeaveUnchecked(kindName(facts.KindAssociations), record.Gap)
			entry.NotJudged = entry.NotJudged || a.trustsPodIdentity
		}
	}
	a.LeaveUnchecked("roles of other accounts", "only accounts that a binding or --account names are read; and what a role can assume in its turn is not followed")
	report := a.Finish()
	a.SchemaVersion, a.Unchecked = SchemaVersion, report.Unchecked
	a.Summary.Incomplete, a.Summary.NotJudged = report.Summary.Incomplete, report.Summary.NotJudged
	return &a.Access
}

// runsWith reports whether a running container has a role: by IRSA, or whichever
// the agent gives it.
func (s *ServiceAccountUsers) runsWith(mechanism Mechanism, arn string) bool {
	return slices.ContainsFunc(s.Pods, func(r PodOrTemplate) bool {
		return r.pod != nil && slices.ContainsFunc(r.pod.Spec.Containers, func(c facts.Container) bool {
			v := variablesOf(&c)
			return v.mechanism() == mechanism && (mechanism == PodIdentity || v.role.Value == arn)
		})
	})
}

func (a *accessBuilder) associationGrants(s *ServiceAccountUsers) {
	w := NewTrace(s.Key, facts.Ref{})
	Follow(a.Index, w, OfAssociation(s.association))
	grant := Grant{
		Namespace: s.Key.Namespace, ServiceAccount: s.Key.Name, RoleARN: s.association.RoleARN, Mechanism: PodIdentity,
		Bound: true, InUse: s.runsWith(PodIdentity, ""), Verdict: OK,
	}
	add := func() {
		switch {
		case grant.RoleARN == "":
			a.Summary.Unknown++
			a.LeaveUnchecked(linkRole, grant.Caveat, s.Key)
		case grant.Verdict == Broken || !a.wants(grant.RoleARN):
		case s.missing:
			a.Patterns = append(a.Patterns, grant)
		default:
			a.Grants = append(a.Grants, grant)
		}
	}
	for _, link := range w.Chain.Links {
		if link.Name == linkTargetRole {
			add()
			grant.RoleARN, grant.Via = s.association.TargetRoleARN, s.association.RoleARN
		}
		if link.Verdict == Unknown || link.Verdict == Broken {
			grant.Verdict, grant.Caveat = Worse(grant.Verdict, link.Verdict), cmp.Or(grant.Caveat, link.Detail)
		}
	}
	add()
}

// acceptedAudiences returns those that a pod could choose to get past an account's
// provider, and what is in doubt about them.
func acceptedAudiences(ix *Index, token policy.WebIdentity, parsed *policy.Policy) ([]string, string) {
	provider := ix.Provider(token.Account, token.Issuer)
	record, complete := ix.Covers(facts.Scope{Kind: facts.KindProviders, Account: token.Account, Name: facts.IssuerKey(token.Issuer)})
	switch {
	case provider == nil && complete:
		return nil, ""
	case provider == nil:
		return audiencesIn(parsed), record.Gap
	case !provider.Described:
		return audiencesIn(parsed), "the provider's client ids were not seen"
	}
	return provider.ClientIDs, ""
}

func (a *accessBuilder) webGrants(role *facts.Role) {
	parsed, err := a.Index.Policy(role)
	a.trustsPodIdentity = a.trustsPodIdentity || err == nil && parsed.TrustsPodIdentity()
	if role.Gap == facts.NotForPods || err == nil && !parsed.MayTrustTokens() {
		return
	}
	if err != nil || a.Index.Cluster.Issuer == "" {
		a.Summary.Unknown++
		if err != nil {
			a.LeaveUnchecked(roleLabel(role), err.Error())
		} else {
			a.LeaveUnchecked("IRSA", a.Index.WhyIssuerUnknown())
		}
		return
	}
	token := a.Index.tokenFor(role)
	audiences, doubt := acceptedAudiences(a.Index, token, parsed)
	token.Audience = ""
	candidates := parsed.Candidates(token)
	for s := range a.members(candidates) {
		var best policy.Result
		for _, token.Audience = range audiences {
			if request := token.For(s.Key).Request(); parsed.Allows(request) > best.Allowed {
				best = parsed.Evaluate(request)
			}
		}
		if best.Allowed != policy.No {
			grant := webGrant(role, policy.Grant{Subjects: policy.Subjects(s.Key), Allowed: best.Allowed, Doubt: best.Doubt}, doubt)
			grant.Bound, grant.InUse = s.annotatedRole() == role.ARN, s.runsWith(IRSA, role.ARN)
			a.Grants = append(a.Grants, grant)
		}
	}
	if slices.ContainsFunc(candidates, a.isOpen) {
		for _, found := range grantsFor(parsed, token, audiences) {
			if a.isOpen(found.Subjects) && a.concerns(found.Subjects) {
				a.Patterns = append(a.Patterns, webGrant(role, found, doubt))
			}
		}
	}
}

// isOpen reports whether a set has room for a ServiceAccount that does not exist.
func (a *accessBuilder) isOpen(set policy.Subjects) bool {
	return set.IsPattern() || a.subjects[facts.Key(set)] == nil
}

func (a *accessBuilder) concerns(set policy.Subjects) bool {
	if a.narrowed {
		return len(a.members([]policy.Subjects{set})) > 0
	}
	return a.scope.Namespace == "" || policy.Like(set.Namespace, a.scope.Namespace)
}

// members looks the sets up, and never scans ServiceAccounts that they cannot hold.
func (a *accessBuilder) members(sets []policy.Subjects) map[*ServiceAccountUsers]bool {
	members := map[*ServiceAccountUsers]bool{}
	for _, set := range sets {
		if s := a.subjects[facts.Key(set)]; s != nil {
			members[s] = true
		}
		if !set.IsPattern() {
			continue
		}
		namespaces := []string{set.Namespace}
		if strings.ContainsAny(set.Namespace, "*?") {
			namespaces = slices.DeleteFunc(slices.Collect(maps.Keys(a.byNamespace)), func(name string) bool { return !policy.Like(set.Namespace, name) })
		}
		for _, namespace := range namespaces {
			for _, s := range a.byNamespace[namespace] {
				if policy.Like(set.Name, s.Key.Name) {
					members[s] = true
				}
			}
		}
	}
	return members
}

func webGrant(role *facts.Role, found policy.Grant, doubt string) Grant {
	grant := Grant{Namespace: found.Namespace, ServiceAccount: found.Name, RoleARN: role.ARN, Mechanism: IRSA}
	if grant.Verdict, grant.Caveat = judgeGrant(found); doubt != "" {
		grant.Verdict, grant.Caveat = Unknown, doubt
	}
	return grant
}
