// Package whoami follows this process's own way to AWS credentials, as an SDK would.
package whoami

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// UsualTokenFiles are where the webhook mounts a token.
var UsualTokenFiles = []string{
	"/var/run/secrets/eks.amazonaws.com/serviceaccount/token",
	"/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token",
}

// Question is what is asked of the process's environment.
type Question struct {
	// Role is the name or the ARN that the caller must have, if any.
	Role string
	Now  time.Time
	// TokenFiles show that the pod has a role, even if its variables were cleared.
	TokenFiles []string
	// Resolver is nil for the system's.
	Resolver *net.Resolver
}

// attempt is one pass along the way.
type attempt struct {
	Question
	ctx    context.Context
	result finding.Whoami
	env    config.EnvConfig
	// profile is the shared one in use, which may be empty.
	profile config.SharedConfig
	sdk     aws.Config
	sts     endpoint
	// stsOverride is nil for the region's own endpoint.
	stsOverride *string
	// secrets are taken out of whatever a server or a library says.
	secrets []string
	// doubts about the token count only if it is then refused, since a provider may take any audience.
	doubts []finding.Finding
}

// step adds one link, and reports whether the way goes on.
type step struct {
	link string
	run  func(link string) bool
}

// Ask makes one attempt. Whatever goes wrong is a part of its answer.
func Ask(ctx context.Context, question Question) *finding.Whoami {
	a := &attempt{Question: question, ctx: ctx}
	a.result = finding.Whoami{SchemaVersion: finding.SchemaVersion, Verdict: finding.OK, ExpectedRole: question.Role}
	going := a.chooseSource("source")
	for _, next := range a.steps() {
		if going {
			going = next.run(next.link)
		} else {
			a.result.Links = append(a.result.Links, finding.Link{Name: next.link, Verdict: finding.NotReached})
		}
	}
	a.judgeShadowing()
	for i := range a.result.Findings {
		fault := &a.result.Findings[i]
		if account := a.result.Token.ServiceAccount; account != (facts.Key{}) {
			fault.ServiceAccounts = []string{account.String()}
		}
		switch fault.Severity {
		case finding.Error:
			a.result.Verdict = finding.Broken
		case finding.Warning:
			a.result.Verdict = finding.Worse(a.result.Verdict, finding.Unknown)
		}
	}
	finding.SortFindings(a.result.Findings)
	return &a.result
}

func (a *attempt) steps() []step {
	token, settings := []step{{"token", a.checkToken}}, []step{{"settings", a.configure}}
	credentials, caller := []step{{"credentials", a.getCredentials}}, []step{{"caller", a.identify}}
	sts := a.wayTo("STS", func() endpoint { return a.sts })
	switch a.result.Source {
	case finding.SourceWebIdentity:
		return slices.Concat(token, settings, sts, credentials, caller)
	case finding.SourceContainer:
		return slices.Concat(token, settings, a.wayTo("agent", a.agent), credentials, sts, caller)
	case finding.NoSource:
		return slices.Concat(credentials, caller)
	}
	return slices.Concat(settings, credentials, sts, caller)
}

func (a *attempt) pass(link, detail string) bool {
	a.result.Links = append(a.result.Links, finding.Link{Name: link, Verdict: finding.OK, Detail: detail})
	return true
}

// stop ends the way at a link, which is broken for an error and unknown for a warning.
func (a *attempt) stop(link, detail string, fault finding.Finding) bool {
	fault.Severity = cmp.Or(fault.Severity, finding.Error)
	verdict := finding.Broken
	if fault.Severity != finding.Error {
		verdict = finding.Unknown
	}
	a.result.Links = append(a.result.Links, finding.Link{Name: link, Verdict: verdict, Detail: detail})
	a.report(fault)
	return false
}

func (a *attempt) report(fault finding.Finding) { a.result.Findings = append(a.result.Findings, fault) }
