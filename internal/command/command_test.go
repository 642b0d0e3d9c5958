package command

import (
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestCommandsReachWhatWasExamined(t *testing.T) {
	const home = facts.Account("aws:111122223333")
	c := For(&facts.Snapshot{
		Cluster:  facts.Cluster{Name: "prod", Region: "eu-west-1", Account: home, Context: "my prod"},
		Profiles: map[facts.Account]string{home: "ops"},
		Flags:    facts.Flags{Source: []string{"-f", "a b"}},
	})
	for _, pair := range [][2]string{
		{c.Kubectl("a", "get", "pods"), "kubectl --context 'my prod' -n a get pods"},
		{c.EKS("list-addons"), "aws eks list-addons --cluster-name prod --region eu-west-1 --profile ops"},
		{c.UpdateTrust("arn:aws:iam::444455556666:role/team/api", "doc"), "aws iam update-assume-role-policy --role-name api --policy-document doc"},
		{c.IrsactlAbout("fix", facts.Key{Namespace: "a", Name: "x"}), "irsactl fix sa/x -n a -f 'a b'"},
		{c.IrsactlAbout("fix", facts.Key{Name: "x"}), "irsactl fix sa/x -f 'a b'"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %s, want %s", pair[0], pair[1])
		}
	}
}

func TestRecreateNeverDeletesAPod(t *testing.T) {
	for owner, want := range map[facts.Ref]string{
		{Kind: facts.Deployment, Name: "api"}:                          "kubectl -n a rollout restart deployment/api",
		{Kind: "Rollout", Name: "api", Group: "argoproj.io"}:           "kubectl argo rollouts restart api -n a",
		{Kind: facts.StatefulSet, Name: "db", Group: "apps.kruise.io"}: "",
		{Kind: facts.Job, Name: "once"}:                                "",
		{Kind: facts.PodKind, Name: "bare"}:                            "",
	} {
		if got, ok := For(&facts.Snapshot{}).Recreate("a", owner); got != want || ok != (want != "") {
			t.Errorf("%v: got %q, %t", owner, got, ok)
		}
	}
}
