package merge

import (
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestAReleaseOverALiveCluster(t *testing.T) {
	const liveRole, newRole = "arn:aws:iam::111122223333:role/live", "arn:aws:iam::111122223333:role/new"
	key := facts.Key{Namespace: "shop", Name: "api-app"}
	account := func(name, role string, chart facts.Chart) []facts.ServiceAccount {
		a := facts.ServiceAccount{Key: facts.Key{Namespace: key.Namespace, Name: name}, Chart: chart, Proposed: chart != facts.Chart{}}
		if role != "" {
			a.Annotations = map[string]string{facts.RoleAnnotation: role}
		}
		return []facts.ServiceAccount{a}
	}
	over := func(change facts.Snapshot) *facts.Snapshot {
		pod := facts.Pod{Key: key, Spec: facts.PodSpec{ServiceAccount: key.Name, Labels: map[string]string{"app.kubernetes.io/instance": "api"}}}
		var in Input
		in.Add(SourceOf(Proposed, &change))
		s, err := in.Over(&facts.Snapshot{ServiceAccounts: account(key.Name, liveRole, facts.Chart{}), Pods: []facts.Pod{pod}}, Choice{})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	chart := facts.Chart{Name: "app", Release: "api"}
	for _, test := range []struct{ name, role, want string }{
		{key.Name, newRole, newRole}, {key.Name, "", liveRole}, {facts.Unnamed("api", ""), liveRole, liveRole},
	} {
		got := over(facts.Snapshot{ServiceAccounts: account(test.name, test.role, chart)}).ServiceAccounts
		if len(got) != 1 || got[0].Key != key || got[0].Annotations[facts.RoleAnnotation] != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
	destroyed := facts.Coverage{Kind: facts.KindWorkloads, Namespace: key.Namespace, Name: "Release/api", Deleted: true}
	if pods := over(facts.Snapshot{Coverage: []facts.Coverage{destroyed}}).Pods; len(pods) != 0 {
		t.Errorf("a destroyed release keeps %+v", pods)
	}
}
