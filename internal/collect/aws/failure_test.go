package aws

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
)

const closedPort = "http://127.0.0.1:1"

// refusal answers every request with an error of IAM or STS, for the SDK to decode.
type refusal struct{ code, message string }

func (r refusal) Do(*http.Request) (*http.Response, error) {
	body := fmt.Sprintf("<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>", r.code, r.message)
	return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func refusedClient(t *testing.T, answer refusal) *Client {
	return newClient(t.Context(), "", sdk.Config{
		Region: "us-east-1", BaseEndpoint: sdk.String(closedPort), HTTPClient: answer,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
}

func TestRefusalsAreWorded(t *testing.T) {
	for _, c := range []struct {
		answer refusal
		want   string
		total  bool
	}{
		{refusal{"AccessDenied", "Not authorized because no identity-based policy allows it"}, "the permission iam:GetRole is missing", false},
		{refusal{"AccessDenied", "Not authorized with an explicit deny in an SCP"}, "iam:GetRole is denied with an explicit deny in an SCP", false},
		{refusal{"NoSuchEntity", "No such role"}, "iam:GetRole failed with NoSuchEntity: No such role", false},
		{refusal{"ExpiredToken", ""}, "the AWS credentials have expired; log in again", true},
		{
			refusal{"SignatureDoesNotMatch", "Signature expired: it is now earlier"},
			"AWS refuses the time in the request's signature; check this machine's clock", true,
		},
		{
			refusal{"SignatureDoesNotMatch", "No match.\nThe canonical string holds a session token"},
			"AWS does not accept the credentials (SignatureDoesNotMatch: No match.); check --profile and --region", true,
		},
	} {
		failed := refusedClient(t, c.answer).getRole("api").failed
		if failed == nil || failed.Error() != c.want || failed.Total != c.total || failed.NotFound() != (c.answer.code == "NoSuchEntity") {
			t.Errorf("%v: got %#v", c.answer, failed)
		}
	}
}

func TestMissingCredentialsAreWorded(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", closedPort)
	noCache := filepath.Join(t.TempDir(), "token.json")
	_, noSession := ssocreds.NewSSOTokenProvider(nil, noCache).RetrieveBearerToken(t.Context())
	legacy := ssocreds.New(nil, "111122223333", "role", closedPort, func(o *ssocreds.Options) { o.CachedTokenFilepath = noCache })
	_, noLegacySession := legacy.Retrieve(t.Context())
	_, noInstance := ec2rolecreds.New().Retrieve(t.Context())
	assuming := refusedClient(t, refusal{"AccessDenied", "Not trusted"}).Assuming("arn:aws:iam::111122223333:role/reader")
	_, notTrusted := assuming.config.Credentials.Retrieve(t.Context())

	const logIn = "the AWS SSO session is missing or has expired; run aws sso login"
	for _, c := range []struct {
		err  error
		want string
	}{
		{noSession, logIn},
		{noLegacySession, logIn},
		{noInstance, "no AWS credentials were found; log in, or choose a profile with --profile"},
		{notTrusted, "STS refuses the role: Not trusted"},
	} {
		if got := credentialsFailure(t.Context(), c.err); got.Error() != c.want {
			t.Errorf("%v: got %q, want %q", c.err, got, c.want)
		}
	}
}
