package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
)

// Privilege says that a session can do anything in its account, or can come to.
type Privilege string

// The privileges.
const (
	Admin     Privilege = "admin"
	Escalates Privilege = "escalates"
)

// Power is a session's privilege, and what gives it.
type Power struct {
	// Privilege is empty if the session has none.
	Privilege Privilege
	// Actions are those by which it escalates, and Statement of Document allows the first.
	Actions   []string
	Document  *Document
	Statement *Statement
	// Doubt says why the session may lack the Privilege or, if that is empty, may have one.
	Doubt string
	// Routes are set if Privilege is empty. Each escalates only if one of its targets matters, which the caller must judge.
	Routes []Route
}

// Route is a way to escalate that is confined to particular roles.
type Route struct {
	Actions []string
	// Roles are globs, for Like, for the ARNs of the roles.
	Roles []string
	// Rewrites is whether the session can change the roles' permissions, which matters if it can
	// also assume one. Otherwise it can come to act as them, which matters if one is privileged.
	Rewrites  bool
	Document  *Document
	Statement *Statement
}

// Power returns the session's privilege. One with no Doubt is certain, as far as its own policies go.
func (s *Session) Power() Power {
	if !s.mayEscalate() {
		return Power{}
	}
	seeker := *s
	// Whoever seeks privilege attaches the widest policy, and sets no boundary.
	seeker.chosen = map[string]contextValue{
		"iam:policyarn":           known("arn:" + splitARN(s.ARN)[partitionField] + ":iam::aws:policy/AdministratorAccess"),
		"iam:permissionsboundary": absent,
	}
	power := seeker.presentPower()
	if !power.isCertain() {
		power = stronger(power, seeker.powerOverItself())
	}
	if power.Privilege == "" {
		power.Routes = seeker.routes()
	}
	return power
}

func (p *Power) isCertain() bool { return p.Privilege != "" && p.Doubt == "" }

// stronger prefers admin, then what is certain, then a privilege in doubt, then a doubt alone.
func stronger(a, b Power) Power {
	rank := func(p Power) int {
		return slices.Index([]bool{p.Privilege == Admin, p.isCertain(), p.Privilege != "", p.Doubt != "", true}, true)
	}
	if rank(b) < rank(a) {
		return b
	}
	return a
}

// presentPower is what the session can do without first changing its own role.
func (s *Session) presentPower() Power {
	if admin := s.adminPower(); admin.Privilege != "" {
		return admin
	}
	var power Power
	for _, way := range iamWays {
		if power = stronger(power, s.escalation(Call{way.action, s.iamARN(way.kind + "/" + anyName)})); power.isCertain() {
			return power
		}
	}
	for _, next := range []func() Power{s.powerByNewRole, s.powerByPassing, s.powerByTakeover} {
		if power = stronger(power, next()); power.isCertain() {
			break
		}
	}
	return power
}

// adminPower asks for an action that no policy lists, and for control of IAM. A Deny of a few others takes nothing away.
func (s *Session) adminPower() Power {
	everything := s.escalation(Call{"any-service:AnyAction", "*"})
	if everything.Privilege == "" {
		return Power{}
	}
	var control Power
	for _, action := range rewritingActions {
		control = stronger(control, s.escalation(Call{action, s.iamARN("role/" + anyName)}))
	}
	if control.Privilege == "" {
		return Power{}
	}
	// With control of IAM it can lift whatever limits the rest.
	return Power{Privilege: Admin, Document: everything.Document, Statement: everything.Statement, Doubt: control.Doubt}
}

func (s *Session) iamARN(resource string) string {
	fields := splitARN(s.ARN)
	fields[nameField] = resource
	return fields.String()
}

// escalation is the power of being allowed all of some calls.
func (s *Session) escalation(calls ...Call) Power {
	power := Power{Privilege: Escalates}
	for i, call := range calls {
		decision := s.decideOn(call)
		switch {
		case decision.Allowed == No:
			return Power{}
		case decision.Allowed == Maybe && !s.isMeantToAllow(call):
			power.Privilege = ""
		case i == 0:
			power.Document, power.Statement = decision.Document, decision.Statement
		}
		power.Actions, power.Doubt = append(power.Actions, call.Action), cmp.Or(power.Doubt, decision.Doubt)
	}
	if power.Privilege == "" {
		return Power{Doubt: power.Doubt}
	}
	return power
}

// isMeantToAllow reports whether an identity policy allows a call, leaving aside
// conditions that do not confine what it acts on, such as where it comes from.
func (s *Session) isMeantToAllow(call Call) bool {
	request := s.request(call)
	for d, statement := range s.layers()[0].statements(call.Action) {
		relaxed := *statement
		relaxed.Conditions = slices.DeleteFunc(slices.Clone(statement.Conditions), func(c Condition) bool {
			isCircumstance := serviceOf(c.lowerKey) == "aws" && !strings.HasPrefix(c.lowerKey, "aws:resourcetag/") && !strings.HasPrefix(c.lowerKey, "aws:calledvia")
			return isCircumstance && d.Policy.holds(&c, &request) == Maybe
		})
		if applies, _ := d.Policy.applies(&relaxed, &request, call.Action); !statement.Deny && applies == Yes {
			return true
		}
	}
	return false
}

// powerOverItself is what the session gains by changing its own role, within the limits that stay.
func (s *Session) powerOverItself() Power {
	self := *s
	if s.Boundary != nil {
		self.chosen = maps.Clone(s.chosen)
		self.chosen["iam:permissionsboundary"] = known(s.Boundary.ARN)
	}
	var rewriting, unbounding Power
	for _, action := range rewritingActions {
		rewriting = stronger(rewriting, self.escalation(Call{action, s.ARN}))
	}
	for _, d := range s.Identity {
		rewriting = stronger(rewriting, s.powerOverPolicy(d))
	}
	changed, role := *s, *s.Role
	changed.Role = &role
	if rewriting.Privilege != "" {
		role.Identity = append(slices.Clone(s.Identity), allowingAll())
		if power := rewriting.leadingTo(changed.presentPower()); power.Privilege != "" || s.Boundary == nil {
			return power
		}
	}
	if s.Boundary == nil {
		return rewriting
	}
	unbounding = stronger(self.escalation(Call{"iam:DeleteRolePermissionsBoundary", s.ARN}), s.powerOverPolicy(s.Boundary))
	if unbounding.Privilege == "" {
		if rewriting.Privilege == "" {
			return rewriting
		}
		return Power{}
	}
	role.Boundary = nil
	return unbounding.leadingTo(changed.presentPower())
}

// leadingTo returns p if what it leads to is a privilege.
func (p *Power) leadingTo(after Power) Power {
	if after.Privilege == "" {
		return Power{Doubt: after.Doubt}
	}
	power := *p
	power.Doubt = cmp.Or(p.Doubt, after.Doubt)
	return power
}

func (s *Session) powerOverPolicy(d *Document) Power {
	// Nobody can change AWS's own policies.
	if facts.AccountOf(d.ARN) == "" {
		return Power{}
	}
	return s.escalation(Call{"iam:CreatePolicyVersion", d.ARN})
}

// AdministratorAccess is what AWS's policy of that name says.
const AdministratorAccess = `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}`

var allowingAll = sync.OnceValue(func() *Document {
	// The text is a constant, and valid.
	parsed, _ := ParsePermissions(AdministratorAccess)
	return &Document{Layer: facts.IdentityPolicy, Name: "AdministratorAccess", Policy: parsed}
})
