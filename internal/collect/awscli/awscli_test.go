package awscli

import (
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/formattest"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

func newHandler() *formattest.Handler {
	return &formattest.Handler{Recognises: Recognises, Read: Read}
}

func read(text string) (*facts.Snapshot, error) {
	h := newHandler()
	if err := document.ReadJSON(strings.NewReader(text), "f", document.NoLimit, h); err != nil {
		return nil, err
	}
	return h.Over(nil, merge.Choice{})
}

const (
	trust  = `{"Statement":[{"Principal":"*"}]}`
	role   = `{"Arn":"arn:aws:iam::111122223333:role/r","AssumeRolePolicyDocument":` + trust + `}`
	caller = `{"UserId":"u","Arn":"arn:aws:sts::111122223333:assumed-role/r/s"}`
)

var account = facts.NewAccount("aws", "111122223333")

func TestEachOutputGivesItsFacts(t *testing.T) {
	hasRole := func(s *facts.Snapshot) bool { return len(s.Roles) == 1 && s.Roles[0].Trust == trust }
	listsRoles := func(s *facts.Snapshot) bool {
		_, whole := facts.IndexCoverage(s.Coverage).Covers(facts.Scope{Kind: facts.KindRoles, Account: account})
		return whole
	}
	doubtsRoles := func(s *facts.Snapshot) bool { return hasRole(s) && !listsRoles(s) }
	for _, test := range []struct {
		name, text string
		holds      func(*facts.Snapshot) bool
	}{
		{"get-role", `{"Role":` + role + `}`, doubtsRoles},
		{"get-role --query Role", role, hasRole},
		{"a bare policy", trust, hasRole},
		{"list-roles", `{"Roles":[` + role + `]}`, listsRoles},
		{"an empty list-roles", `{"Roles":[]}` + caller, listsRoles},
		{"a truncated list-roles", `{"Roles":[` + role + `],"NextToken":"n"}`, doubtsRoles},
		{"a filtered list-roles", `{"Roles":[` + role + `]} {"SummaryMap":{"Roles":2}}`, doubtsRoles},
		{"get-caller-identity", caller, func(s *facts.Snapshot) bool { return s.Cluster.Account == account }},
		{
			"a provider, listed and described",
			`{"OpenIDConnectProviderList":[{"Arn":"arn:aws:iam::111122223333:oidc-provider/o.example"}]} {"Url":"o.example","ClientIDList":["a"]}`,
			func(s *facts.Snapshot) bool {
				return len(s.Providers) == 1 && s.Providers[0].Account == account && slices.Equal(s.Providers[0].ClientIDs, []string{"a"})
			},
		},
		{
			"describe-cluster",
			`{"cluster":{"name":"p","arn":"arn:aws:eks:eu-west-1:111122223333:cluster/p","createdAt":1.5,"identity":{"oidc":{"issuer":"https://o"}}}}`,
			func(s *facts.Snapshot) bool {
				return s.Cluster.Region == "eu-west-1" && s.Cluster.Issuer == "https://o"
			},
		},
		{
			"an association, listed and described",
			`{"association":{"clusterName":"p","namespace":"n","serviceAccount":"s","roleArn":"R"}}
{"associations":[{"clusterName":"p","namespace":"n","serviceAccount":"s"}]}`,
			func(s *facts.Snapshot) bool {
				return s.Cluster.Name == "p" && len(s.Associations) == 1 && s.Associations[0].RoleARN == "R"
			},
		},
		{"a discovery document", `{"issuer":"https://o","jwks_uri":"k"}`, func(s *facts.Snapshot) bool { return s.Cluster.Issuer == "https://o" }},
	} {
		if s, err := read(test.text); err != nil || !test.holds(s) {
			t.Errorf("%s: got %+v, %v", test.name, s, err)
		}
	}
}

func TestBadOutputIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\"Roles\":[\n{\"Arn\":\"r\"}]}":                       "f:2: the role has no valid Arn",
		"{\"OpenIDConnectProviderList\":[\n\n{\"Arn\":\"p\"}]}": "f:3: the provider has no valid Arn",
		"{\"Url\":\"o\",\n\"ClientIDList\":\"a\"}":              "f:2: ClientIDList cannot be a string",
		`{"Statement":[{"Resource":"*"}]}`:                      "f is a permissions policy, not a trust policy",
		`{"Roles":["admin"]}`:                                   "not recognised",
	} {
		if _, err := read(text); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
