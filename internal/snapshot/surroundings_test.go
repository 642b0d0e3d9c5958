package snapshot

import (
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestANamespaceKeepsOnlyItsOwnSurroundings(t *testing.T) {
	pod := func(namespace, name string) facts.Pod {
		return facts.Pod{Key: facts.Key{Namespace: namespace, Name: name}, Spec: facts.PodSpec{
			Labels: map[string]string{"tier": "tested", "team": "untested"}, Containers: []facts.Container{{Image: name + ":1"}},
		}}
	}
	cni := pod("kube-system", "aws-node")
	cni.Spec.Network, cni.Spec.Containers[0].Env = facts.VPCCNI, []facts.EnvVar{{Name: facts.EnvRoleARN, Value: "cni-role"}}
	text, err := Encode(&facts.Snapshot{
		Namespace: "shop",
		Pods:      []facts.Pod{pod("shop", "api"), pod("bank", "vault"), cni},
		NetworkPolicies: []facts.NetworkPolicy{
			{Key: facts.Key{Namespace: "shop", Name: "own-policy"}, PodSelector: []facts.Requirement{{Key: "tier", Operator: "Exists"}}},
			{Key: facts.Key{Namespace: "bank", Name: "other"}},
		},
		Images:   []facts.Image{{Names: []string{"docker.io/library/api:1"}}, {Names: []string{"vault:1"}}},
		Evidence: []facts.Evidence{{Namespace: "shop", Error: facts.TokenExpired}, {Namespace: "bank"}, {ServiceAccount: facts.Key{Namespace: "bank"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]bool{
		"own-policy": true, `"tested"`: true, "library/api": true, "token-expired": true, "aws-node": true,
		"untested": false, "bank": false, "vault": false, "cni-role": false,
	} {
		if strings.Contains(string(text), part) != want {
			t.Errorf("%s should be there: %v, in %s", part, want, text)
		}
	}
}
