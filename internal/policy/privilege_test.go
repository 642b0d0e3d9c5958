package policy

import (
	"path"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func (p Power) summary() string {
	words := append([]string{string(p.Privilege)}, p.Actions...)
	if p.Doubt != "" {
		words = append(words, "in doubt")
	}
	for _, route := range p.Routes {
		words = append(words, route.Actions[0], "on", path.Base(route.Roles[0]))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func TestPower(t *testing.T) {
	const inRegion = `'StringEquals':{'aws:RequestedRegion':'eu-west-1'}`
	launch, storage := rule("Allow", "ec2:RunInstances", "*"), rule("Allow", "s3:*", "*")
	onItself := rule("Allow", "iam:PutRolePolicy", roleARN)
	unbound := rule("Allow", "iam:DeleteRolePermissionsBoundary", roleARN)
	for name, c := range map[string]struct {
		policies
		want string
	}{
		"everything":              {only(allowAll), "admin"},
		"a small Deny":            {only(allowAll, rule("Deny", "s3:DeleteBucket,iam:CreateUser", "*")), "admin"},
		"a Deny in other regions": {only(allowAll, rule("Deny", "!iam:*", "*", strings.Replace(inRegion, "String", "StringNot", 1))), "admin"},
		"one region":              {only(rule("Allow", "*", "*", inRegion)), "admin in doubt"},
		"tagged resources":        {only(rule("Allow", "*", "*", `'StringEquals':{'aws:ResourceTag/team':'blue'}`)), "in doubt"},
		"everything on a bucket":  {only(rule("Allow", "*", "S3:b/*")), ""},
		"a power user":            {only(rule("Allow", "!iam:*,organizations:*", "*")), "escalates lambda:UpdateFunctionCode in doubt"},
		"one function":            {only(rule("Allow", "lambda:*", "arn:aws:lambda:HERE:function:f")), ""},
		"IAM":                     {only(rule("Allow", "iam:*", "*")), "escalates iam:AttachRolePolicy"},
		"reading IAM":             {only(rule("Allow", "iam:Get*,iam:List*,iam:CreateServiceLinkedRole", "*")), ""},
		"another account's IAM":   {only(rule("Allow", "iam:*", "arn:aws:iam::444455556666:*")), ""},
		"a user's own keys":       {only(rule("Allow", "iam:CreateAccessKey", "IAM:user/${aws:username}")), ""},
		"any user's keys":         {only(rule("Allow", "iam:CreateAccessKey", "IAM:user/*")), "escalates iam:CreateAccessKey"},
		"its own role":            {only(onItself), "escalates iam:PutRolePolicy"},
		"its own policy":          {only(rule("Allow", "iam:CreatePolicyVersion", "IAM:policy/own")), "escalates iam:CreatePolicyVersion"},
		"another role":            {only(rule("Allow", "iam:PutRolePolicy", "IAM:role/other")), "iam:PutRolePolicy on other"},
		"roles that it makes":     {only(rule("Allow", "iam:CreateRole,iam:PutRolePolicy", "IAM:role/ci-*")), "escalates iam:PutRolePolicy iam:CreateRole"},
		"only with a boundary":    {only(rule("Allow", "iam:CreateRole,iam:PutRolePolicy", "*", `'StringEquals':{'iam:PermissionsBoundary':'x'}`)), ""},
		"only one policy":         {only(rule("Allow", "iam:AttachRolePolicy", "*", `'ArnEquals':{'iam:PolicyARN':'arn:aws:iam::aws:policy/Other'}`)), ""},
		"passing any role":        {only(launch, rule("Allow", passRole, "*")), "escalates iam:PassRole ec2:RunInstances"},
		"passing alone":           {only(rule("Allow", passRole, "*")), ""},
		"passing elsewhere":       {only(launch, rule("Allow", passRole, "*", `'StringEquals':{'iam:PassedToService':'rds.amazonaws.com'}`)), ""},
		"passing the node's role": {only(launch, rule("Allow", passRole, "IAM:role/node")), "iam:PassRole on node"},
		"passing a planned role":  {only(launch, rule("Allow", passRole, facts.AfterApply)), "in doubt"},
		"within a boundary":       {policies{identity: []string{allowAll}, boundary: []string{storage}}, ""},
		"within a session policy": {policies{identity: []string{allowAll}, session: []string{storage}}, ""},
		"itself, but bounded":     {policies{identity: []string{onItself}, boundary: []string{storage, onItself}}, ""},
		"lifting its boundary":    {policies{identity: []string{allowAll}, boundary: []string{unbound}}, "escalates iam:DeleteRolePermissionsBoundary"},
		"lifting it for nothing":  {policies{identity: []string{unbound}, boundary: []string{unbound}}, ""},
		"unseen policies":         {policies{identity: []string{storage}, gap: "unseen"}, "in doubt"},
		"admin beside unseen":     {policies{identity: []string{allowAll}, gap: "unseen"}, "admin in doubt"},
		"unseen, but bounded":     {policies{boundary: []string{storage}, gap: "unseen"}, ""},
	} {
		if got := c.irsa(t).Power(); got.summary() != c.want {
			t.Errorf("%s: got %q (%s), want %q", name, got.summary(), got.Doubt, c.want)
		}
	}
}

func BenchmarkPower(b *testing.B) {
	session := only(rule("Allow", "s3:GetObject,s3:PutObject", "S3:b/*"), rule("Allow", "sqs:*,ec2:Describe*", "*")).irsa(b)
	for b.Loop() {
		session.Power()
	}
}
