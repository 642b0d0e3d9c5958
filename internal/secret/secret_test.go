package secret

import (
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	for _, hidden := range []string{
		"eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln", "k8s-aws-v1.aHR0cHM6Ly9zdHMuYW1hem9uYXdz", "AKIA" + strings.Repeat("A", 16),
		strings.Repeat("aB3/", 10), "-----BEGIN RSA PRIVATE KEY-----\nabc",
	} {
		if got := Redact(`value="` + hidden + `" stays`); got != `value="`+Mask+`" stays` {
			t.Errorf("%s became %s", hidden, got)
		}
	}
	for _, shown := range []string{
		"arn:aws:iam::111122223333:role/ASIA-team", "9e99a48a9960b14926bb7f3b02e22da2b0ab7280", "/var/run/secrets/eks/serviceaccount/toke",
		"oidc.eks.eu-west-1.amazonaws.com/id/6754AF9632A2745E85C293E5AAC08633",
	} {
		if got := Redact(shown); got != shown {
			t.Errorf("%s became %s", shown, got)
		}
	}
}
