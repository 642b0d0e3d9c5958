// Package access finds who can assume what.
package access

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// Report is who can assume what.
type Report struct {
	SchemaVersion int             `json:"schemaVersion"`
	Grants        []finding.Grant `json:"grants"`
	// Patterns are what roles would also admit: wildcards, and names not yet created.
	Patterns  []finding.Grant     `json:"patterns"`
	Unchecked []finding.Unchecked `json:"unchecked"`
	Summary   finding.Summary     `json:"-"`
	// Undecided is whether something that was not seen may hide a hop.
	Undecided bool `json:"-"`
	// Calls are those that a grant's session must be allowed.
	Calls []policy.Call `json:"-"`
}

type accessBuilder struct {
	*assemble.ReportBuilder
	Report
	scope       index.Scope
	accounts    map[facts.Key]*index.ServiceAccountUsers
	byNamespace map[string][]*index.ServiceAccountUsers
	// roleTargets narrow the roles, and narrowed is whether other targets narrow the subjects.
	roleTargets []facts.Ref
	narrowed    bool
	// trustsPodIdentity is whether an association could give out one of the roles.
	trustsPodIdentity bool
	// isAudit makes whatever may hide a privilege count as not judged.
	isAudit  bool
	holdings []holding
}

// List finds every role that each ServiceAccount in scope can assume, annotated
// with it or not: any pod can project a token and name a role, and go on from there.
func List(ix *index.Index, scope index.Scope) (*Report, error) { return list(ix, scope, false) }

// ListForAudit is List for a run that vouches for the absence of a path.
func ListForAudit(ix *index.Index, scope index.Scope) (*Report, error) { return list(ix, scope, true) }

func list(ix *index.Index, scope index.Scope, isAudit bool) (*Report, error) {
	a := &accessBuilder{isAudit: isAudit, Report: Report{Calls: scope.Calls}, ReportBuilder: assemble.New(ix), scope: scope, accounts: map[facts.Key]*index.ServiceAccountUsers{}, byNamespace: map[string][]*index.ServiceAccountUsers{}}
	others := index.Scope{Namespace: scope.Namespace}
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
	usages, named := borrowers(ix, others)
	accounts, err := ix.Narrow(ix.ServiceAccountUsers(scope), others, named...)
	// A resource stands for the ServiceAccount whose token it uses.
	for _, usage := range usages {
		isListed := func(s *index.ServiceAccountUsers) bool { return s.Key == usage.ServiceAccount }
		switch {
		case usage.ServiceAccount.Name == "":
			if usage.Chain.Verdict == finding.Unknown {
				a.AddWithoutIdentity(usage.Trace)
			}
		case a.narrowed && !slices.ContainsFunc(accounts, isListed):
			accounts = append(accounts, ix.AllUsersOf(usage.ServiceAccount))
		}
	}
	if err == nil && len(ix.Roles)+len(ix.Unread) == 0 && !ix.Incomplete() {
		err = assemble.NothingToExamine(others, len(accounts))
	}
	if err != nil {
		return nil, err
	}
	for _, s := range accounts {
		switch {
		case s.Key.Namespace == "":
			a.Summary.Unknown++
			a.LeaveUnchecked("the namespace", "the manifest names none; give it with -n", s.Key)
		case s.IsUnseen() && s.Association == nil && len(s.Pods) == 0:
		case !s.Missing:
			a.accounts[s.Key], a.byNamespace[s.Key.Namespace] = s, append(a.byNamespace[s.Key.Namespace], s)
		}
		if s.Association != nil {
			a.associationGrants(s)
		}
		a.trustsPodIdentity = a.trustsPodIdentity || s.RunsWith(assume.PodIdentity, "")
		if arn := s.AnnotatedRole(); facts.IsRoleARN(arn) && ix.Role(arn) == nil && a.wants(arn) {
			key := facts.KeyOfRole(arn)
			if record, absent := ix.Covers(facts.Scope{Kind: facts.KindRoles, Account: key.Account, Name: key.Name}); !absent {
				a.Summary.Unknown++
				a.LeaveUnchecked("the annotated role", record.Gap, s.Key)
			}
		}
	}
	for i := range ix.Roles {
		if role := &ix.Roles[i]; role.ARN != "" {
			a.webGrants(role)
		}
	}
	a.borrowedGrants(usages)
	a.followHops()
	a.NoteUnjudged(others, accounts)
	return a.done(accounts), nil
}

func (a *accessBuilder) wants(arn string) bool {
	return len(a.roleTargets) == 0 || slices.ContainsFunc(a.roleTargets, func(t facts.Ref) bool { return index.NamesRole(t, arn) })
}

func (a *accessBuilder) done(accounts []*index.ServiceAccountUsers) *Report {
	for _, list := range [][]finding.Grant{a.Grants, a.Patterns} {
		slices.SortFunc(list, func(x, y finding.Grant) int {
			return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.ServiceAccount, y.ServiceAccount), cmp.Compare(len(x.Path), len(y.Path)),
				cmp.Compare(x.RoleARN, y.RoleARN), cmp.Compare(x.Mechanism, y.Mechanism), cmp.Compare(x.Via, y.Via))
		})
	}
	a.NoteCoverage(facts.KindAssociations, facts.KindServiceAccounts, facts.KindPods, facts.KindRoles)
	if len(a.roleTargets) == 0 {
		a.Summary.Unknown += a.NoteUnlisted(facts.KindRoles)
	}
	// Without a whole listing, an association may give a role to a ServiceAccount that was not seen.
	keys := []facts.Key{{Namespace: a.scope.Namespace}}
	if a.narrowed {
		keys = nil
		for _, s := range accounts {
			if s.Association == nil {
				keys = append(keys, s.Key)
			}
		}
	}
	for _, key := range keys {
		if record, known := a.Index.AssociationsKnown(key); !known {
			entry := a.LeaveUnchecked(assemble.KindName(facts.KindAssociations), record.Gap)
			entry.NotJudged = entry.NotJudged || a.trustsPodIdentity
		}
	}
	a.LeaveUnchecked("roles of other accounts", "only accounts that a binding or --account names are read")
	if len(a.Calls) > 0 {
		a.LeaveUnchecked("resource, organisation and endpoint policies", "the answer is about each role's own policies")
	}
	report := a.Finish()
	a.SchemaVersion, a.Unchecked = finding.SchemaVersion, report.Unchecked
	a.Summary.Incomplete, a.Summary.NotJudged = report.Summary.Incomplete, report.Summary.NotJudged
	return &a.Report
}

func (a *accessBuilder) webGrants(role *facts.Role) {
	parsed, err := a.Index.Policy(role)
	a.trustsPodIdentity = a.trustsPodIdentity || err == nil && a.wants(role.ARN) && parsed.TrustsPodIdentity()
	if role.Gap == facts.NotForPods || err == nil && !parsed.MayTrustTokens() {
		return
	}
	token := a.Index.TokenFor(role)
	// A role that eksctl makes trusts its cluster, whatever the issuer turns out to be.
	if token.Issuer == "" && strings.Contains(role.Trust, facts.IssuerKey(facts.OwnIssuer)) {
		token.Issuer = facts.OwnIssuer
	}
	if err != nil || token.Issuer == "" {
		a.noteTokensUnjudged(role, err)
		return
	}
	audiences, doubt := chain.AcceptedAudiences(a.Index, token, parsed)
	token.Audience = ""
	candidates := parsed.Candidates(token)
	for s := range a.members(candidates) {
		var best policy.Result
		var audience string
		for _, token.Audience = range audiences {
			if request := token.For(s.Key).Request(); parsed.Allows(request) > best.Allowed {
				best, audience = parsed.Evaluate(request), token.Audience
			}
		}
		if best.Allowed != policy.No {
			grant := webGrant(role, policy.Grant{Subjects: policy.Subjects(s.Key), Allowed: best.Allowed, Doubt: best.Doubt}, doubt)
			grant.Bound, grant.InUse = s.AnnotatedRole() == role.ARN, s.RunsWith(assume.IRSA, role.ARN)
			a.holdings = append(a.holdings, holding{Grant: grant, use: webUse(role, s.Key, audience)})
		}
	}
	if slices.ContainsFunc(candidates, a.isOpen) {
		for _, found := range chain.GrantsFor(parsed, token, audiences) {
			if a.isOpen(found.Subjects) && a.concerns(found.Subjects) {
				var key facts.Key
				if !found.IsPattern() {
					key = facts.Key(found.Subjects)
				}
				a.holdings = append(a.holdings, holding{Grant: webGrant(role, found, doubt), isPattern: true, use: webUse(role, key, "")})
			}
		}
	}
}

// noteTokensUnjudged is for a role whose trust policy, or the cluster's issuer, was not seen.
func (a *accessBuilder) noteTokensUnjudged(role *facts.Role, err error) {
	what, why := "IRSA", a.Index.WhyIssuerUnknown()
	if err != nil {
		what, why = chain.RoleLabel(role), err.Error()
	}
	a.Undecided, a.LeaveUnchecked(what, why).NotJudged = true, a.isAudit
	if a.wants(role.ARN) {
		a.Summary.Unknown++
	}
}

func webUse(role *facts.Role, account facts.Key, audience string) assume.Use {
	return assume.Use{ServiceAccount: account, Mechanism: assume.IRSA, Audience: audience, Roles: []assume.Hop{{Hop: facts.Hop{RoleARN: role.ARN}}}}
}

// isOpen reports whether a set has room for a ServiceAccount that does not exist.
func (a *accessBuilder) isOpen(set policy.Subjects) bool {
	return set.IsPattern() || a.accounts[facts.Key(set)] == nil
}

func (a *accessBuilder) concerns(set policy.Subjects) bool {
	if a.narrowed {
		return len(a.members([]policy.Subjects{set})) > 0
	}
	return a.scope.Namespace == "" || policy.Like(set.Namespace, a.scope.Namespace)
}

// members looks the sets up, and never scans ServiceAccounts that they cannot hold.
func (a *accessBuilder) members(sets []policy.Subjects) map[*index.ServiceAccountUsers]bool {
	members := map[*index.ServiceAccountUsers]bool{}
	for _, set := range sets {
		if s := a.accounts[facts.Key(set)]; s != nil {
			members[s] = true
		}
		if !set.IsPattern() {
			continue
		}
		namespaces := []string{set.Namespace}
		if policy.IsGlob(set.Namespace) {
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

func webGrant(role *facts.Role, found policy.Grant, doubt string) finding.Grant {
	grant := finding.Grant{Namespace: found.Namespace, ServiceAccount: found.Name, RoleARN: role.ARN, Mechanism: assume.IRSA}
	if grant.Verdict, grant.Caveat = chain.JudgeGrant(found); doubt != "" {
		grant.Verdict, grant.Caveat = finding.Unknown, doubt
	}
	return grant
}
