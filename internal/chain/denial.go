package chain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// WhoChanges says, for each layer but the role's own policies, who can lift its refusal.
var WhoChanges = map[facts.PolicyLayer]string{
	facts.ResourcePolicy:        "ask the owner of the resource to change its policy",
	facts.PermissionsBoundary:   "allow it in the role's permissions boundary, which the account's administrators usually own",
	facts.SessionPolicy:         "allow it in the session policy, which is on the association or in the program",
	facts.ServiceControlPolicy:  "ask the organisation's administrators; no policy of the role can override it",
	facts.ResourceControlPolicy: "ask the administrators of the resource's organisation; no policy of the role can override it",
	facts.EndpointPolicy:        "allow it in the policy of the VPC endpoint",
}

// The help for a refusal by the role's own policies.
const (
	AllowInRole = "allow the action in one of the role's policies"
	DenyInRole  = "ask the role's owner; a Deny beats every Allow"
)

// ResourceMayAllow is the note on a refusal that a resource's policy could outweigh.
const ResourceMayAllow = "the resource's own policy, which was not read, could still allow it if the resource is in the role's account"

// Decide puts a call to a session. A call goes to the region that its resource is in.
func Decide(session *policy.Session, call policy.Call) policy.Decision {
	asking := *session
	if parsed, err := arn.Parse(call.Resource); err == nil && parsed.Region != "" && !policy.IsGlob(parsed.Region) {
		asking.Keys = map[string]string{"aws:requestedregion": parsed.Region}
	}
	return asking.Evaluate(call)
}

// lacksAllow is a refusal that one more statement in the role's policies could lift.
func lacksAllow(d policy.Decision) bool {
	return d.Allowed == policy.No && !d.Denied && d.Layer == facts.IdentityPolicy
}

// CallText words a call.
func CallText(call policy.Call) string {
	if call.Resource == "" {
		return call.Action
	}
	return call.Action + " on " + call.Resource
}

func mayNotCall(roleARN string, call policy.Call) string {
	return "role " + facts.RoleName(roleARN) + " may not call " + CallText(call)
}

// Denied is the finding for a call that a session's own policies refuse.
func Denied(session *policy.Session, call policy.Call, decision policy.Decision) finding.Finding {
	fault := finding.Finding{Check: finding.ActionDenied, RoleARN: session.ARN, Message: mayNotCall(session.ARN, call)}
	Explain(&fault, call, decision)
	if !lacksAllow(decision) {
		return fault
	}
	// The evaluator names one layer, and a new statement must pass the others too.
	if limit := Decide(session.Granted(), call); limit.Allowed == policy.No {
		fault.Notes = append(fault.Notes, DocumentLabel(limit.Document)+" does not allow it either")
		fault.Help += "; and " + WhoChanges[limit.Layer]
	} else {
		fault.Fixes = []finding.Fix{{Kind: finding.FixPermission, RoleARN: session.ARN, Call: call}}
	}
	if resourcePolicyMayAllow(session.ARN, call) {
		fault.Notes = append(fault.Notes, ResourceMayAllow)
	}
	return fault
}

// withResourcePolicies are the common services whose resources have policies that can name a role.
var withResourcePolicies = []string{
	"s3", "sqs", "sns", "kms", "secretsmanager", "ecr", "lambda", "dynamodb", "kinesis", "events", "es", "elasticfilesystem",
	"execute-api", "glue", "codeartifact", "backup", "sts",
}

func resourcePolicyMayAllow(roleARN string, call policy.Call) bool {
	service, _, _ := strings.Cut(strings.ToLower(call.Action), ":")
	own := facts.AccountOf(roleARN)
	return slices.Contains(withResourcePolicies, service) && cmp.Or(facts.AccountOf(call.Resource), own) == own
}

// Explain gives a finding the policy and the statement behind a refusal, or the Allow that comes nearest.
func Explain(fault *finding.Finding, call policy.Call, d policy.Decision) {
	fault.Help = cmp.Or(WhoChanges[d.Layer], AllowInRole)
	switch {
	case d.Denied:
		fault.Notes = append(fault.Notes, StatementLabel(d.Document, d.Statement)+" denies it")
		if d.Layer == facts.IdentityPolicy {
			fault.Help = DenyInRole
		}
	case d.Layer == facts.IdentityPolicy && call.Resource == "":
		fault.Notes = append(fault.Notes, "none of the role's own policies allows it on any resource")
	case d.Layer == facts.IdentityPolicy:
		fault.Notes = append(fault.Notes, "none of the role's own policies allows it")
	default:
		fault.Notes = append(fault.Notes, DocumentLabel(d.Document)+" does not allow it")
	}
	if d.Document == nil {
		return
	}
	fault.Origin = d.Document.Origin
	if d.Statement == nil {
		return
	}
	fault.Origin, fault.Element = LineIn(d.Document, d.Statement.Line), fmt.Sprintf("Statement[%d]", d.Statement.Index)
	if miss := d.Miss; miss != nil {
		fault.Origin, fault.Element = LineIn(d.Document, cmp.Or(miss.Line, d.Statement.Line)), fault.Element+"."+miss.Element
		label := "policy allows"
		switch miss.Element {
		case "Action", "Resource":
		case "NotAction", "NotResource":
			label = "policy leaves out"
		default:
			label = "policy expects"
		}
		fault.Expected, fault.Found = finding.Labelled(label, miss.Expected), finding.Labelled("call has", miss.Found)
		fault.Notes = append(fault.Notes, "the nearest Allow is "+StatementLabel(d.Document, d.Statement))
		if miss.Hint != "" {
			fault.Notes = append(fault.Notes, miss.Hint)
		}
	}
}

// LineIn places a line of a permission policy in its file.
func LineIn(document *policy.Document, line int) facts.Origin {
	return lineFrom(document.Origin, line)
}

// DocumentLabel names a permission policy in a message.
func DocumentLabel(d *policy.Document) string {
	switch {
	case d.Layer != facts.IdentityPolicy:
		return strings.TrimSpace("the " + string(d.Layer) + " " + d.Name)
	case d.ARN == "":
		return "the inline policy " + d.Name
	}
	return "the policy " + d.Name
}

// StatementLabel names a statement by its Sid or, failing that, by its place.
func StatementLabel(d *policy.Document, s *policy.Statement) string {
	if s.Sid != "" {
		return "the statement " + s.Sid + " of " + DocumentLabel(d)
	}
	return fmt.Sprintf("Statement[%d] of %s", s.Index, DocumentLabel(d))
}
