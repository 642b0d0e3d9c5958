// Package token decodes, classifies and verifies the tokens that pods and people
// hold. No error or field of it repeats a signature.
package token

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/golang-jwt/jwt/v5"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// MaxSize is the most text read in search of a token. STS takes 20,000 characters.
const MaxSize = 1 << 20

// maxDepth is far beyond any real claim, and keeps the printed form small.
const maxDepth = 32

// Kind is what a token is for.
type Kind string

// The kinds of token.
const (
	IRSA          Kind = "irsa"
	PodIdentity   Kind = "pod-identity"
	KubernetesAPI Kind = "kubernetes-api"
	LegacySecret  Kind = "legacy-secret"
	EKSLogin      Kind = "eks-login"
	OIDC          Kind = "oidc"
)

// Token is a decoded token. Nothing in it has been verified.
type Token struct {
	Kind Kind
	// Header and Claims are as in the token.
	Header, Claims jsontext.Value

	Issuer, Subject, AuthorizedParty string
	Audiences                        []string
	ServiceAccount                   facts.Key
	Pod, Node, Region                string
	// A time is zero if the token lacks it.
	IssuedAt, NotBefore, WarnAfter, Expires time.Time
	// Unsigned is whether the signature is too short to be one.
	Unsigned bool

	algorithm, keyID, raw string
}

type named struct {
	Name string `json:"name"`
}

type claims struct {
	jwt.RegisteredClaims
	AuthorizedParty string `json:"azp"`
	Kubernetes      *struct {
		Pod       named            `json:"pod"`
		Node      named            `json:"node"`
		WarnAfter *jwt.NumericDate `json:"warnafter"`
	} `json:"kubernetes.io"`
}

var errCutOff = hint.With(errors.New("the token is cut off"), "copy it again, or pipe it: a terminal or a log may have shortened it")

// Parse finds the token in text and decodes it.
func Parse(text string) (*Token, error) {
	raw, err := extract(text)
	if err != nil {
		return nil, err
	}
	if login, ok := strings.CutPrefix(raw, loginPrefix); ok {
		return parseLogin(login)
	}
	parts := strings.Split(raw, ".")
	switch {
	case len(parts) < 3:
		return nil, errCutOff
	case len(parts) == 5 && !strings.Contains(parts[2], "eyJ"):
		return nil, errors.New("the token is encrypted (JWE), and only its recipient can read it")
	case len(parts) > 3:
		return nil, hint.With(errors.New("the input has more parts than one token"), "give one token at a time")
	}
	t := &Token{raw: raw}
	var header struct {
		Algorithm string `json:"alg"`
		KeyID     string `json:"kid"`
	}
	var body claims
	if t.Header, err = decodePart(parts[0], "header", &header); err != nil {
		return nil, err
	}
	if t.Claims, err = decodePart(parts[1], "claims", &body); err != nil {
		return nil, err
	}
	t.algorithm, t.keyID = header.Algorithm, header.KeyID
	t.fill(&body)
	return t, t.checkSignatureLength(parts[2])
}

// extract takes a token out of the quotes, prefixes, line breaks and base64 that
// it arrives in.
func extract(text string) (string, error) {
	match := regexp.MustCompile(`(?:^|[^\w+/.-])((?:eyJ|ZXlK|` + regexp.QuoteMeta(loginPrefix) + `)[\w+/.=\s\\-]*)(:?)`).FindStringSubmatch(text)
	switch {
	case strings.TrimSpace(text) == "":
		return "", hint.With(errors.New("the input is empty"), "check that the command that should have printed the token succeeded")
	case match == nil && strings.Count(text, ".") == 2 && len(strings.Fields(text)) == 1 && len(text) > 40:
		return strings.TrimSpace(text), nil
	case match == nil:
		return "", hint.With(errors.New("the input holds no token, or only the end of one that is cut off"), "a token starts with eyJ or "+loginPrefix)
	}
	pieces := strings.Fields(strings.NewReplacer(`\n`, " ", `\r`, " ", `\`, " ").Replace(match[1]))
	// In YAML, the last word before a colon is the next key.
	if match[2] != "" && len(pieces) > 1 {
		pieces = pieces[:len(pieces)-1]
	}
	raw := strings.Join(pieces, "")
	if strings.HasSuffix(raw, "...") {
		return "", errCutOff
	}
	if !strings.HasPrefix(raw, "ZXlK") {
		return strings.ReplaceAll(raw, "=", ""), nil
	}
	decoded, err := base64.StdEncoding.DecodeString(raw)
	if err != nil {
		return "", errCutOff
	}
	return extract(string(decoded))
}

func decodePart[T any](part, name string, target *T) (jsontext.Value, error) {
	text, err := jwt.NewParser().DecodeSegment(part)
	decoder := jsontext.NewDecoder(strings.NewReader(string(text)))
	for more := err == nil; more; more = err == nil && decoder.StackDepth() > 0 {
		if _, err = decoder.ReadToken(); decoder.StackDepth() > maxDepth {
			return nil, fmt.Errorf("the token's %s are nested deeper than the limit of %d levels", name, maxDepth)
		}
	}
	if err != nil || jsontext.Value(text).Kind() != '{' {
		return nil, hint.With(fmt.Errorf("the token's %s part is not a JSON object with unique keys", name), "the token is damaged, or part of it is cut off; copy it again")
	}
	err = json.Unmarshal(text, target)
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, fmt.Errorf("%q in the token's %s has the wrong type", mismatch.JSONPointer.LastToken(), name)
	}
	if err != nil {
		return nil, fmt.Errorf("the token's %s part has text after its JSON", name)
	}
	return text, nil
}

// lastMoment is the end of the year 9999, past which a time has no ISO 8601 form.
var lastMoment = time.Unix(253402300799, 0)

func timeOf(date *jwt.NumericDate) time.Time {
	switch {
	case date == nil:
		return time.Time{}
	case date.Unix() > lastMoment.Unix():
		return lastMoment.UTC()
	}
	return time.Unix(max(0, date.Unix()), 0).UTC()
}

func (t *Token) fill(c *claims) {
	t.Issuer, t.Subject, t.Audiences, t.AuthorizedParty = c.Issuer, c.Subject, c.Audience, c.AuthorizedParty
	t.IssuedAt, t.NotBefore, t.Expires = timeOf(c.IssuedAt), timeOf(c.NotBefore), timeOf(c.ExpiresAt)
	t.Region, _, _ = facts.ParseEKSIssuer(c.Issuer)
	t.ServiceAccount, _ = facts.ParseSubject(c.Subject)
	if k := c.Kubernetes; k != nil {
		t.Pod, t.Node, t.WarnAfter = k.Pod.Name, k.Node.Name, timeOf(k.WarnAfter)
	}
	audience := func(is func(string) bool) bool { return slices.ContainsFunc(t.Audiences, is) }
	switch {
	case c.Issuer == "kubernetes/serviceaccount":
		t.Kind = LegacySecret
	case c.Kubernetes == nil && t.ServiceAccount == facts.Key{}:
		t.Kind = OIDC
	case slices.Contains(t.Audiences, facts.PodIdentityService):
		t.Kind = PodIdentity
	case !t.WarnAfter.IsZero():
		t.Kind = KubernetesAPI
	case audience(func(a string) bool { return strings.HasPrefix(a, "sts.") || a == "amazonaws.com" || a == "openshift" }):
		t.Kind = IRSA
	case audience(func(a string) bool { return a == c.Issuer || strings.Contains(a, "kubernetes.default") }):
		t.Kind = KubernetesAPI
	default:
		t.Kind = OIDC
	}
}

// signatureSizes are the bytes of a whole signature. RSA's is that of its key,
// and 2,048 bits is the least that issuers use.
var signatureSizes = map[string]int{
	"RS256": 256, "RS384": 256, "RS512": 256, "PS256": 256, "PS384": 256, "PS512": 256, "ES256": 64, "ES384": 96, "ES512": 132, "EdDSA": 64,
}

// checkSignatureLength tells a signature that lost its end from one that was taken
// off, or replaced by a word or a hash, as people do before they share a token.
func (t *Token) checkSignatureLength(signature string) error {
	// What was decoded before any error is enough to tell text from noise.
	decoded, _ := base64.RawURLEncoding.DecodeString(signature)
	switch size := base64.RawURLEncoding.DecodedLen(len(signature)); {
	case size > 0 && size >= signatureSizes[t.algorithm]:
	case size <= 16, size == 32, size == 64, utf8.Valid(decoded):
		t.Unsigned = true
	default:
		return errCutOff
	}
	return nil
}

// Audience is what STS tests as the aud key: azp if there is one.
func (t *Token) Audience() string {
	if len(t.Audiences) == 0 {
		return t.AuthorizedParty
	}
	return cmp.Or(t.AuthorizedParty, t.Audiences[0])
}

// Expired reports whether the token's lifetime is over.
func (t *Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// MissingClaims returns those that an ID token must have, and this one lacks.
func (t *Token) MissingClaims() []string {
	var missing []string
	for i, present := range []bool{t.Issuer != "", t.Subject != "", len(t.Audiences) > 0, !t.Expires.IsZero(), !t.IssuedAt.IsZero()} {
		if !present && t.Kind != LegacySecret && t.Kind != EKSLogin {
			missing = append(missing, []string{"iss", "sub", "aud", "exp", "iat"}[i])
		}
	}
	return missing
}

// Resembles reports whether text has the start of a token in it.
func Resembles(text string) bool {
	return strings.Contains(text, "eyJ") || strings.Contains(text, "ZXlK") || strings.Contains(text, loginPrefix)
}
