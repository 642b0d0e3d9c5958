package index

import (
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

func pod(name string, owner facts.Ref) *facts.Pod {
	return &facts.Pod{Key: facts.Key{Namespace: "a", Name: name}, Owner: owner, Spec: facts.PodSpec{Labels: map[string]string{"app": "api"}}}
}

func ref(kind, name string) facts.Ref { return facts.Ref{Kind: kind, Name: name} }

func TestOwnerOf(t *testing.T) {
	rollout := facts.Ref{Kind: "Rollout", Name: "web", Group: "argoproj.io"}
	ix := New(&facts.Snapshot{Workloads: []facts.Workload{
		{Key: facts.Key{Namespace: "a", Name: "api"}, Kind: facts.Deployment},
		{Key: facts.Key{Namespace: "a", Name: "api-bare"}, Kind: facts.ReplicaSet},
		{Key: facts.Key{Namespace: "a", Name: "web-5d4"}, Kind: facts.ReplicaSet, Owner: rollout},
	}}, time.Time{})
	for owner, want := range map[facts.Ref]facts.Ref{
		{}:                                 ref(facts.PodKind, "p"),
		ref(facts.ReplicaSet, "api-7f9"):   ref(facts.Deployment, "api"),
		ref(facts.ReplicaSet, "api-bare"):  ref(facts.ReplicaSet, "api-bare"),
		ref(facts.ReplicaSet, "web-5d4"):   rollout,
		ref(facts.ReplicaSet, "other-7f9"): ref(facts.ReplicaSet, "other-7f9"),
	} {
		if got := ix.OwnerOf(pod("p", owner)); got != want {
			t.Errorf("%v: got %v, want %v", owner, got, want)
		}
	}
}

func TestNamesPod(t *testing.T) {
	ix := New(&facts.Snapshot{}, time.Time{})
	kruise := facts.Ref{Kind: facts.StatefulSet, Name: "db", Group: "apps.kruise.io"}
	widget := facts.Ref{Kind: "Widget", Name: "w", Group: "example.test"}
	for _, c := range []struct {
		target, owner facts.Ref
		want          bool
	}{
		{ref(facts.PodKind, "p"), kruise, true},
		{ref(facts.PodKind, "q"), kruise, false},
		{kruise, kruise, true},
		{ref(facts.StatefulSet, "db"), kruise, false},
		{ref("widgets", "w"), widget, true},
		{facts.Ref{Kind: "widget", Name: "w", Group: "other.test"}, widget, false},
		{ref(SelectorKind, "app in (api,web)"), widget, true},
		{ref(SelectorKind, "app!=api"), widget, false},
		{ref(SelectorKind, "app in ("), widget, false},
	} {
		if got := ix.NamesPod(c.target, "a", ix.PodOf(pod("p", c.owner))); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestNamesRole(t *testing.T) {
	const arn = "arn:aws:iam::111122223333:role/team/api"
	for name, want := range map[string]bool{"API": true, arn: true, "team": false, "arn:aws:iam::444455556666:role/team/api": false} {
		if NamesRole(ref(facts.RoleKind, name), arn) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
