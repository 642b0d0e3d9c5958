package custom

import (
	"fmt"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestOnlyPoliciesForEgressAreKept(t *testing.T) {
	for spec, want := range map[string]string{
		`{"egress":[]}`: "",
		`{"policyTypes":["Ingress"],"egress":[{}]}`:         "",
		`{"policyTypes":["Egress"]}`:                        "NetworkPolicy []",
		`{"egress":[{"ports":[{"port":80,"endPort":90}]}]}`: "NetworkPolicy [{[] [{TCP 80 90 }]}]",
		`{"egress":[{"to":[{"namespaceSelector":{}}]}]}`:    "NetworkPolicy [{[{ [] true [] []}] []}]",
		`{"egress":[{"ports":"${PORTS}"}]}`:                 "unreadable NetworkPolicy []",
	} {
		found, _ := Read("networking.k8s.io/v1", "NetworkPolicy", []byte(`{"metadata":{"name":"x"},"spec":`+spec+`}`), facts.Origin{}, "shop")
		got := ""
		for _, policy := range found.NetworkPolicies {
			got += fmt.Sprintf("%s %v", policy.Kind, policy.Egress)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestEvidenceIsAboutTheObjectThatFailed(t *testing.T) {
	const refusal = `"AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity"`
	witness := func(kind, text string) []facts.Evidence {
		return ReadWitness(kind, []byte(text), facts.Origin{}, "shop")
	}
	store, _ := Read("external-secrets.io/v1", "SecretStore", []byte(`{"metadata":{"name":"x"},"status":{"conditions":[
		{"type":"Ready","status":"False","message":`+refusal+`}]}}`), facts.Origin{}, "shop")
	for want, got := range map[facts.Reference][]facts.Evidence{
		{Namespace: "shop", Ref: facts.Ref{Kind: "SecretStore", Name: "x", Group: "external-secrets.io"}}: store.Evidence,
		{Ref: facts.Ref{Kind: "ClusterIssuer", Name: "x", Group: "cert-manager.io"}}: witness("Challenge",
			`{"spec":{"issuerRef":{"kind":"ClusterIssuer","name":"x"}},"status":{"reason":`+refusal+`}}`),
		{Namespace: "shop", Ref: facts.Ref{Kind: "Pod", Name: "x"}}: witness("Event",
			`{"type":"Warning","regarding":{"apiVersion":"v1","kind":"Pod","name":"x"},"note":`+refusal+`}`),
	} {
		if len(got) != 1 || got[0].Object != want.Ref || got[0].Namespace != want.Namespace || got[0].Error != facts.WebIdentityRefused {
			t.Errorf("%v: got %+v", want, got)
		}
	}
}
