package repair_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
	"github.com/irsactl/irsactl/internal/lab/setups"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/repair"
)

func randomTrust(random *rand.Rand, subjects []string) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	var statements []string
	for range 1 + random.IntN(4) {
		conditions := fmt.Sprintf(`%q:{%q:"system:serviceaccount:%s"%s}%s`,
			pick("StringEquals", "StringEquals", "StringEquals", "StringLike", "StringNotEquals", "ForAnyValue:StringEquals"),
			pick("ISS:sub", "ISS:sub", "ISS:sub", "https://ISS:sub"), pick(append(subjects, "a:*", "*:x")...),
			pick("", `,"ISS:aud":"sts.amazonaws.com"`, `,"ISS:aud":"other"`), pick("", "", "", `,"IpAddress":{"aws:SourceIp":"203.0.113.0/24"}`))
		statement := lab.WebFor("aws", lab.AccountID, pick(lab.IssuerHost, lab.IssuerHost, lab.OldIssuerHost), conditions)
		statements = append(statements, pick(statement, statement, statement, setups.Deny(statement), strings.Replace(statement, "WithWebIdentity", "", 1)))
	}
	return lab.Policy(statements...)
}

func TestATrustEditAdmitsOnlyWhomItAnnounces(t *testing.T) {
	random, subjects, edits := rand.New(rand.NewPCG(6, 6)), []string{"a:x", "a:y", "b:x", "b:y"}, 0
	w := lab.NewWorld()
	w.AddRole(setups.APIRole)
	w.AddApp("a", "x", setups.APIRole)
	w.AddApp("b", "y", setups.APIRole)
	snapshot := golden.Facts(t, w)
	for range 1500 {
		snapshot.Roles[0].Trust = randomTrust(random, subjects)
		before, err := policy.Parse(snapshot.Roles[0].Trust)
		golden.Must(t, err)
		grants := [][]string{nil, {"a/x"}, {"a/x", "b/y"}}[random.IntN(3)]
		plan, err := repair.Fixer{Grants: grants, Now: time.Now()}.Fix(snapshot)
		golden.Must(t, err)
		for _, change := range plan.Changes {
			after, err := policy.Parse(string(change.TrustPolicy))
			golden.Must(t, err)
			edits++
			for _, subject := range append(subjects, "c:x", "a:z") {
				for _, token := range []policy.WebIdentity{{Issuer: lab.IssuerHost, Audience: "sts.amazonaws.com"}, {Issuer: lab.IssuerHost, Audience: "other"}, {Issuer: lab.OldIssuerHost, Audience: "sts.amazonaws.com"}} {
					token.Account, token.Subject = "aws:"+lab.AccountID, facts.SubjectPrefix+subject
					name := strings.Replace(subject, ":", "/", 1)
					was, is := before.Evaluate(token.Request()).Allowed, after.Evaluate(token.Request()).Allowed
					announced := slices.Contains(change.ServiceAccounts, name) && token.Issuer == lab.IssuerHost && token.Audience == facts.STSAudience
					isNamed := strings.Contains(before.JSON(), subject) || strings.Contains(before.JSON(), subject[:2]+"*")
					// A mistyped subject is only ever removed for review.
					if is < was && change.Kind == repair.RemoveTrust && change.Review && slices.Contains(change.ServiceAccounts, name) {
						continue
					}
					if is < was || is > was && (!announced || !change.Review && !isNamed && !slices.Contains(grants, name)) {
						t.Fatalf("%+v went from %d to %d by %+v\nbefore %s\nafter  %s", token, was, is, change.ServiceAccounts, before.JSON(), after.JSON())
					}
				}
			}
			before = after
		}
	}
	if edits < 500 {
		t.Errorf("only %d edits were tried", edits)
	}
}
