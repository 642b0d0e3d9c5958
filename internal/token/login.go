package token

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	loginPrefix = "k8s-aws-v1."
	// loginLifetime holds whatever X-Amz-Expires says.
	loginLifetime = 15 * time.Minute
)

// parseLogin reads the presigned GetCallerIdentity URL of `aws eks get-token`.
// The URL is a live credential, so only these few parts of it are kept.
func parseLogin(encoded string) (*Token, error) {
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return nil, errCutOff
	}
	address, err := url.Parse(string(text))
	if err != nil || address.Host == "" {
		return nil, errors.New("the login token holds no presigned URL")
	}
	query := address.Query()
	signed, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	if err != nil || query.Get("X-Amz-Signature") == "" {
		return nil, errCutOff
	}
	t := &Token{Kind: EKSLogin, Header: []byte("{}"), IssuedAt: signed, Expires: signed.Add(loginLifetime)}
	if scope := strings.Split(query.Get("X-Amz-Credential"), "/"); len(scope) == 5 {
		t.Region = scope[2]
	}
	t.Claims, err = json.Marshal(struct {
		Host          string `json:"host"`
		Action        string `json:"action"`
		Region        string `json:"region"`
		Date          string `json:"date"`
		SignedHeaders string `json:"signedHeaders"`
	}{address.Hostname(), query.Get("Action"), t.Region, query.Get("X-Amz-Date"), query.Get("X-Amz-SignedHeaders")})
	if err != nil {
		return nil, errors.New("the login token is damaged")
	}
	return t, nil
}
