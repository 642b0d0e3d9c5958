package token

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

var subject = jwt.RegisteredClaims{Issuer: "https://issuer.test", Subject: "system:serviceaccount:a:b", Audience: []string{"sts.amazonaws.com"}}

func signed(t testing.TB) string {
	text, err := jwt.NewWithClaims(jwt.SigningMethodRS256, subject).SignedString(signingKey())
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestTokensAsPeopleGetThem(t *testing.T) {
	raw := signed(t)
	wrapped := func(text string) string { return regexp.MustCompile(".{64}").ReplaceAllString(text, "$0\r\n") }
	encoded := base64.StdEncoding.EncodeToString([]byte(raw))
	for _, text := range []string{
		raw + "\r\n", `"` + raw + `"`, "'" + raw + "'", "“" + raw + "”", "Authorization: Bearer " + raw, "bearer " + raw, wrapped(raw), encoded, wrapped(encoded),
		`{"status":{"token":"` + raw + `"}}`, "Defaulted container \"app\" out of: app, mesh\r\n" + raw, "data:\n  token: " + encoded + "\nkind: Secret\n", "TOKEN=" + raw,
	} {
		if got, err := Parse(text); err != nil || got.raw != raw || got.Kind != IRSA {
			t.Errorf("%.50q: %v", text, err)
		}
	}
}

func TestACutOffTokenIsCalledCutOff(t *testing.T) {
	raw := signed(t)
	for end := len("eyJ"); end < len(raw); end++ {
		got, err := Parse(raw[:end])
		if err == nil && !got.Unsigned || err != nil && !strings.Contains(err.Error(), "cut off") {
			t.Errorf("cut at %d of %d: %v", end, len(raw), err)
		}
	}
}

func TestOnlyPublicKeySignaturesVerify(t *testing.T) {
	keys := Keys{{Key: &signingKey().PublicKey}}
	none, _ := jwt.NewWithClaims(jwt.SigningMethodNone, subject).SignedString(jwt.UnsafeAllowNoneSignatureType)
	hmac, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, subject).SignedString(x509.MarshalPKCS1PublicKey(&signingKey().PublicKey))
	for text, valid := range map[string]bool{signed(t): true, none: false, hmac: false} {
		parsed, err := Parse(text)
		if err != nil || (parsed.Verify(keys) == nil) != valid {
			t.Errorf("%s: want valid to be %t (%v)", text, valid, err)
		}
	}
	if _, err := ParseKeys([]byte(`{"keys":[{"kty":"oct","k":"c2VjcmV0"}]}`)); err == nil {
		t.Error("a shared secret is not a public key")
	}
}

func FuzzParse(f *testing.F) {
	segment := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	f.Add(signed(f), `{"sub":"system:serviceaccount:a:b","aud":["x"],"exp":1e3,"kubernetes.io":{"warnafter":1}}`)
	f.Add(loginPrefix+segment("https://sts.test/?X-Amz-Date=20270102T000000Z&X-Amz-Signature=1&X-Amz-Credential=a/b/c/d/e"), `{"iss":"kubernetes/serviceaccount"}`)
	f.Fuzz(func(t *testing.T, text, claims string) {
		for _, candidate := range []string{text, segment(`{"alg":"none"}`) + "." + segment(claims) + "."} {
			parsed, err := Parse(candidate)
			if err == nil && (parsed.Kind == "" || !parsed.Header.IsValid() || !parsed.Claims.IsValid() || parsed.Expires.Year() > 9999) {
				t.Fatalf("got %+v", parsed)
			}
		}
	})
}
