package access

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

const (
	home, away = "111122223333", "444455556666"
	issuer     = "oidc.eks.eu-west-1.amazonaws.com/id/0F1E2D3C4B5A69788796A5B4C3D2E1F0"
	assumes    = `"sts:AssumeRole"`
	tags       = `["sts:AssumeRole","sts:TagSession"]`
	pods       = `{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":` + tags + `}`
	everything = `{"Effect":"Allow","Action":"*","Resource":"*"}`
)

// arnOf puts the roles whose names begin with "away" in the other account.
func arnOf(name string) string {
	if strings.HasPrefix(name, "away") {
		return "arn:aws:iam::" + away + ":role/" + name
	}
	return "arn:aws:iam::" + home + ":role/" + name
}

func trusts(principal, actions, condition string) string {
	return fmt.Sprintf(`{"Effect":"Allow","Principal":{"AWS":%q},"Action":%s,"Condition":{%s}}`, principal, actions, condition)
}

func may(actions, resource string) string {
	return fmt.Sprintf(`{"Effect":"Allow","Action":%s,"Resource":%q}`, actions, resource)
}

func denial(statement string) string { return strings.Replace(statement, "Allow", "Deny", 1) }

func equals(key, value string) string { return fmt.Sprintf(`"StringEquals":{%q:%q}`, key, value) }

func document(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

type world struct{ facts.Snapshot }

func newWorld() *world {
	w := &world{}
	w.Cluster, _ = facts.ClusterFromARN("arn:aws:eks:eu-west-1:" + home + ":cluster/prod")
	w.Cluster.Issuer = "https://" + issuer
	w.Providers = []facts.Provider{{Account: w.Cluster.Account, URL: issuer, Described: true, ClientIDs: []string{facts.STSAudience}}}
	w.Coverage = []facts.Coverage{{Kind: facts.KindRoles, Account: w.Cluster.Account}, {Kind: facts.KindAssociations}, {Kind: facts.KindServiceAccounts}}
	return w
}

func (w *world) role(name, trust string, permissions ...string) *facts.RolePolicies {
	w.Roles = append(w.Roles, facts.Role{ARN: arnOf(name), ID: "AROA" + strings.ToUpper(name), Trust: document(trust)})
	w.RolePolicies = append(w.RolePolicies, facts.RolePolicies{RoleARN: arnOf(name), Described: true})
	policies := &w.RolePolicies[len(w.RolePolicies)-1]
	if len(permissions) > 0 {
		policies.Inline = []facts.PermissionPolicy{{Name: "own", Document: document(permissions...)}}
	}
	return policies
}

// app gives a service account a role of its own name.
func (w *world) app(mechanism assume.Mechanism, namespace, name string, permissions ...string) *facts.RolePolicies {
	key := facts.Key{Namespace: namespace, Name: name}
	w.ServiceAccounts = append(w.ServiceAccounts, facts.ServiceAccount{Key: key})
	if mechanism == assume.PodIdentity {
		w.Associations = append(w.Associations, facts.Association{Key: key, RoleARN: arnOf(name)})
		return w.role(name, pods, permissions...)
	}
	return w.role(name, fmt.Sprintf(`{"Effect":"Allow","Principal":{"Federated":%q},"Action":"sts:AssumeRoleWithWebIdentity","Condition":{%s}}`,
		w.Providers[0].ARN(), equals(issuer+":sub", key.Subject())), permissions...)
}

func (w *world) list(t testing.TB, scope index.Scope) *Report {
	report, err := List(index.New(&w.Snapshot, time.Time{}), scope)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func standing(grant *finding.Grant) string {
	switch {
	case grant.Verdict == finding.Unknown:
		return "unknown"
	case strings.Contains(grant.Caveat, "if the caller sends"):
		return "if sent"
	}
	return "yes"
}

func TestOneHop(t *testing.T) {
	anyRole, namespace := may(tags, "*"), "aws:PrincipalTag/kubernetes-namespace"
	idle := may(`"s3:GetObject"`, "*")
	for name, c := range map[string]struct {
		mechanism                       assume.Mechanism
		target, trust, permission, want string
	}{
		"named":                      {assume.IRSA, "b", trusts(arnOf("a"), assumes, ""), idle, "yes"},
		"named by id":                {assume.IRSA, "b", trusts("AROAA", assumes, ""), idle, "yes"},
		"named, but denied":          {assume.IRSA, "b", trusts(arnOf("a"), assumes, ""), denial(anyRole), ""},
		"account alone":              {assume.IRSA, "b", trusts(home, assumes, ""), idle, ""},
		"account and permission":     {assume.IRSA, "b", trusts(home, assumes, ""), anyRole, "yes"},
		"account and its ARN":        {assume.IRSA, "b", trusts(home, assumes, ""), may(assumes, arnOf("b")), "yes"},
		"account and another's ARN":  {assume.IRSA, "b", trusts(home, assumes, ""), may(assumes, arnOf("c*")), ""},
		"anyone with its ARN":        {assume.IRSA, "b", trusts("*", assumes, `"ArnLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/a*"}`), idle, "yes"},
		"anyone with another ARN":    {assume.IRSA, "b", trusts("*", assumes, equals("aws:PrincipalArn", arnOf("c"))), anyRole, ""},
		"account with its ARN alone": {assume.IRSA, "b", trusts(home, assumes, equals("aws:PrincipalArn", arnOf("a"))), idle, ""},
		"named from afar":            {assume.IRSA, "away", trusts(arnOf("a"), assumes, ""), idle, ""},
		"both sides":                 {assume.IRSA, "away", trusts(arnOf("a"), assumes, ""), anyRole, "yes"},
		"tags refused":               {assume.PodIdentity, "b", trusts(home, assumes, ""), anyRole, ""},
		"tags not permitted":         {assume.PodIdentity, "b", trusts(home, tags, ""), may(assumes, "*"), ""},
		"its namespace":              {assume.PodIdentity, "b", trusts(home, tags, equals(namespace, "shop")), anyRole, "yes"},
		"another namespace":          {assume.PodIdentity, "b", trusts(home, tags, equals(namespace, "pay")), anyRole, ""},
		"a forged namespace":         {assume.PodIdentity, "b", trusts(home, tags, equals("aws:RequestTag/kubernetes-namespace", "pay")), anyRole, ""},
		"external id":                {assume.IRSA, "b", trusts(home, assumes, equals("sts:ExternalId", "hunter2")), anyRole, "if sent"},
		"session name":               {assume.IRSA, "b", trusts(home, assumes, equals("sts:RoleSessionName", "hunter2")), anyRole, "if sent"},
		"one of its sessions":        {assume.IRSA, "b", trusts("arn:aws:sts::"+home+":assumed-role/a/hunter2", assumes, ""), idle, "if sent"},
		"a tag to send":              {assume.IRSA, "b", trusts(home, tags, equals("aws:RequestTag/team", "hunter2")), anyRole, "if sent"},
		"an address":                 {assume.IRSA, "b", trusts(home, assumes, `"IpAddress":{"aws:SourceIp":"10.0.0.0/8"}`), anyRole, "unknown"},
	} {
		w := newWorld()
		w.app(c.mechanism, "shop", "a", c.permission)
		w.role(c.target, c.trust)
		got := ""
		for _, grant := range w.list(t, index.Scope{Targets: []facts.Ref{{Kind: facts.RoleKind, Name: arnOf(c.target)}}}).Grants {
			if got += standing(&grant); grant.Via != arnOf("a") || strings.Contains(grant.Caveat, "hunter2") {
				t.Errorf("%s: got %+v", name, grant)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func ways(r *Report) string {
	var all []string
	for _, grant := range r.Grants {
		way := ""
		for _, arn := range append(slices.Clone(grant.Path), grant.RoleARN) {
			way += ">" + facts.RoleName(arn)
		}
		all = append(all, strings.TrimSuffix(way[1:]+":"+string(grant.Privilege), ":"))
	}
	return strings.Join(all, " ")
}

func TestPaths(t *testing.T) {
	for want, build := range map[string]func(*world){
		// A loop, and a certain path beside a shorter one that is not.
		"a a>b a>b>c:admin": func(w *world) {
			w.app(assume.IRSA, "shop", "a")
			w.role("b", trusts(arnOf("a"), assumes, "")+","+trusts(arnOf("c"), assumes, ""))
			w.role("c", trusts(arnOf("b"), assumes, "")+","+trusts(arnOf("a"), assumes, equals("sts:ExternalId", "x")), everything)
		},
		// A role's tags do not pass on.
		"a a>b": func(w *world) {
			w.app(assume.IRSA, "shop", "a").Tags = map[string]string{"team": "ci"}
			w.role("b", trusts(arnOf("a"), assumes, equals("aws:PrincipalTag/team", "ci")))
			w.role("c", trusts(arnOf("b"), assumes, equals("aws:PrincipalTag/team", "ci")))
		},
		// EKS keeps the first session of an association with a target role.
		"a a>target": func(w *world) {
			w.app(assume.PodIdentity, "shop", "a", everything)
			w.Associations[0].TargetRoleARN = arnOf("target")
			w.role("target", trusts(arnOf("a"), tags, ""))
			w.role("c", trusts(arnOf("a"), tags, ""))
		},
		"a:escalates a>b": func(w *world) {
			w.app(assume.IRSA, "shop", "a", may(`"iam:PutRolePolicy"`, arnOf("b")))
			w.role("b", trusts(arnOf("a"), assumes, ""))
		},
		"a:escalates": func(w *world) {
			w.app(assume.IRSA, "shop", "a", may(`"iam:UpdateAssumeRolePolicy"`, arnOf("b")))
			w.role("b", pods, everything)
		},
		// It can neither assume the role that it may rewrite, nor gain by the one that it may take.
		"a": func(w *world) {
			w.app(assume.IRSA, "shop", "a", may(`"iam:PutRolePolicy"`, arnOf("b")), may(`"iam:UpdateAssumeRolePolicy"`, arnOf("c")))
			w.role("b", pods)
			w.role("c", pods)
		},
	} {
		w := newWorld()
		build(w)
		if got := ways(w.list(t, index.Scope{})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnseenPoliciesLeaveAHopUndecided(t *testing.T) {
	w := newWorld()
	w.app(assume.IRSA, "shop", "a")
	w.role("b", trusts(home, assumes, ""))
	w.RolePolicies = nil
	if r := w.list(t, index.Scope{}); ways(r) != "a" || !r.Undecided || r.Summary.InDoubt() {
		t.Errorf("got %+v", r)
	}
}

func TestRolesThatWereNotReadAreNamed(t *testing.T) {
	for resource, want := range map[string]string{arnOf("away"): "--account " + away, "*": "roles of account " + home} {
		w := newWorld()
		w.app(assume.IRSA, "shop", "a", may(assumes, resource))
		w.Coverage = w.Coverage[1:]
		if r := w.list(t, index.Scope{}); !r.Undecided || !strings.Contains(fmt.Sprint(r.Unchecked), want) {
			t.Errorf("%s: got %+v", resource, r.Unchecked)
		}
	}
}

func randomWorld(random *rand.Rand) *world {
	w, count := newWorld(), 3+random.IntN(4*mostListed)
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	name := func(i int) string { return []string{"r", "r", "r", "away"}[i%4] + fmt.Sprint(i) }
	someRole := func() string { return arnOf(pick(name(random.IntN(count)), fmt.Sprint("app", random.IntN(6)))) }
	permissions := func() []string {
		return []string{pick(may(tags, "*"), may(assumes, "*"), may(tags, someRole()), may(tags, arnOf("r1*")), everything),
			pick(may(tags, someRole()), may(`"s3:*"`, "*"), denial(may(assumes, someRole())))}[random.IntN(2):]
	}
	statement := func() string {
		return trusts(pick(home, home, home, away, "*", someRole(), someRole()), pick(tags, tags, assumes), pick("", "", "", "",
			equals("sts:ExternalId", "x"), equals("aws:SourceVpc", "v"), equals("aws:PrincipalArn", someRole()), equals("aws:PrincipalTag/team", "ci"),
			equals("aws:PrincipalTag/kubernetes-namespace", "n1"), `"ArnLike":{"aws:PrincipalArn":"*:*:*:*:*:role/r2*"}`, `"ArnNotLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/app1*"}`))
	}
	for i := range 6 {
		w.app([]assume.Mechanism{assume.IRSA, assume.PodIdentity}[i%2], fmt.Sprint("n", i%3), fmt.Sprint("app", i), permissions()...).Tags = map[string]string{"team": pick("ci", "web")}
	}
	for i := range count {
		w.role(name(i), statement()+pick("", "", ","+statement(), ","+denial(trusts(someRole(), assumes, ""))), permissions()...)
	}
	return w
}

// naive tries every role from every role, and returns the standing and length of the best way to each.
func naive(w *world, account facts.Key) map[string]string {
	ix := index.New(&w.Snapshot, time.Time{})
	g, use := newGraph(ix, nil), webUse(ix.Role(arnOf(account.Name)), account, facts.STSAudience)
	if association := ix.Association(account); association != nil {
		use = assume.OfAssociation(association)
	}
	start, best := g.start(use), map[string]string{}
	for worst, word := range []string{"yes", "if sent", "unknown"} {
		lengths := map[string]int{start.session.ARN: 0}
		for queue := []*policy.Session{start.session}; len(queue) > 0; queue = queue[1:] {
			for i := range ix.Roles {
				role := &ix.Roles[i]
				if _, seen := lengths[role.ARN]; seen {
					continue
				}
				if f, possible := g.judgeHop(start, queue[0], role); possible && int(f.certainty) <= worst {
					lengths[role.ARN] = lengths[queue[0].ARN] + 1
					queue = append(queue, &policy.Session{Role: ix.PermissionsOf(role.ARN), SessionTags: start.carried})
					if best[role.ARN] == "" {
						best[role.ARN] = fmt.Sprint(word, " in ", lengths[role.ARN])
					}
				}
			}
		}
	}
	return best
}

func TestAgreesWithANaiveSearch(t *testing.T) {
	folds := 0
	for seed := range uint64(12) {
		w := randomWorld(rand.New(rand.NewPCG(seed, 1)))
		sweep := w.list(t, index.Scope{})
		for _, account := range w.ServiceAccounts {
			want := naive(w, account.Key)
			one := w.list(t, index.Scope{Namespace: account.Namespace, Targets: []facts.Ref{{Kind: facts.ServiceAccountKind, Name: account.Name}}})
			for _, report := range []*Report{one, sweep} {
				got, folded := map[string]string{}, false
				for _, grant := range report.Grants {
					if grant.ServiceAccount == account.Name && grant.Via != "" {
						got[grant.RoleARN], folded = fmt.Sprint(standing(&grant), " in ", len(grant.Path)), folded || grant.Folded > 0
					}
				}
				for i, role := range w.Roles {
					isAdmin := strings.Contains(w.RolePolicies[i].Inline[0].Document, everything)
					g, wanted := got[role.ARN], want[role.ARN]
					switch {
					case g == wanted:
					case folded && !isAdmin && wanted != "":
						folds++
					// Past a large fan, only a certain path is sure to be the shortest.
					case report == sweep && wanted != "" && g != "" && wanted[0] != 'y' && g[0] == wanted[0]:
					default:
						t.Fatalf("seed %d, %s to %s: got %q, want %q", seed, account.Key, role.ARN, g, wanted)
					}
				}
			}
		}
	}
	if folds == 0 {
		t.Error("no world was large enough to fold")
	}
}

// crowded has two roles in five trust the whole account, and half of all roles free to assume any.
func crowded(times int) *world {
	w := newWorld()
	permission := func(i int) []string {
		own := may(`"s3:GetObject"`, fmt.Sprintf("arn:aws:s3:::bucket-%d/*", i))
		return []string{own, may(tags, arnOf(fmt.Sprint("open", i%2000))), may(tags, "*")}[:2+i%2]
	}
	for i := range 3000 * times {
		w.app([]assume.Mechanism{assume.IRSA, assume.IRSA, assume.PodIdentity}[i%3], fmt.Sprint("n", i/30), fmt.Sprint("app", i), permission(i)...)
	}
	for i := range 2000*times - 3 {
		w.role(fmt.Sprint("open", i), trusts(home, tags, []string{"", "", equals("sts:ExternalId", fmt.Sprint(i))}[i%3]), permission(i)...)
	}
	for i := range 3 {
		w.role(fmt.Sprint("admin", i), trusts(home, tags, ""), everything)
	}
	return w
}

func BenchmarkCrowdedAccount(b *testing.B) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprint(times, "x"), func(b *testing.B) {
			w := crowded(times)
			for b.Loop() {
				b.ReportMetric(float64(len(w.list(b, index.Scope{}).Grants)), "grants")
			}
		})
	}
}
