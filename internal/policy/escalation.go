package policy

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
)

const (
	passRole    = "iam:PassRole"
	changeTrust = "iam:UpdateAssumeRolePolicy"
)

// rewritingActions give a role any permission.
var rewritingActions = []string{"iam:AttachRolePolicy", "iam:PutRolePolicy"}

// iamWays escalate when they are allowed on every resource of their kind.
var iamWays = []struct{ action, kind string }{
	{"iam:AttachRolePolicy", "role"}, {"iam:PutRolePolicy", "role"}, {changeTrust, "role"},
	{"iam:CreatePolicyVersion", "policy"}, {"iam:SetDefaultPolicyVersion", "policy"},
	{"iam:CreateAccessKey", "user"}, {"iam:CreateLoginProfile", "user"}, {"iam:UpdateLoginProfile", "user"},
	{"iam:AttachUserPolicy", "user"}, {"iam:PutUserPolicy", "user"},
	{"iam:AddUserToGroup", "group"}, {"iam:AttachGroupPolicy", "group"}, {"iam:PutGroupPolicy", "group"},
}

// launchers run the caller's code as a role that is passed to the service.
var launchers = []struct {
	service string
	actions []string
}{
	{"ec2", []string{"ec2:RunInstances"}},
	{"lambda", []string{"lambda:CreateFunction", "lambda:InvokeFunction"}},
	{"lambda", []string{"lambda:CreateFunction", "lambda:CreateEventSourceMapping"}},
	{"lambda", []string{"lambda:CreateFunction", "lambda:AddPermission"}},
	{"cloudformation", []string{"cloudformation:CreateStack"}},
	{"glue", []string{"glue:CreateDevEndpoint"}},
	{"codebuild", []string{"codebuild:CreateProject", "codebuild:StartBuild"}},
	{"ecs-tasks", []string{"ecs:RegisterTaskDefinition", "ecs:RunTask"}},
	{"sagemaker", []string{"sagemaker:CreateNotebookInstance"}},
	{"datapipeline", []string{"datapipeline:CreatePipeline"}},
	{"pods.eks", []string{"eks:CreatePodIdentityAssociation"}},
}

// takeovers run the caller's code in something that has a role already.
var takeovers = []struct {
	what, resource string
	actions        []string
}{
	{"a Lambda function", "function:", []string{"lambda:UpdateFunctionCode"}},
	{"a Glue development endpoint", "devEndpoint/", []string{"glue:UpdateDevEndpoint"}},
	{"an EC2 instance", "instance/", []string{"ec2:ModifyInstanceAttribute", "ec2:StopInstances", "ec2:StartInstances"}},
}

// mayEscalate is a quick look that rules out most roles: every way needs an action of IAM, or a takeover's.
func (s *Session) mayEscalate() bool {
	isOfIAM := func(action Value) bool {
		service := serviceOf(action.Text)
		return strings.EqualFold(service, "iam") || indexWildcard(service) >= 0
	}
	opensWay := func(statement Statement) bool {
		opens := statement.NotAction || statement.actions.unresolved || slices.ContainsFunc(statement.Actions, isOfIAM)
		for _, takeover := range takeovers {
			opens = opens || statement.coversAction(takeover.actions[0]) != No
		}
		return opens && !statement.Deny
	}
	return s.Gap != "" || slices.ContainsFunc(s.Identity, func(d *Document) bool {
		return d.Policy == nil || slices.ContainsFunc(d.Policy.Statements, opensWay)
	})
}

// powerByNewRole is that of giving any permission to a role that it can also make trust it, whatever its name must be.
func (s *Session) powerByNewRole() Power {
	var power Power
	for _, rewrite := range rewritingActions {
		for _, roles := range s.rolesFor(rewrite) {
			for _, enter := range []string{"iam:CreateRole", changeTrust} {
				power = stronger(power, s.escalation(Call{rewrite, typical(roles)}, Call{enter, typical(roles)}))
			}
		}
	}
	return power
}

// powerByPassing is that of running its code as any role, or as one to which it can give any permission.
func (s *Session) powerByPassing() Power {
	var power Power
	var rewrites []Call
	for _, rewrite := range rewritingActions {
		for _, roles := range s.rolesFor(rewrite) {
			rewrites = append(rewrites, Call{rewrite, typical(roles)})
		}
	}
	for passing, launch := range s.launches() {
		power = stronger(power, passing.escalation(append([]Call{{passRole, s.iamARN("role/" + anyName)}}, launch...)...))
		for _, rewrite := range rewrites {
			power = stronger(power, passing.escalation(append([]Call{rewrite, {passRole, rewrite.Resource}}, launch...)...))
		}
	}
	return power
}

// launches yields the calls of each launcher that may be allowed, with the session as it passes a role to that service.
func (s *Session) launches() iter.Seq2[*Session, []Call] {
	return func(yield func(*Session, []Call) bool) {
		if s.decideOn(Call{Action: passRole}).Allowed == No {
			return
		}
		for _, launcher := range launchers {
			var calls []Call
			for _, action := range launcher.actions {
				if call, found := s.someCall(action); found {
					calls = append(calls, call)
				}
			}
			if len(calls) < len(launcher.actions) {
				continue
			}
			passing := *s
			passing.chosen = maps.Clone(s.chosen)
			passing.chosen["iam:passedtoservice"] = known(launcher.service + ".amazonaws.com")
			if !yield(&passing, calls) {
				return
			}
		}
	}
}

// someCall returns the call with an action, in the session's account, that is surest to be allowed.
func (s *Session) someCall(action string) (Call, bool) {
	best, allowed := Call{}, No
	sets, _, _ := s.allowedSets(action, s.ownResources(action).String())
	for _, set := range sets {
		call := Call{action, typical(set.glob)}
		if answer := s.decideOn(call).Allowed; answer > allowed {
			best, allowed = call, answer
		}
	}
	return best, allowed != No
}

func (s *Session) powerByTakeover() Power {
	for _, takeover := range takeovers {
		target := s.ownResources(takeover.actions[0])
		target[nameField] = takeover.resource + "*"
		var calls []Call
		for _, action := range takeover.actions {
			calls = append(calls, Call{action, typical(target.String())})
		}
		if found := s.escalation(calls...); found.Privilege != "" {
			found.Doubt = "it gains only if " + takeover.what + " of the account has a privileged role"
			return found
		}
	}
	return Power{}
}

// rolesFor returns globs for the roles of the session's account on which an action may be allowed.
func (s *Session) rolesFor(action string) []string {
	if s.decideOn(Call{Action: action}).Allowed == No {
		return nil
	}
	var globs []string
	sets, _, _ := s.allowedSets(action, s.iamARN("role/*"))
	for _, set := range sets {
		if s.decideOn(Call{action, typical(set.glob)}).Allowed != No {
			globs = append(globs, set.glob)
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

func (s *Session) routes() []Route {
	var routes []Route
	for _, action := range append([]string{changeTrust}, rewritingActions...) {
		routes = append(routes, s.route(action, nil)...)
	}
	for passing, launch := range s.launches() {
		routes = append(routes, passing.route(passRole, launch)...)
	}
	return routes
}

// route returns one Route, or none if no policy that was seen allows the action on a role.
func (s *Session) route(action string, then []Call) []Route {
	route := Route{Actions: []string{action}, Rewrites: slices.Contains(rewritingActions, action)}
	for _, roles := range s.rolesFor(action) {
		// What it gains by changing its own role has been judged already.
		if power := s.escalation(Call{action, typical(roles)}); power.Privilege != "" && roles != s.ARN {
			route.Roles = append(route.Roles, roles)
			route.Document, route.Statement = cmp.Or(route.Document, power.Document), cmp.Or(route.Statement, power.Statement)
		}
	}
	for _, call := range then {
		if !s.isMeantToAllow(call) {
			return nil
		}
		route.Actions = append(route.Actions, call.Action)
	}
	if len(route.Roles) == 0 {
		return nil
	}
	return []Route{route}
}
