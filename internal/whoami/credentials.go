package whoami

import (
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/recognise"
	"github.com/irsactl/irsactl/internal/shell"
)

func (a *attempt) getCredentials(link string) bool {
	got, err := a.sdk.Credentials.Retrieve(a.ctx)
	if err == nil && !got.HasKeys() {
		err = errors.New("the answer has no keys")
	}
	if err == nil {
		a.secrets = append(a.secrets, got.AccessKeyID, got.SecretAccessKey, got.SessionToken)
		detail := "from " + sourceWords[a.result.Source]
		if got.CanExpire && got.Expires.After(a.Now) {
			detail += ", good for " + finding.Span(got.Expires.Unix()-a.Now.Unix())
		}
		return a.pass(link, detail)
	}
	if a.result.Source == finding.SourceMetadata {
		return a.stop(link, "instance metadata gives none: "+a.cause(err), a.withoutRole("the process finds no credentials"))
	}
	if a.result.Source == finding.SourceWebIdentity && a.has(finding.SourceMetadata) {
		a.result.OtherSDKs = append(a.result.OtherSDKs, "when web identity fails, Java and C++ move on, usually to the node's role")
	}
	asked := a.sts
	if a.result.Source == finding.SourceContainer {
		asked = a.agent()
	}
	return a.stop(link, a.cause(err), a.refusal(asked, err))
}

// checkOfAnswer has the answers that name their cause.
var checkOfAnswer = map[facts.ErrorKind]finding.CheckID{
	facts.NoProviderFound: finding.ProviderMissing, facts.AudienceRefused: finding.ProviderAudienceMissing,
	facts.TokenExpired: finding.TokenExpired, facts.NoAssociationFound: finding.AssociationMissing,
	facts.WebIdentityRefused: finding.ProbeRefused, facts.PodIdentityRefused: finding.ProbeRefused, facts.NodeMayNotAuth: finding.ProbeRefused,
}

// refusal is the finding for a call that failed although its endpoint could be reached.
func (a *attempt) refusal(asked endpoint, err error) finding.Finding {
	said, who := a.cause(err), "STS"
	if !asked.isSTS {
		who = "the agent"
	}
	fault := finding.Finding{
		Check: finding.AWSError, Message: who + " answers: " + said, Help: "ask `irsactl doctor`, from outside the pod, which link it is",
	}
	if account := a.result.Token.ServiceAccount; account != (facts.Key{}) {
		fault.Commands = []string{"irsactl doctor " + shell.Quote("sa/"+account.Name) + " -n " + shell.Quote(account.Namespace)}
	}
	api, answered := errors.AsType[smithy.APIError](err)
	response, responded := errors.AsType[statusError](err)
	_, isNetwork := errors.AsType[net.Error](err)
	_, isProcess := errors.AsType[*processcreds.ProviderError](err)
	_, _, proxied := asked.firstHop()
	status := 0
	if responded {
		status = response.HTTPStatusCode()
	}
	switch {
	case isProcess, a.result.Source == finding.SourceProfile && !answered && status == 0:
		fault.Message, fault.Help = "the profile "+a.profileName()+" gives no credentials: "+said, "mend the profile, or remove it"
		return fault
	case !answered && status == 0 && (isNetwork || a.ctx.Err() != nil):
		fault.Severity, fault.Message, fault.Help = finding.Warning, who+" took the connection, and then failed: "+said, "try again, or give --wait"
		return fault
	case asked.overridden && (!answered || notFromSTS(api.ErrorCode())):
		return overridden("STS is overridden to " + asked.String() + ", which does not answer as STS does: " + said)
	case status >= http.StatusInternalServerError && !proxied, status == http.StatusTooManyRequests, strings.HasPrefix(said, "Throttling"):
		fault.Severity, fault.Help = finding.Warning, "it may pass; try again, or give --wait"
		return fault
	case len(a.doubts) > 0:
		a.doubts[0].Notes = append(a.doubts[0].Notes, fault.Message)
		return a.doubts[0]
	}
	for _, found := range recognise.Message(err.Error(), facts.Evidence{}) {
		if check, known := checkOfAnswer[found.Error]; known {
			fault.Check = check
			return fault
		}
	}
	if proxied && !asked.isSTS {
		return a.unreachable(asked, err)
	}
	return fault
}

type statusError interface {
	error
	HTTPStatusCode() int
}

// notFromSTS knows the codes of S3-compatible stores, and the SDK's for an answer with none.
func notFromSTS(code string) bool {
	switch code {
	case "", "UnknownError", "InvalidAction", "InvalidParameterValue", "InvalidArgument",
		"InvalidRequest", "BadRequest", "MethodNotAllowed", "NotImplemented":
		return true
	}
	return false
}
