package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/lab"
)

var today = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

// wholeListings has the service account shop/cart, which is bound to nothing, and a role that trusts it.
func wholeListings() *facts.Snapshot {
	s := &facts.Snapshot{}
	s.Cluster, _ = facts.ClusterFromARN("arn:aws:eks:eu-west-1:" + lab.AccountID + ":cluster/prod")
	s.Cluster.Issuer = "https://" + lab.IssuerHost
	s.Providers = []facts.Provider{{Account: s.Cluster.Account, URL: lab.IssuerHost, Described: true, ClientIDs: []string{facts.STSAudience}}}
	s.ServiceAccounts = []facts.ServiceAccount{{Key: facts.Key{Namespace: "shop", Name: "cart"}}}
	s.Roles = []facts.Role{{ARN: lab.RoleARN("cart"), Trust: lab.Policy(lab.Web(lab.Subject("shop:cart")))}}
	s.RolePolicies = []facts.RolePolicies{{RoleARN: lab.RoleARN("cart"), Described: true, Activity: &facts.RoleActivity{Created: today.AddDate(-1, 0, 0), LastUsed: today}}}
	s.Coverage = []facts.Coverage{
		{Kind: facts.KindServiceAccounts}, {Kind: facts.KindProviders, Account: s.Cluster.Account}, {Kind: facts.KindRoles, Account: s.Cluster.Account},
		{Kind: facts.KindAssociations}, {Kind: facts.KindPods}, {Kind: facts.KindWorkloads},
	}
	return s
}

func TestFindingsRestOnProof(t *testing.T) {
	type change = func(*facts.Snapshot)
	trusting := func(statements ...string) change {
		return func(s *facts.Snapshot) { s.Roles[0].Trust = lab.Policy(statements...) }
	}
	activity := func(a facts.RoleActivity) change { return func(s *facts.Snapshot) { s.RolePolicies[0].Activity = &a } }
	unlisted := func(kind facts.Kind) change {
		return func(s *facts.Snapshot) {
			s.Coverage = slices.DeleteFunc(s.Coverage, func(c facts.Coverage) bool { return c.Kind == kind })
		}
	}
	bound := func(s *facts.Snapshot) {
		s.ServiceAccounts[0].Annotations = map[string]string{facts.RoleAnnotation: lab.RoleARN("cart")}
	}
	otherProvider := func(s *facts.Snapshot) {
		s.Providers = append(s.Providers, facts.Provider{Account: s.Cluster.Account, URL: lab.OldIssuerHost})
	}
	associated := func(s *facts.Snapshot) {
		s.Associations = []facts.Association{{Key: facts.Key{Namespace: "shop", Name: "gone"}, RoleARN: lab.RoleARN("cart")}}
	}
	ours, gone := lab.Web(lab.Subject("shop:cart")), lab.Web(lab.Subject("shop:gone"))
	theirs := lab.WebFor("aws", lab.AccountID, lab.OldIssuerHost, lab.Subject("shop:gone"))
	young := activity(facts.RoleActivity{Created: today.AddDate(0, 0, -5)})
	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"unbound, but in use":        {nil, ""},
		"idle":                       {[]change{bound, activity(facts.RoleActivity{LastUsed: today.AddDate(0, 0, -91)})}, "has not been used"},
		"never used":                 {[]change{bound, activity(facts.RoleActivity{Created: today.AddDate(0, 0, -91)})}, "has not been used"},
		"young and bound":            {[]change{bound, young}, ""},
		"young and unbound":          {[]change{young}, "nothing is bound"},
		"bindings not listed":        {[]change{young, unlisted(facts.KindServiceAccounts)}, ""},
		"shared with another":        {[]change{young, otherProvider, trusting(ours, theirs)}, ""},
		"a missing service account":  {[]change{trusting(gone)}, "trusts a service account that does not exist"},
		"an unlisted one":            {[]change{trusting(gone), unlisted(facts.KindServiceAccounts)}, ""},
		"a missing provider":         {[]change{trusting(theirs)}, "trusts the provider"},
		"an unlisted provider":       {[]change{trusting(theirs), unlisted(facts.KindProviders)}, ""},
		"an association for nothing": {[]change{trusting(lab.Pods("")), associated}, "an association gives role cart to shop/gone"},
	} {
		s := wholeListings()
		for _, change := range c.changes {
			change(s)
		}
		report, err := Review(index.New(s, today), index.Scope{})
		if err != nil {
			t.Fatal(name, err)
		}
		var got []string
		for _, fault := range report.Findings {
			got = append(got, fault.Message)
		}
		if len(got) != min(1, len(c.want)) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
