package aws

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

func TestECRLoginIsAskedOfTheRegistrysRegion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/ecr/") {
			http.Error(w, `{"__type":"AccessDeniedException"}`, http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprintf(w, `{"authorizationData":[{"authorizationToken":%q}]}`, base64.StdEncoding.EncodeToString([]byte("AWS:a:b")))
	}))
	defer server.Close()
	client := newClient(t.Context(), "", sdk.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("x", "x", ""),
	})
	if user, password, err := client.ECRLogin(t.Context(), "111122223333", "eu-west-1"); user != "AWS" || password != "a:b" || err != nil {
		t.Errorf("got %q, %q, %v", user, password, err)
	}
	if _, _, err := client.ECRLogin(t.Context(), "111122223333", "eu-west-2"); !strings.Contains(fmt.Sprint(err), "ecr:GetAuthorizationToken") {
		t.Errorf("a refusal should name the right, got %v", err)
	}
}
