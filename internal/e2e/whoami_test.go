package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
)

const podSecret = "a-secret-that-is-never-shown"

// insidePod is an environment whose STS, agent and instance metadata are one server on loopback.
type insidePod struct {
	*testing.T
	url, token string
	// refusals is how many calls for credentials fail with refusal, before one succeeds.
	refusals, metadataCalls atomic.Int32
	refusal                 string
}

func (p *insidePod) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	credentials := func(key string) {
		_, _ = fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Token":%[2]q,"Expiration":"2099-01-01T00:00:00Z"}`,
			key, podSecret)
	}
	isMetadata, action := strings.HasPrefix(r.URL.Path, "/latest/"), r.FormValue("Action")
	if isMetadata {
		p.metadataCalls.Add(1)
	}
	switch {
	case r.URL.Path == "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		_, _ = io.WriteString(w, "session")
	case isMetadata && strings.HasSuffix(r.URL.Path, "/node"):
		credentials("NODE")
	case isMetadata:
		_, _ = io.WriteString(w, "node")
	case r.URL.Path == "/v1/credentials" && p.refusals.Add(-1) >= 0:
		http.Error(w, "[1]: "+p.refusal+" "+r.Header.Get("Authorization")+", fault: client", http.StatusBadRequest)
	case r.URL.Path == "/v1/credentials":
		credentials("POD")
	case r.URL.Path != "/" || action == "":
		http.NotFound(w, r)
	case action == "AssumeRoleWithWebIdentity" && p.refusals.Add(-1) >= 0:
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>%s %s</Message></Error></ErrorResponse>",
			p.refusal, map[string]string{"AccessDenied": "Not authorized to perform sts:" + action}[p.refusal], r.FormValue("WebIdentityToken"))
	case strings.HasPrefix(action, "AssumeRole"):
		_, _ = fmt.Fprintf(w, "<%sResponse><%[1]sResult><Credentials><AccessKeyId>POD</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
			"<SessionToken>%[2]s</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>",
			action, podSecret)
	default:
		_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		key, _, _ := strings.Cut(scope, "/")
		caller := map[string]string{
			"POD": "assumed-role/api/s", "NODE": "assumed-role/node/i-0123456789abcdef0", "USER": "user/ci", "OTHER": "assumed-role/other/s",
		}[key]
		_, _ = fmt.Fprintf(w, "<%sResponse><%[1]sResult><Arn>arn:aws:sts::%s:%s</Arn></%[1]sResult></%[1]sResponse>", action, lab.AccountID, caller)
	}
}

func enterPod(t *testing.T) *insidePod {
	p := &insidePod{T: t}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	p.keys("")
	t.Setenv(facts.EnvEndpoint, p.url)
	t.Setenv("HTTP_PROXY", "http://127.0.0.1:1")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", p.url)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	return p
}

func (p *insidePod) mint(audience string, life time.Duration) string {
	var err error
	p.token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Issuer: "https://" + lab.IssuerHost, Subject: "system:serviceaccount:payments:api", Audience: []string{audience},
		IssuedAt: jwt.NewNumericDate(time.Now().Add(-2 * time.Hour)), ExpiresAt: jwt.NewNumericDate(time.Now().Add(life)),
	}).SignedString([]byte("dummy"))
	must(p, err)
	return write(p, "token", p.token)
}

func (p *insidePod) irsa() {
	p.Setenv(facts.EnvRoleARN, lab.RoleARN("team/api"))
	p.Setenv(facts.EnvWebIdentityToken, p.mint(facts.STSAudience, time.Hour))
}

func (p *insidePod) podIdentity() {
	p.Setenv(facts.EnvContainerURI, p.url+"/v1/credentials")
	p.Setenv(facts.EnvContainerToken, p.mint(facts.PodIdentityService, time.Hour))
}

func (p *insidePod) keys(id string) {
	p.Setenv("AWS_ACCESS_KEY_ID", id)
	p.Setenv("AWS_SECRET_ACCESS_KEY", podSecret)
}

func (p *insidePod) profile() {
	p.Setenv(facts.EnvSharedCredentials, write(p, "credentials", "[default]\naws_access_key_id=USER\naws_secret_access_key="+podSecret+"\n"))
}

func (p *insidePod) refuse(code string) {
	p.refusal = code
	p.refusals.Store(100)
}

// overTLS returns the file of the certificate, which nothing trusts.
func (p *insidePod) overTLS() string {
	server := httptest.NewUnstartedServer(p)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	p.Cleanup(server.Close)
	p.Setenv(facts.EnvEndpoint, server.URL)
	return write(p, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

func TestWhoami(t *testing.T) {
	const closed = "http://user:" + podSecret + "@127.0.0.1:1"
	const noAssociation = "(ResourceNotFoundException): The token included in the request has no service account role association for it."
	const web, agent, keys, node = finding.SourceWebIdentity, finding.SourceContainer, finding.SourceKeys, finding.SourceMetadata
	type pod = *insidePod
	for name, c := range map[string]struct {
		setup  func(pod)
		role   string
		source finding.SourceName
		exit   int
		check  finding.CheckID
	}{
		"irsa":            {pod.irsa, lab.RoleARN("team/api"), web, 0, ""},
		"pod identity":    {pod.podIdentity, "api", agent, 0, ""},
		"another role":    {pod.irsa, "billing", web, 1, finding.PodStaleRole},
		"another account": {pod.irsa, "arn:aws:iam::999999999999:role/api", web, 1, finding.PodStaleRole},
		"the node":        {func(pod) {}, "", node, 1, finding.NoIdentity},
		"nothing":         {func(p pod) { p.Setenv("AWS_EC2_METADATA_DISABLED", "true") }, "", finding.NoSource, 1, finding.NoIdentity},
		"a user's keys":   {func(p pod) { p.irsa(); p.keys("USER") }, "", keys, 1, finding.RoleIgnored},
		"a role's keys":   {func(p pod) { p.irsa(); p.keys("OTHER") }, "", keys, 3, finding.CredentialsShadowed},
		"file and agent":  {func(p pod) { p.podIdentity(); p.profile() }, "", finding.SourceProfile, 1, finding.RoleIgnored},
		"file and irsa":   {func(p pod) { p.irsa(); p.profile() }, "", web, 3, finding.CredentialsShadowed},
		"no such profile": {func(p pod) { p.irsa(); p.Setenv("AWS_PROFILE", "gone") }, "", web, 1, finding.AWSError},
		"no token":        {func(p pod) { p.irsa(); p.Setenv(facts.EnvWebIdentityToken, p.TempDir()+"/x") }, "", web, 1, finding.TokenNotMounted},
		"not a token":     {func(p pod) { p.irsa(); p.Setenv(facts.EnvWebIdentityToken, write(p, "t", podSecret)) }, "", web, 1, finding.TokenNotMounted},
		"expired": {
			func(p pod) { p.irsa(); p.Setenv(facts.EnvWebIdentityToken, p.mint(facts.STSAudience, -time.Hour)) }, "", web, 1, finding.TokenExpired,
		},
		"a profile's role": {func(p pod) {
			p.podIdentity()
			p.Setenv(facts.EnvSharedConfigFile, write(p, "config", "[default]\ncredential_source=EcsContainer\nrole_arn="+lab.RoleARN("api")))
		}, "api", finding.SourceProfile, 0, ""},
		"refused":        {func(p pod) { p.irsa(); p.refuse("AccessDenied") }, "", web, 1, finding.ProbeRefused},
		"throttled":      {func(p pod) { p.irsa(); p.refuse("Throttling") }, "", web, 3, finding.AWSError},
		"no association": {func(p pod) { p.podIdentity(); p.refuse(noAssociation) }, "", agent, 1, finding.AssociationMissing},
		"no agent":       {func(p pod) { p.podIdentity(); p.Setenv(facts.EnvContainerURI, closed) }, "", agent, 1, finding.AgentNotReady},
		"not sts":        {func(p pod) { p.irsa(); p.Setenv(facts.EnvEndpoint, p.url+"/s3") }, "", web, 1, finding.EndpointOverridden},
		"closed":         {func(p pod) { p.irsa(); p.Setenv(facts.EnvEndpoint, closed) }, "", web, 1, finding.EndpointOverridden},
		"agent, no sts":  {func(p pod) { p.podIdentity(); p.Setenv(facts.EnvEndpoint, closed) }, "", agent, 3, finding.EndpointOverridden},
		"untrusted":      {func(p pod) { p.irsa(); p.overTLS() }, "", web, 1, finding.STSUnreachable},
		"trusted":        {func(p pod) { p.irsa(); p.Setenv("AWS_CA_BUNDLE", p.overTLS()) }, "api", web, 0, ""},
		"dead proxy": {
			func(p pod) {
				p.irsa()
				p.Setenv(facts.EnvEndpoint, "https://sts.invalid")
				p.Setenv("HTTPS_PROXY", closed)
			}, "", web, 1, finding.STSUnreachable,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := enterPod(t)
			c.setup(p)
			hidden := []string{podSecret, "eyJ"}
			if p.token != "" {
				hidden = append(hidden, p.token[strings.LastIndex(p.token, "."):])
			}
			run(t, "whoami", "--role", c.role).want(c.exit, "The default chain", string(c.check)).lacks(hidden...)
			o := run(t, "whoami", "--role", c.role, "-o", "json").want(c.exit, `"schemaVersion": 1`).lacks(hidden...)
			got := parse[finding.Whoami](o)
			if checks := strings.Join(findingsIn(o.args, o.out), " "); got.Source != c.source || checks != string(c.check) {
				t.Errorf("want %s and %q from %s", c.source, c.check, o)
			}
			if c.check != "" && !slices.Contains(finding.CheckIDs(), string(c.check)) {
				t.Errorf("%s is not in the catalogue", c.check)
			}
			if asked := p.metadataCalls.Load() > 0; asked != (c.source == node) {
				t.Errorf("instance metadata was asked: %t", asked)
			}
		})
	}
}

func TestWhoamiWaits(t *testing.T) {
	p := enterPod(t)
	p.irsa()
	p.refuse("AccessDenied")
	run(t, "whoami", "--wait", "1ms").want(1, "probe-refused")
	p.refusals.Store(2)
	run(t, "whoami", "--wait", "1h", "--role", "api").want(0, "assumed-role/api/s (attempt 3)")
}
