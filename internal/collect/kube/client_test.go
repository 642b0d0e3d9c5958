package kube

import (
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/irsactl/irsactl/internal/facts"
)

const closedPort = "https://127.0.0.1:1"

// answering stands in for the network, under client-go's own handling of an answer.
type answering func(*http.Request) (status int, body io.Reader)

func (a answering) RoundTrip(request *http.Request) (*http.Response, error) {
	status, body := a(request)
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
}

func clientOf(t *testing.T, answer answering) *Client {
	t.Helper()
	client, err := newClient(&rest.Config{Host: closedPort, WrapTransport: func(http.RoundTripper) http.RoundTripper { return answer }})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAnAnswerThatBreaksOffIsAskedForAgain(t *testing.T) {
	bodies := []io.Reader{iotest.ErrReader(io.ErrUnexpectedEOF), strings.NewReader(`{"issuer":"https://issuer.test"}`)}
	client := clientOf(t, func(*http.Request) (int, io.Reader) {
		body := bodies[0]
		bodies = bodies[1:]
		return http.StatusOK, body
	})
	if issuer, err := client.Issuer(t.Context()); issuer != "https://issuer.test" {
		t.Errorf("got %q, %v", issuer, err)
	}
}

func TestRefusalsAreWorded(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusForbidden:    "the permission to get /openid/v1/jwks is missing",
		http.StatusUnauthorized: "the cluster does not accept the credentials, which may have expired; log in again",
	} {
		client := clientOf(t, func(*http.Request) (int, io.Reader) { return status, http.NoBody })
		if _, err := client.Keys(t.Context()); err == nil || err.Error() != want {
			t.Errorf("%d: got %v", status, err)
		}
	}
}

func TestAFailedLoginCommandIsWordedInOneLine(t *testing.T) {
	client, err := newClient(&rest.Config{Host: closedPort, ExecProvider: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: filepath.Join(t.TempDir(), "absent"),
		InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}})
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.Keys(t.Context())
	if err == nil || !strings.HasPrefix(err.Error(), "the kubeconfig's login command failed (") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
}

func TestNamesOfACustomKindComeFromTheServedVersion(t *testing.T) {
	bodies := map[string]string{
		"/apis": `{"groups":[{"name":"external-secrets.io","versions":[{"version":"v1beta1"}]}]}`,
		"/apis/external-secrets.io/v1beta1/namespaces/shop/secretstores": `{
			"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadataList","items":[{"metadata":{"name":"aws"}}]}`,
	}
	client := clientOf(t, func(request *http.Request) (int, io.Reader) {
		if body, served := bodies[request.URL.Path]; served {
			return http.StatusOK, strings.NewReader(body)
		}
		return http.StatusNotFound, http.NoBody
	})
	names := client.NamesOf(t.Context(), facts.Ref{Kind: "SecretStore", Group: "external-secrets.io"}, "shop")
	if !slices.Equal(names, []string{"aws"}) {
		t.Errorf("got %q", names)
	}
}
