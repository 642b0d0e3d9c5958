package token

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/golang-jwt/jwt/v5"

	"github.com/irsactl/irsactl/internal/input"
)

// Keys are an issuer's public keys.
type Keys []jose.JSONWebKey

// ParseKeys reads a JWKS. As RFC 7517 asks, keys of unknown types are passed over.
func ParseKeys(text []byte) (Keys, error) {
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if json.Unmarshal(text, &set) != nil || len(set.Keys) == 0 {
		return nil, errors.New(`not a JWKS, which is a JSON object with a list of "keys"`)
	}
	var keys Keys
	for _, entry := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(entry) == nil {
			if public := key.Public(); public.Valid() && key.Use != "enc" {
				keys = append(keys, public)
			}
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("the JWKS has no public signing key")
	}
	return keys, nil
}

// Missing returns the ids of the keys that others lacks.
func (k Keys) Missing(others Keys) []string {
	var ids []string
	for _, key := range k {
		if !slices.ContainsFunc(others, func(other jose.JSONWebKey) bool { return fingerprint(other) == fingerprint(key) }) {
			ids = append(ids, key.KeyID)
		}
	}
	return ids
}

func fingerprint(key jose.JSONWebKey) string {
	// A key that parsed as valid always has one.
	sum, _ := key.Thumbprint(crypto.SHA256)
	return string(sum)
}

// Only public-key algorithms: with HMAC, the public key itself could sign.
var algorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Verify returns why the signature is not that of one of the keys, or nil.
func (t *Token) Verify(keys Keys) error {
	if !slices.Contains(algorithms, t.algorithm) {
		return fmt.Errorf("its algorithm is %q, which proves nothing about its issuer", t.algorithm)
	}
	var candidates jwt.VerificationKeySet
	for _, key := range keys {
		if key.KeyID == t.keyID || key.KeyID == "" || t.keyID == "" {
			candidates.Keys = append(candidates.Keys, key.Key)
		}
	}
	if len(candidates.Keys) == 0 {
		return errors.New("no key has its key id, so it is from another issuer, or its key was rotated out")
	}
	parser := jwt.NewParser(jwt.WithValidMethods(algorithms), jwt.WithoutClaimsValidation(), jwt.WithStrictDecoding())
	if _, err := parser.Parse(t.raw, func(*jwt.Token) (any, error) { return candidates, nil }); err != nil {
		return errors.New("it was altered, or signed with another key")
	}
	return nil
}

// FetchKeys reads an issuer's discovery document and the keys that it points to.
// The issuer must come from the user or the cluster, never from a token.
func FetchKeys(ctx context.Context, issuer string) (Keys, error) {
	body, err := fetch(ctx, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration")
	if err != nil {
		return nil, err
	}
	var discovery struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	if json.Unmarshal(body, &discovery) != nil || discovery.Keys == "" {
		return nil, fmt.Errorf("%s has no discovery document with a jwks_uri", issuer)
	}
	if strings.TrimSuffix(discovery.Issuer, "/") != strings.TrimSuffix(issuer, "/") {
		return nil, fmt.Errorf("the discovery document at %s is that of %s", issuer, discovery.Issuer)
	}
	if body, err = fetch(ctx, discovery.Keys); err != nil {
		return nil, err
	}
	keys, err := ParseKeys(body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", discovery.Keys, err)
	}
	return keys, nil
}

// requireTLS lets plain HTTP through only on this machine, where nobody can
// swap the keys on their way.
func requireTLS(address *url.URL) error {
	ip, _ := netip.ParseAddr(address.Hostname())
	if address.Scheme != "https" && !ip.IsLoopback() && address.Hostname() != "localhost" {
		return fmt.Errorf("%s is not an https URL", address)
	}
	return nil
}

func fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if err := requireTLS(request.URL); err != nil {
		return nil, err
	}
	client := http.Client{Timeout: 10 * time.Second, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 {
			return errors.New("too many redirects")
		}
		return requireTLS(next.URL)
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch %s: %w", address, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", address, response.Status)
	}
	return input.ReadAll(response.Body, address, MaxSize)
}
