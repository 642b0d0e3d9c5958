package policy

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

const roleARN = "arn:aws:iam::111122223333:role/api"

func documentOf(t testing.TB, layer facts.PolicyLayer, name, text string) *Document {
	p, err := ParsePermissions(text)
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return &Document{Layer: layer, Name: name, Policy: p}
}

var shortARN = strings.NewReplacer("IAM:", "arn:aws:iam::111122223333:", "S3:", "arn:aws:s3:::", "HERE", "eu-west-1:111122223333")

// rule spells a statement: its effect, actions and resources, each list split at commas and negated by a leading "!".
func rule(effect, actions, resources string, conditions ...string) string {
	element := func(name, list string) string {
		if rest, negated := strings.CutPrefix(list, "!"); negated {
			name, list = "Not"+name, rest
		}
		return `'` + name + `':['` + strings.ReplaceAll(shortARN.Replace(list), ",", `','`) + `']`
	}
	return `{'Effect':'` + effect + `',` + element("Action", actions) + `,` + element("Resource", resources) + `,'Condition':{` + strings.Join(conditions, ",") + `}}`
}

// policies are a session's statements by layer, and gap is its role's.
type policies struct {
	identity, boundary, session []string
	gap                         string
}

func only(statements ...string) policies { return policies{identity: statements} }

func (p policies) irsa(t testing.TB) *Session {
	pod := token.For(api)
	role := &Role{ARN: roleARN, ID: "AROAX", Gap: p.gap, Tags: map[string]string{"Team": "blue", "empty": ""}, TagsSeen: true}
	session := &Session{Role: role, Token: &pod, Now: token.Now}
	role.Identity = []*Document{documentOf(t, facts.IdentityPolicy, "own", document(p.identity...))}
	role.Identity[0].ARN = shortARN.Replace("IAM:policy/own")
	if p.boundary != nil {
		role.Boundary = documentOf(t, facts.PermissionsBoundary, "limit", document(p.boundary...))
		role.Boundary.ARN = shortARN.Replace("IAM:policy/limit")
	}
	if p.session != nil {
		session.Policy = documentOf(t, facts.SessionPolicy, "passed", document(p.session...))
	}
	return session
}

var allowAll = rule("Allow", "*", "*")

func TestResourceMatching(t *testing.T) {
	for _, c := range []struct {
		listed, resource string
		want             Truth
	}{
		{"S3:b/*", "S3:b/x/y:z", Yes},
		{"S3:B/*", "S3:b/x", No},
		{"arn:aws:sqs", "arn:aws:sqs:HERE:q", Yes},
		{"arn:aws:sqs:*:q", "arn:aws:sqs:HERE:q", Maybe},
		{"arn:aws:s*:*:*:q", "arn:aws:sqs:HERE:q", Maybe},
		{"IAM:r*", "IAM:role/x", Maybe},
		{"arn:aws:ec2:*:*:*/*", "arn:aws:ec2:HERE:instance/i", Yes},
		{"arn:aws:ec2:*:*:*", "*", No},
		{"arn:aws:logs:HERE:log-group:g:*", "arn:aws:logs:HERE:log-group:g:log-stream:", Yes},
		{"arn:aws:logs:HERE:log-group:g:*", "arn:aws:logs:HERE:log-group:g", Maybe},
		{"arn:aws:lambda:HERE:function:f:*", "arn:aws:lambda:HERE:function:f", No},
		{"S3:b/${aws:PrincipalTag/team}/*", "S3:b/blue/x", Yes},
		{"S3:b/${aws:PrincipalTag/none}*", "S3:b/x", No},
		{"S3:b/${aws:PrincipalTag/empty}x", "S3:b/x", Yes},
		{"S3:b/${ISS:sub}", "S3:b/" + api.Subject(), Yes},
		{"S3:b/${aws:userid}/in", "S3:b/x/in", Maybe},
		{"S3:b/${aws:userid}/in", "S3:b/x/out", No},
		{"S3:b/${*}", "S3:b/x", No},
		{"arn:aws:iam::${aws:PrincipalAccount}:role/x", "IAM:role/x", Maybe},
		{"arn:aws:iam::${aws:PrincipalAccount}:role/x", "IAM:role/y", No},
		{facts.AfterApply, "S3:b", Maybe},
		{facts.AfterApply, "*", Maybe},
		{"S3:" + facts.AfterApply, "IAM:role/x", No},
		{"S3:b/*", facts.AfterApply, Maybe},
	} {
		call := Call{"s3:GetObject", shortARN.Replace(c.resource)}
		got := only(rule("Allow", "*", c.listed)).irsa(t).Evaluate(call)
		if got.Allowed != c.want || (got.Allowed == Maybe) != strings.Contains(got.Doubt, "policy own") {
			t.Errorf("%s on %s: got %+v, want %d", c.listed, c.resource, got, c.want)
		}
		if got := only(rule("Allow", "*", "!"+c.listed)).irsa(t).Allows(call); got != c.want.not() {
			t.Errorf("all but %s on %s: got %d", c.listed, c.resource, got)
		}
	}
}

func TestSessionKeys(t *testing.T) {
	for condition, want := range map[string][2]Truth{
		`'StringEquals':{'ISS:sub':'SA:payments:api'}`:                        {Yes, Maybe},
		`'StringLike':{'oidc.eks.eu-west-1.amazonaws.com/id/OTHER:sub':'*'}`:  {No, Maybe},
		`'Null':{'ISS:oaud':'true'}`:                                          {Yes, Maybe},
		`'StringEquals':{'aws:FederatedProvider':'PROVIDER'}`:                 {Yes, Maybe},
		`'StringEquals':{'aws:PrincipalTag/kubernetes-namespace':'payments'}`: {No, Yes},
		`'StringEquals':{'aws:PrincipalTag/kubernetes-pod-name':'api-0'}`:     {No, Maybe},
		`'StringEquals':{'aws:PrincipalTag/empty':''}`:                        {Yes, Yes},
		`'StringLike':{'aws:userid':'AROAX:*'}`:                               {Yes, Yes},
		`'StringLike':{'aws:userid':'AROAY:*'}`:                               {No, No},
		`'StringEquals':{'aws:userid':'AROAX:me'}`:                            {Maybe, Maybe},
		`'StringEquals':{'aws:ResourceAccount':'${aws:PrincipalAccount}'}`:    {Yes, Yes},
		`'Bool':{'aws:MultiFactorAuthPresent':'true'}`:                        {No, No},
		`'StringLike':{'aws:SourceVpc':'vpc-*'}`:                              {Maybe, Maybe},
		`'StringLike':{'s3:ExistingObjectTag/a.b':'x'}`:                       {Maybe, Maybe},
	} {
		session := only(rule("Allow", "*", "*", condition)).irsa(t)
		call := Call{"sqs:SendMessage", shortARN.Replace("arn:aws:sqs:HERE:q")}
		underIRSA := session.Allows(call)
		session.Token, session.SessionTags = nil, PodIdentity{ServiceAccount: api}.Tags()
		if got := [2]Truth{underIRSA, session.Allows(call)}; got != want {
			t.Errorf("%s under IRSA and Pod Identity: got %v, want %v", condition, got, want)
		}
	}
}

func TestWhatWasNotSeen(t *testing.T) {
	const gap = "its policies were not seen"
	call := Call{"s3:GetObject", "arn:aws:s3:::b/x"}
	for name, c := range map[string]struct {
		policies
		want Truth
	}{
		"it may allow":           {policies{gap: gap}, Maybe},
		"it may deny":            {policies{gap: gap, identity: []string{allowAll}}, Maybe},
		"a Deny stands":          {policies{gap: gap, identity: []string{rule("Deny", "s3:*", "*")}}, No},
		"a boundary still binds": {policies{gap: gap, boundary: []string{rule("Allow", "sqs:*", "*")}}, No},
	} {
		for _, call := range []Call{call, {Action: call.Action}} {
			if got := c.irsa(t).Evaluate(call); got.Allowed != c.want || (got.Doubt == gap) != (c.want == Maybe) {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
	denied := only(rule("Deny", "*", "*")).irsa(t)
	if whoami := (Call{"sts:GetCallerIdentity", "*"}); denied.Allows(whoami) != Yes || denied.Denies(whoami) != No || denied.Denies(call) != Yes {
		t.Error("sts:GetCallerIdentity alone survives a Deny")
	}
}

func TestAnyResource(t *testing.T) {
	on := func(effect, resources string) string { return rule(effect, "s3:GetObject", resources) }
	for name, c := range map[string]struct {
		policies
		want Truth
	}{
		"one bucket":              {only(on("Allow", "S3:a/*")), Yes},
		"a part is denied":        {only(on("Allow", "S3:a/*"), on("Deny", "S3:a/secret/*")), Yes},
		"all of it is denied":     {only(on("Allow", "S3:a/x/*"), on("Deny", "S3:a/*")), No},
		"a Deny spares a part":    {only(on("Allow", "*"), on("Deny", "!S3:a/*")), Yes},
		"a Deny spares another":   {only(on("Allow", "S3:b/*"), on("Deny", "!S3:a/*")), No},
		"only buckets are denied": {only(on("Allow", "*"), on("Deny", "S3:*")), Maybe},
		"another service's":       {only(on("Allow", "IAM:role/x")), Maybe},
		"an unset variable":       {only(on("Allow", "S3:a/${aws:username}")), No},
		"the layers are apart":    {policies{identity: []string{on("Allow", "S3:a/*")}, boundary: []string{on("Allow", "S3:b/*")}}, No},
		"the boundary leaves out": {policies{identity: []string{on("Allow", "S3:a/x")}, boundary: []string{on("Allow", "!S3:a/*")}}, No},
		"three layers meet": {policies{
			identity: []string{on("Allow", "S3:a/*")}, boundary: []string{on("Allow", "S3:*.csv")}, session: []string{on("Allow", "S3:*/in/*")},
		}, Yes},
	} {
		if got := c.irsa(t).Evaluate(Call{Action: "s3:GetObject"}); got.Allowed != c.want || (got.Doubt != "") != (c.want == Maybe) {
			t.Errorf("%s: got %+v, want %d", name, got, c.want)
		}
	}
}

// checkProperties holds for any session and call.
func checkProperties(t *testing.T, session *Session, call Call) {
	t.Helper()
	got := session.Evaluate(call)
	if (got.Allowed == Maybe) != (got.Doubt != "") || got.Miss != nil && (got.Allowed != No || got.Denied || got.Statement == nil) {
		t.Fatalf("%v: got %+v", call, got)
	}
	globs := session.Resources(call.Action)
	if got.Allowed != No && !slices.ContainsFunc(globs, func(glob string) bool { return Like(glob, call.Resource) }) {
		t.Fatalf("%v may be allowed, and is not among %v", call, globs)
	}
	if anywhere := session.Evaluate(Call{Action: call.Action}); got.Allowed == Yes && anywhere.Allowed == No {
		t.Fatalf("%v is allowed, and on any resource got %+v", call, anywhere)
	}
	if power := session.Power(); power.Privilege != "" && power.Statement == nil {
		t.Fatalf("got %+v", power)
	}
}

func TestRandomSessions(t *testing.T) {
	for _, c := range randomCases(2000) {
		session := c.parse(t)
		checkProperties(t, session, c.call)
		got := session.Evaluate(c.call)
		reversed := c.parse(t)
		slices.Reverse(reversed.Identity)
		for _, d := range reversed.Identity {
			slices.Reverse(d.Policy.Statements)
		}
		again := reversed.Evaluate(c.call)
		if got.Allowed != again.Allowed || got.Doubt != again.Doubt || got.Layer != again.Layer || !reflect.DeepEqual(got.Miss, again.Miss) {
			t.Fatalf("order matters: %+v, then %+v, for %+v", got, again, c)
		}
		if session.Gap = "unseen"; session.Allows(c.call) == Yes && !needsNoPermission(c.call.Action) || got.Allowed != No && session.Allows(c.call) == No {
			t.Fatalf("an unseen policy leaves it certain: %+v", c)
		}
	}
}

func TestIntricatePolicies(t *testing.T) {
	statements := []string{allowAll}
	for i := range 60 {
		statements = append(statements, rule("Deny", "*", fmt.Sprintf("!S3:*a%d*,S3:*b%[1]d*", i)))
	}
	// An object that has every one of these in its name is allowed.
	if got := only(statements...).irsa(t).Allows(Call{Action: "s3:GetObject"}); got == No {
		t.Error("the search was cut short, and its answer is certain")
	}
	var keys []string
	for i := range maxMembers + 1 {
		keys = append(keys, fmt.Sprintf(`'k:%d':'v'`, i))
	}
	_, err := ParsePermissions(document(rule("Allow", "*", "*", `'StringEquals':{`+strings.Join(keys, ",")+`}`)))
	if err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func TestOverlap(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	text := func(letters ...string) (text string) {
		for range g.IntN(5) {
			text += g.pick(letters...)
		}
		return text
	}
	for range 20_000 {
		a, b, value := text("a", "é", "*", "?"), text("a", "é", "*", "?"), text("a", "é")
		both, whole, found := overlap(a, b)
		common := Like(a, value) && Like(b, value)
		if Like(a, value) != compile(a).matches(value) || common && !found || Like(both, value) && found && !common || whole && common && !Like(both, value) {
			t.Fatalf("%q and %q gave %q, whole %v, found %v; tried %q", a, b, both, whole, found, value)
		}
	}
}
