package assume

import (
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestWhatAThirdRoleIsSent(t *testing.T) {
	const first, second = "arn:aws:iam::111122223333:role/first", "arn:aws:iam::111122223333:role/second"
	for _, c := range []struct {
		mechanism     Mechanism
		tagsDisabled  bool
		wantNamespace string
	}{{IRSA, false, ""}, {PodIdentity, false, "a"}, {PodIdentity, true, ""}} {
		use := OfAssociation(&facts.Association{Key: facts.Key{Namespace: "a", Name: "x"}, RoleARN: first, TagsDisabled: c.tagsDisabled})
		use.Mechanism = c.mechanism
		use.Roles = append(use.Roles,
			Hop{Hop: facts.Hop{RoleARN: second, ExternalID: "two", Tags: map[string]string{"team": "pay", "once": "1"}, TransitiveTags: []string{"team"}}},
			Hop{Hop: facts.Hop{RoleARN: "third", ExternalID: "three"}})
		call := use.Call(2, facts.Cluster{}, time.Time{})
		if call.CallerARN != second || call.ExternalID != "three" || use.LastRole() != "third" {
			t.Errorf("%+v: got %+v", c, call)
		}
		if call.Inherited["team"] != "pay" || call.Inherited["once"] != "" || call.Inherited["kubernetes-namespace"] != c.wantNamespace {
			t.Errorf("%+v: it inherits %v", c, call.Inherited)
		}
	}
}

func TestExternalID(t *testing.T) {
	for cluster, want := range map[string]string{"prod": "eu-west-1/111122223333/prod/a/x", "": ""} {
		if got := ExternalID(facts.Cluster{Name: cluster, Region: "eu-west-1", Account: "aws:111122223333"}, facts.Key{Namespace: "a", Name: "x"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
