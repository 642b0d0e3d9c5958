package whoami

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// isolate clears the environment, and returns a question with a token on disk and a resolver that reaches no name server.
func isolate(t *testing.T) Question {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv(facts.EnvSharedConfigFile, os.DevNull)
	t.Setenv(facts.EnvSharedCredentials, os.DevNull)
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Issuer: "https://issuer.example", Subject: "system:serviceaccount:payments:api", Audience: []string{facts.STSAudience},
		IssuedAt: jwt.NewNumericDate(time.Now()), ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).SignedString([]byte("dummy"))
	file := filepath.Join(t.TempDir(), "token")
	if err == nil {
		err = os.WriteFile(file, []byte(signed), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	closed := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:1")
	}}
	return Question{Now: time.Now(), TokenFiles: []string{file}, Resolver: closed}
}

func wantOnly(t *testing.T, got *finding.Whoami, check finding.CheckID) {
	t.Helper()
	if got.Verdict != finding.Broken || len(got.Findings) != 1 || got.Findings[0].Check != check {
		t.Fatalf("want only %s in %+v", check, got)
	}
}

func TestANameThatCannotBeResolved(t *testing.T) {
	question := isolate(t)
	t.Setenv(facts.EnvRoleARN, "arn:aws:iam::111122223333:role/api")
	t.Setenv(facts.EnvWebIdentityToken, question.TokenFiles[0])
	t.Setenv(facts.EnvEndpoint, "https://sts.invalid")
	wantOnly(t, Ask(t.Context(), question), finding.DNSUnavailable)
}

func TestATokenWhoseVariablesWereCleared(t *testing.T) {
	question := isolate(t)
	wantOnly(t, Ask(t.Context(), question), finding.RoleIgnored)
	question.TokenFiles = nil
	wantOnly(t, Ask(t.Context(), question), finding.NoIdentity)
}

func TestTheEndpointFollowsTheRegion(t *testing.T) {
	question := isolate(t)
	for region, want := range map[string]string{
		"": "https://sts.amazonaws.com", "eu-west-1": "https://sts.eu-west-1.amazonaws.com", "cn-north-1": "https://sts.cn-north-1.amazonaws.com.cn",
	} {
		t.Setenv(facts.EnvRegion, region)
		// Loading the settings contacts nothing.
		if a := (attempt{Question: question, ctx: t.Context()}); !a.configure("settings") || a.result.STSEndpoint != want {
			t.Errorf("%q: got %+v", region, a.result)
		}
	}
}
