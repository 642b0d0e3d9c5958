package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/token"
	"github.com/irsactl/irsactl/internal/tokencheck"
)

var tokenKinds = map[token.Kind][2]string{
	token.IRSA:          {"IRSA token", "An SDK exchanges it at STS for a role whose trust policy admits its subject."},
	token.PodIdentity:   {"Pod Identity token", "An SDK gives it to the agent on its node. It names no role, and STS does not take it."},
	token.KubernetesAPI: {"Kubernetes API token", "It is for calls to the API server, and is not the token for AWS."},
	token.LegacySecret:  {"Legacy Secret token", "It is for calls to the API server, never expires, and can never be used for IRSA."},
	token.EKSLogin:      {"EKS login token", "It is a presigned STS request from `aws eks get-token`, not a JWT. It logs in to one cluster for 15 minutes."},
	token.OIDC:          {"OIDC ID token", "It proves its subject to its audience. STS takes it if IAM has a provider for its issuer and that audience."},
}

// Token writes what a token is, whose, and for how long.
func (p *Printer) Token(r *tokencheck.TokenReport) {
	t := r.Token
	p.heading(tokenKinds[t.Kind][0])
	p.hanging("", tokenKinds[t.Kind][1])
	p.gap()
	p.field("subject", t.Subject)
	p.field("namespace", t.ServiceAccount.Namespace)
	p.field("service account", t.ServiceAccount.Name)
	p.field("pod", t.Pod)
	p.field("node", t.Node)
	p.field("audience", strings.Join(t.Audiences, ", "))
	p.field("issuer", t.Issuer)
	p.field("region", t.Region)
	p.field("provider", r.ProviderARN)
	p.moment("issued", t.IssuedAt, r.Now)
	p.moment("not before", t.NotBefore, r.Now)
	p.moment("warn after", t.WarnAfter, r.Now)
	p.moment("expires", t.Expires, r.Now)
	signature := map[string]string{
		tokencheck.SignatureNotChecked: "not checked; --verify checks it", tokencheck.SignatureValid: "valid", tokencheck.SignatureInvalid: "NOT valid",
	}[r.Signature]
	if t.Kind == token.EKSLogin {
		signature = "not checked; only STS can"
	}
	p.field("signature", signature)
	p.field("trust policy", map[finding.Verdict]string{finding.OK: "admits it", finding.Broken: "refuses it", finding.Unknown: "may or may not admit it"}[r.Trust])
	if !t.WarnAfter.IsZero() {
		p.Paragraph("warnafter is the real end of its life: a client should read the token again every hour. exp is set far later, up to a year, " +
			"to spare clients that do not, and EKS refuses the token after 90 days.")
	}
	if t.Kind != token.EKSLogin {
		p.document("Header", t.Header)
	}
	p.document("Claims", t.Claims)
	p.Findings(r.Findings)
	p.Unchecked(r.Unchecked)
}

func (p *Printer) moment(name string, at, now time.Time) {
	if at.IsZero() {
		return
	}
	relative := finding.Span(now.Unix()-at.Unix()) + " ago"
	if at.After(now) {
		relative = "in " + finding.Span(at.Unix()-now.Unix())
	}
	p.field(name, fmt.Sprintf("%s (%s)", at.Format(time.RFC3339), relative))
}

func (p *Printer) document(name string, text jsontext.Value) {
	p.heading(name)
	text = text.Clone()
	// It was parsed when the token was.
	_ = text.Indent(jsontext.WithIndent("  "))
	for line := range strings.SplitSeq(string(text), "\n") {
		p.line("  " + Plain(line))
	}
}
