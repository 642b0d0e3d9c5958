package policy

import (
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

func TestNearestAllow(t *testing.T) {
	others := []string{rule("Allow", "sns:Publish", "*"), rule("Allow", "s3:GetObject,s3:ListBucket", "S3:unrelated,S3:unrelated/*")}
	for _, c := range []struct{ statement, action, resource, element, hint string }{
		{rule("Allow", "s3:Get*", "S3:b"), "s3:GetObject", "S3:b/x", "Resource", "objects need /*"},
		{rule("Allow", "s3:Get*", "S3:b/in/"), "s3:GetObject", "S3:b/in/x", "Resource", "folder"},
		{rule("Allow", "s3:*", "S3:b/*"), "s3:ListBucket", "S3:b", "Resource", "without /*"},
		{rule("Allow", "s3:*", "S3:B/*"), "s3:GetObject", "S3:b/x", "Resource", "letter case"},
		{rule("Allow", "s3:*", "arn:aws:s3:HERE:b/*"), "s3:GetObject", "S3:b/x", "Resource", "has no region"},
		{rule("Allow", "s3:*", "S3:b/*"), "s3:ListAllMyBuckets", "*", "Resource", "names no resource"},
		{rule("Allow", "s3:*", "S3:b/${aws:username}/*"), "s3:GetObject", "S3:b/me/x", "Resource", "has no aws:username"},
		{rule("Allow", "s3:*", "S3:b/${aws:PrincipalTag/team}/*"), "s3:GetObject", "S3:b/green/x", "Resource", `is "blue"`},
		{rule("Allow", "secretsmanager:*", "arn:aws:secretsmanager:HERE:secret:db"), "secretsmanager:GetSecretValue", "arn:aws:secretsmanager:HERE:secret:db-Ab12Cd", "Resource", "-??????"},
		{rule("Allow", "logs:*", "arn:aws:logs:HERE:log-group:g"), "logs:PutLogEvents", "arn:aws:logs:HERE:log-group:g:log-stream:s", "Resource", "need :*"},
		{rule("Allow", "sqs:*", "arn:aws:sqs:us-east-1:*:q"), "sqs:SendMessage", "arn:aws:sqs:HERE:q", "Resource", "another region"},
		{rule("Allow", "sqs:*", "arn:aws-cn:sqs:*:444455556666:q"), "sqs:SendMessage", "arn:aws:sqs:HERE:q", "Resource", "another partition and account"},
		{rule("Allow", "sqs:*", "arn:aws:sqs:HERE:other"), "sqs:SendMessage", "arn:aws:sqs:HERE:q", "Resource", ""},
		{rule("Allow", "s3:GetObjects", "S3:b/*"), "s3:GetObject", "S3:b/x", "Action", "mistyped"},
		{rule("Allow", "secretmanager:GetSecretValue", "*"), "secretsmanager:GetSecretValue", "", "Action", "mistyped"},
		{rule("Allow", "s3:GetObject", "S3:b/*"), "s3:PutObject", "S3:b/x", "Action", ""},
		{rule("Allow", "!iam:*", "*"), "iam:GetRole", "IAM:role/x", "NotAction", "every action but"},
		{rule("Allow", "sqs:*", "!arn:aws:sqs:*"), "sqs:SendMessage", "arn:aws:sqs:HERE:q", "NotResource", "every resource but"},
		{rule("Allow", "s3:*", "*", `'StringEquals':{'aws:PrincipalTag/team':'b*'}`), "s3:GetObject", "S3:b/x", "StringEquals aws:PrincipalTag/team", "StringLike"},
		{rule("Allow", "s3:*", "*", `'StringEquals':{'aws:PrincipalTag/x':'y'}`), "s3:GetObject", "S3:b/x", "StringEquals aws:PrincipalTag/x", "has no"},
	} {
		statements := append([]string{c.statement}, others...)
		for layer, p := range map[facts.PolicyLayer]policies{
			facts.IdentityPolicy:      {identity: statements},
			facts.PermissionsBoundary: {identity: []string{allowAll}, boundary: statements},
			facts.SessionPolicy:       {identity: []string{allowAll}, session: statements},
		} {
			got := p.irsa(t).Evaluate(Call{c.action, shortARN.Replace(c.resource)})
			if got.Miss == nil || got.Layer != layer || got.Document.Layer != layer || got.Statement.Index != 0 || got.Miss.Element != c.element ||
				!strings.Contains(got.Miss.Hint, c.hint) || (c.hint == "") != (got.Miss.Hint == "") {
				t.Errorf("%s in the %s: got %+v, %+v", c.statement, layer, got, got.Miss)
			}
		}
	}
	for _, call := range []Call{{"sqs:SendMessage", "arn:aws:sqs:r:1:q"}, {"s3:PutObject", "arn:aws:s3:::b/x"}} {
		if got := only(others...).irsa(t).Evaluate(call); got.Statement != nil || got.Miss != nil {
			t.Errorf("nothing is near %v, got %+v", call, got.Miss)
		}
	}
}

func TestVariableWithoutVersion(t *testing.T) {
	text := short.Replace(`{'Statement':` + rule("Allow", "s3:*", "S3:b/${aws:PrincipalTag/team}/*") + `}`)
	session := only().irsa(t)
	session.Identity = []*Document{documentOf(t, facts.IdentityPolicy, "old", text)}
	if got := session.Evaluate(Call{"s3:GetObject", "arn:aws:s3:::b/blue/x"}); got.Miss == nil || !strings.Contains(got.Miss.Hint, "2012-10-17") {
		t.Errorf("got %+v", got.Miss)
	}
}

func TestMissIsMasked(t *testing.T) {
	session := only(rule("Allow", AssumeRole, "*", `'StringEquals':{'sts:ExternalId':'hush'}`)).irsa(t)
	session.Keys = map[string]string{"sts:externalid": "quiet"}
	if got := session.Evaluate(Call{AssumeRole, roleARN}).Miss; got.Expected != secret.Mask || got.Found != secret.Mask {
		t.Errorf("got %+v", got)
	}
}
