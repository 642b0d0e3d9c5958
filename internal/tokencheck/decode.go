// Package tokencheck judges a token, and the clients that never refresh theirs.
package tokencheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/token"
)

// TokenQuestion is what is asked of a token.
type TokenQuestion struct {
	// Keys verify the signature, if there are any, and Issuer is whose they are.
	Keys   token.Keys
	Issuer string
	// ForSTS is whether the token is meant to be used for IRSA.
	ForSTS bool
	// Audience is one that the token must have.
	Audience string
	// Role has a trust policy to judge it against.
	Role *facts.Role
}

// TokenReport is the answer of `decode`.
type TokenReport struct {
	SchemaVersion int            `json:"schemaVersion"`
	Kind          token.Kind     `json:"kind"`
	Header        jsontext.Value `json:"header"`
	Claims        jsontext.Value `json:"claims"`
	Expired       bool           `json:"expired"`
	// Signature is "not-checked", "valid" or "invalid".
	Signature string `json:"signature"`
	// ProviderARN is what IAM needs; a token does not name the account.
	ProviderARN string              `json:"providerArn,omitempty"`
	Trust       finding.Verdict     `json:"trust,omitempty"`
	Findings    []finding.Finding   `json:"findings"`
	Unchecked   []finding.Unchecked `json:"unchecked"`

	Token   *token.Token    `json:"-"`
	Now     time.Time       `json:"-"`
	Summary finding.Summary `json:"-"`
}

// The states of a signature.
const (
	SignatureNotChecked = "not-checked"
	SignatureValid      = "valid"
	SignatureInvalid    = "invalid"
)

// clockSkew is how far past its expiry STS still takes a token.
const clockSkew = 5 * time.Minute

// CheckToken judges a token.
func CheckToken(ix *index.Index, t *token.Token, question TokenQuestion) *TokenReport {
	r := &TokenReport{
		SchemaVersion: finding.SchemaVersion, Kind: t.Kind, Header: t.Header, Claims: t.Claims,
		Expired: t.Expired(ix.Now), Signature: SignatureNotChecked, Token: t, Now: ix.Now,
	}
	if strings.HasPrefix(t.Issuer, "https://") && (t.Kind == token.IRSA || t.Kind == token.OIDC) {
		account := facts.NewAccount(facts.PartitionOf(t.Region), "<account>")
		if question.Role != nil {
			account = cmp.Or(facts.AccountOf(question.Role.ARN), account)
		}
		r.ProviderARN = account.ProviderARN(t.Issuer)
	}
	if t.Unsigned && question.Keys == nil {
		r.Unchecked = []finding.Unchecked{{What: "the signature", Why: "it is missing, cut off or replaced, so nothing would accept this copy"}}
	}
	r.judgeTimes()
	if missing := t.MissingClaims(); len(missing) > 0 {
		r.fault(finding.TokenClaimMissing, "the token lacks the required "+strings.Join(missing, ", "), "use a projected service account token")
	}
	if question.Keys != nil {
		r.judgeSignature(question)
	}
	podIdentity := false
	if question.Role != nil && t.Kind == token.PodIdentity {
		parsed, err := ix.Policy(question.Role)
		podIdentity = err == nil && parsed.TrustsPodIdentity()
	}
	if r.judgeAudience(question, (question.ForSTS || question.Role != nil) && !podIdentity) && question.Role != nil && len(t.MissingClaims()) == 0 {
		trial := diagnose.CheckTrust(ix, chain.TrustQuery{
			Role: question.Role, ServiceAccount: cmp.Or(t.ServiceAccount, facts.Key{Name: t.Subject}), PodIdentity: podIdentity,
			Token: policy.WebIdentity{Issuer: t.Issuer, Subject: t.Subject, Audience: t.Audience(), Foreign: t.ServiceAccount == facts.Key{}},
		})
		r.Trust, r.Findings, r.Unchecked, r.Summary = trial.Identities[0].Verdict, append(r.Findings, trial.Findings...), append(trial.Unchecked, r.Unchecked...), trial.Summary
	}
	finding.SortFindings(r.Findings)
	return r
}

func (r *TokenReport) fault(check finding.CheckID, message, help string) *finding.Finding {
	fault := finding.Finding{Check: check, Severity: finding.Error, Message: message, Help: help}
	if account := r.Token.ServiceAccount; account != (facts.Key{}) {
		fault.ServiceAccounts = []string{account.String()}
	}
	r.Findings = append(r.Findings, fault)
	return &r.Findings[len(r.Findings)-1]
}

func (r *TokenReport) judgeTimes() {
	t, now := r.Token, r.Now.Unix()
	switch {
	case r.Expired:
		fault := r.fault(finding.TokenExpired, fmt.Sprintf("the token expired %s ago", finding.Span(now-t.Expires.Unix())), "get a fresh one; in a pod, read the file again")
		if r.Now.Sub(t.Expires) < clockSkew && t.Kind == token.IRSA {
			fault.Notes = []string{"STS allows 5 minutes for clock skew, so it may still work"}
		}
	case t.NotBefore.After(r.Now.Add(clockSkew)):
		r.fault(finding.TokenExpired, fmt.Sprintf("the token is not valid for another %s", finding.Span(t.NotBefore.Unix()-now)), "check this machine's clock, or --at")
	case !t.WarnAfter.IsZero() && r.Now.After(t.WarnAfter):
		elapsed := now - t.WarnAfter.Unix()
		fault := r.fault(finding.StaleToken, fmt.Sprintf("the token should have been refreshed %s ago", finding.Span(elapsed)), "read the token file again; the kubelet has a newer one")
		if fault.Severity = finding.Warning; t.Region != "" {
			fault.Severity = staleSeverity(staleLimit - elapsed)
			fault.Notes = []string{"EKS refuses it after 90 days, whatever exp says"}
		}
	}
}

func (r *TokenReport) judgeSignature(question TokenQuestion) {
	r.Signature = SignatureValid
	err := r.Token.Verify(question.Keys)
	if err == nil && question.Issuer != "" && !facts.SameIssuer(strings.TrimSuffix(question.Issuer, "/"), strings.TrimSuffix(r.Token.Issuer, "/")) {
		err = fmt.Errorf("it names another issuer than %s", question.Issuer)
	}
	if err != nil {
		r.Signature = SignatureInvalid
		r.fault(finding.TokenSignatureInvalid, "the token does not verify: "+err.Error(), "do not trust its claims; take a fresh token, and check that the keys are its issuer's")
	}
}

// judgeAudience reports whether the token is fit for what it is meant for.
func (r *TokenReport) judgeAudience(question TokenQuestion, forSTS bool) bool {
	t := r.Token
	const help = "use the file that " + facts.EnvWebIdentityToken + " names"
	unfit := map[token.Kind]string{
		token.PodIdentity:   "a Pod Identity token goes to the agent, not to STS",
		token.KubernetesAPI: "this token is for the Kubernetes API, not for STS",
		token.LegacySecret:  "a legacy Secret token has no audience, and can never be used for IRSA",
		token.EKSLogin:      "a login token is for the cluster, and assumes no role",
	}[t.Kind]
	switch {
	case question.Audience != "" && !slices.Contains(t.Audiences, question.Audience):
		fault := r.fault(finding.TokenAudienceWrong, "the token is for another audience", help)
		fault.Expected, fault.Found = finding.Labelled("you expect", question.Audience), finding.Labelled("token carries", strings.Join(t.Audiences, ", "))
	case forSTS && unfit != "" && question.Audience == "":
		r.fault(finding.TokenAudienceWrong, unfit, help)
	case (forSTS || t.Kind == token.IRSA) && len(t.Audiences) > 1 && t.AuthorizedParty == "":
		r.fault(finding.TokenAudienceWrong, "the token has several audiences and no azp, which STS refuses", "request the token for one audience")
	default:
		return true
	}
	return false
}
