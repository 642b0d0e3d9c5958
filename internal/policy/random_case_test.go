package policy

import (
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// randomCase is a session's policies and tags, and a call.
type randomCase struct {
	identity          []string
	boundary, session string
	tags, keys        map[string]string
	call              Call
}

var realCalls = []Call{
	{"s3:GetObject", "arn:aws:s3:::reports/blue/2026/q1.csv"},
	{"s3:PutObject", "arn:aws:s3:::reports/green/in.json"},
	{"s3:DeleteObject", "arn:aws:s3:::Backups/blue"},
	{"s3:ListBucket", "arn:aws:s3:::reports"},
	{"s3:ListAllMyBuckets", "*"},
	{"ec2:DescribeInstances", "*"},
	{"ec2:TerminateInstances", "arn:aws:ec2:eu-west-1:111122223333:instance/i-0abc"},
	{"sqs:SendMessage", "arn:aws:sqs:eu-west-1:111122223333:blue-jobs"},
	{"sqs:ReceiveMessage", "arn:aws:sqs:us-east-1:111122223333:green-jobs"},
	{"sns:Publish", "arn:aws:sns:eu-west-1:111122223333:alerts"},
	{"dynamodb:GetItem", "arn:aws:dynamodb:eu-west-1:111122223333:table/blue"},
	{"dynamodb:Query", "arn:aws:dynamodb:eu-west-1:111122223333:table/blue/index/by-date"},
	{"secretsmanager:GetSecretValue", "arn:aws:secretsmanager:eu-west-1:111122223333:secret:blue/db-Ab12Cd"},
	{"ssm:GetParameter", "arn:aws:ssm:eu-west-1:111122223333:parameter/green/url"},
	{"logs:PutLogEvents", "arn:aws:logs:eu-west-1:111122223333:log-group:blue:log-stream:api"},
	{"lambda:InvokeFunction", "arn:aws:lambda:eu-west-1:111122223333:function:blue"},
	{"ecr:BatchGetImage", "arn:aws:ecr:eu-west-1:111122223333:repository/green/api"},
	{"iam:PassRole", "arn:aws:iam::111122223333:role/team/blue"},
	{"sts:GetCallerIdentity", "*"},
}

// conditionKinds pair operators with the keys and values that suit them.
var conditionKinds = []struct{ operators, keys, values string }{
	{
		"StringEquals StringNotEquals StringEqualsIgnoreCase StringNotEqualsIgnoreCase StringLike StringNotLike",
		"aws:PrincipalTag/team aws:principaltag/TEAM aws:PrincipalTag/owner aws:username",
		"blue green Blue b* gr?en * ${aws:PrincipalTag/owner} ${aws:PrincipalTag/none} ${aws:PrincipalTag/none,_'blue'}",
	},
	{"StringEquals StringNotEquals StringLike", "aws:RequestedRegion", "eu-west-1 us-east-1 eu-*"},
	{"StringEquals StringNotEquals", "aws:PrincipalAccount aws:PrincipalType", "111122223333 444455556666 AssumedRole"},
	{"ArnLike ArnEquals ArnNotLike ArnNotEquals StringLike", "aws:PrincipalArn", roleARN + " arn:aws:iam::*:role/a?i arn:aws:iam::*:role/other arn:aws:iam::444455556666:role/*"},
	{"Bool", "aws:SecureTransport aws:PrincipalIsAWSService", "true false"},
	{"Null", "aws:PrincipalTag/team aws:PrincipalTag/owner aws:username aws:SourceIp", "true false"},
	{"IpAddress NotIpAddress", "aws:SourceIp", "203.0.113.0/24 198.51.100.0/24 203.0.113.7/32 2001:db8::/32"},
	{"NumericEquals NumericNotEquals NumericLessThan NumericLessThanEquals NumericGreaterThan NumericGreaterThanEquals", "aws:MultiFactorAuthAge", "299 300 301"},
	{"DateEquals DateNotEquals DateLessThan DateLessThanEquals DateGreaterThan DateGreaterThanEquals", "aws:CurrentTime", "2026-01-01T00:00:00Z 2027-01-02T00:00:00Z 2030-06-01T12:00:00Z"},
}

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) word(words string) string {
	return strings.ReplaceAll(g.pick(strings.Fields(words)...), "_", " ")
}

func (g generator) some(next func() string) []string {
	texts := make([]string, 1+g.IntN(3))
	for i := range texts {
		texts[i] = next()
	}
	return texts
}

// near is mostly the call itself, so that statements often apply.
func (g generator) near(call Call) Call {
	if g.oneIn(3) {
		return realCalls[g.IntN(len(realCalls))]
	}
	return call
}

func (g generator) action(action string) string {
	service := serviceOf(action)
	return g.pick(action, action, strings.ToLower(action), "*", service+":*", action[:len(service)+4]+"*", action[:len(action)-1]+"?", action+"s")
}

func (g generator) resource(arn string) string {
	if arn == "*" || g.oneIn(6) {
		return "*"
	}
	fields := splitARN(arn)
	name := fields[nameField]
	cut := 1 + g.IntN(len(name)-1)
	variable := g.pick("${aws:PrincipalTag/team}", "${aws:PrincipalTag/owner}", "${aws:PrincipalTag/owner, 'blue'}")
	fields[nameField] = g.pick(name, name, "*", name[:cut]+"*", "*"+name[cut:], name[:cut]+"?"+name[cut+1:], name[:cut], name+"/*", strings.ToUpper(name),
		strings.Replace(name, "blue", variable, 1), strings.Replace(name, "green", variable, 1))
	if g.oneIn(3) {
		fields[regionField] = g.pick("*", "*", "eu-*", "us-east-1", "")
	}
	if g.oneIn(4) {
		fields[accountField] = g.pick("*", "*", "444455556666")
	}
	if g.oneIn(12) {
		fields[partitionField] = g.pick("*", "aws-cn")
	}
	if g.oneIn(20) {
		return strings.Join(fields[:regionField+g.IntN(2)], ":") + ":*"
	}
	return fields.String()
}

type randomStatement struct {
	Effect      string
	Action      []string                       `json:",omitempty"`
	NotAction   []string                       `json:",omitempty"`
	Resource    []string                       `json:",omitempty"`
	NotResource []string                       `json:",omitempty"`
	Condition   map[string]map[string][]string `json:",omitempty"`
}

func (g generator) statement(call Call) randomStatement {
	s := randomStatement{Effect: g.pick("Allow", "Allow", "Allow", "Allow", "Allow", "Deny"), Condition: map[string]map[string][]string{}}
	s.Action = g.some(func() string { return g.action(g.near(call).Action) })
	s.Resource = g.some(func() string { return g.resource(g.near(call).Resource) })
	if g.oneIn(6) {
		s.Action, s.NotAction = nil, s.Action
	}
	if g.oneIn(6) {
		s.Resource, s.NotResource = nil, s.Resource
	}
	for range max(0, g.IntN(4)-1) {
		kind := conditionKinds[max(0, g.IntN(len(conditionKinds)+3)-3)]
		operator := g.word(kind.operators)
		if strings.HasPrefix(operator, "String") && g.oneIn(5) {
			operator = g.pick("ForAllValues:", "ForAnyValue:") + operator
		}
		if operator != "Null" && g.oneIn(5) {
			operator += "IfExists"
		}
		s.Condition[operator] = map[string][]string{g.word(kind.keys): g.some(func() string { return g.word(kind.values) })}
	}
	return s
}

func (g generator) policy(call Call) string {
	policy := struct {
		Version   string
		Statement []randomStatement
	}{Version: "2012-10-17"}
	if g.oneIn(15) {
		policy.Version = "2008-10-17"
	}
	for range 1 + g.IntN(3) {
		policy.Statement = append(policy.Statement, g.statement(call))
	}
	text, _ := json.Marshal(policy, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(text)
}

func randomCases(count int) []randomCase {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	cases := make([]randomCase, count)
	for i := range cases {
		c := &cases[i]
		c.call = realCalls[g.IntN(len(realCalls))]
		c.identity = g.some(func() string { return g.policy(c.call) })
		if g.oneIn(3) {
			c.boundary = g.policy(c.call)
		}
		if g.oneIn(4) {
			c.session = g.policy(c.call)
		}
		c.tags = map[string]string{}
		for _, tag := range []string{"team", "owner"} {
			if !g.oneIn(3) {
				c.tags[tag] = g.pick("blue", "green", "Blue")
			}
		}
		c.keys = map[string]string{"aws:requestedregion": g.pick("eu-west-1", "us-east-1"), "aws:sourceip": g.pick("203.0.113.7", "192.0.2.1"), "aws:multifactorauthage": "300"}
	}
	return cases
}
