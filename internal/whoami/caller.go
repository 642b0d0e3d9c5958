package whoami

import (
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// IsRole reports whether text can be what --role expects.
func IsRole(text string) bool {
	return facts.IsRoleARN(text) || regexp.MustCompile(`^[\w+=,.@-]{1,64}$`).MatchString(text)
}

// sessionOf returns the role and the session of a caller, which are empty for a user.
func sessionOf(caller string) (role, session string) {
	parsed, _ := arn.Parse(caller)
	if rest, assumed := strings.CutPrefix(parsed.Resource, "assumed-role/"); assumed {
		role, session, _ = strings.Cut(rest, "/")
	}
	return role, session
}

// isSessionOf ignores the role's path, which a session's ARN lacks.
func isSessionOf(caller, expected string) bool {
	role, _ := sessionOf(caller)
	return role != "" && strings.EqualFold(role, facts.RoleName(expected)) &&
		(!facts.IsRoleARN(expected) || facts.AccountOf(expected) == facts.AccountOf(caller))
}

func (a *attempt) identify(link string) bool {
	out, err := sts.NewFromConfig(a.sdk).GetCallerIdentity(a.ctx, &sts.GetCallerIdentityInput{})
	if err == nil && facts.AccountOf(aws.ToString(out.Arn)) == "" {
		err = errors.New("the answer names no caller")
	}
	if err != nil {
		a.doubts = nil
		a.judgeUnnamedNode()
		return a.stop(link, a.cause(err), a.refusal(a.sts, err))
	}
	caller := a.clean(aws.ToString(out.Arn))
	a.result.Caller = finding.Caller{ARN: caller, Account: facts.AccountOf(caller).ID(), UserID: a.clean(aws.ToString(out.UserId))}
	role, session := sessionOf(caller)
	isNode := a.result.Source == finding.SourceMetadata || facts.IsNodeSession(session)
	var fault finding.Finding
	switch {
	case a.Role != "" && isSessionOf(caller, a.Role):
		return a.pass(link, caller+", as expected")
	case isNode:
		fault = a.withoutRole("the process calls as its node")
	case role == "":
		fault = a.withoutRole("the process calls as a user")
	case a.Role == "":
		return a.pass(link, caller)
	case a.usesOwnToken():
		fault = finding.Finding{
			Check: finding.PodStaleRole, Message: "the pod gets another role than the one expected",
			Help: "check the service account's annotation or association, then re-create the pod",
		}
	default:
		fault = a.withoutRole("the process calls as another role")
	}
	if a.Role != "" {
		fault.Expected, fault.Found = finding.Labelled("you expect", a.Role), finding.Labelled("the caller is", caller)
	}
	return a.stop(link, caller, fault)
}

func (a *attempt) usesOwnToken() bool {
	return a.result.Source == finding.SourceWebIdentity || a.result.Source == finding.SourceContainer ||
		a.result.Source == finding.SourceProfile && (a.profile.WebIdentityTokenFile != "" || a.profile.CredentialSource == "EcsContainer")
}

// judgeUnnamedNode needs no answer from STS to know whose instance metadata's credentials are.
func (a *attempt) judgeUnnamedNode() {
	if a.result.Source == finding.SourceMetadata && a.Role == "" {
		a.report(a.withoutRole("the process calls as its node"))
	}
}

// withoutRole is the finding for a process that ends with something other than a pod's role.
func (a *attempt) withoutRole(outcome string) finding.Finding {
	file := a.ownToken()
	if file == "" {
		return finding.Finding{
			Check: finding.NoIdentity, Severity: finding.Error, Message: outcome + ", and was given no token for a role",
			Help: "annotate the service account or create an association, then re-create the pod",
		}
	}
	help := "keep the variables that the pod was created with; sudo, su, cron and some entrypoints clear them"
	if a.result.Source == finding.SourceKeys || a.result.Source == finding.SourceProfile {
		help = "remove " + sourceWords[a.result.Source] + ", which comes first"
	}
	return finding.Finding{Check: finding.RoleIgnored, Severity: finding.Error, Message: outcome + ", although it has the token " + file, Help: help}
}

// judgeShadowing reports a source that comes before the pod's token, for this SDK or for another.
func (a *attempt) judgeShadowing() {
	for _, fault := range a.result.Findings {
		if fault.Check == finding.RoleIgnored {
			return
		}
	}
	fault := finding.Finding{Check: finding.CredentialsShadowed, Severity: finding.Warning}
	switch source := a.result.Source; {
	case (source == finding.SourceKeys || source == finding.SourceProfile) && !a.usesOwnToken() && a.ownToken() != "":
		fault.Message, fault.Help = sourceWords[source]+" comes before the pod's token", "remove it"
	case source == finding.SourceWebIdentity && a.has(finding.SourceProfile) && a.profile.RoleARN != a.env.RoleARN:
		fault.Message = "some SDKs take the profile " + a.profileName() + " before the pod's token"
		fault.Help = "remove its credentials from the shared files"
	default:
		return
	}
	a.report(fault)
}
