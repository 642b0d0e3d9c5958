package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// unknownIssuer stands in for the issuer in a policy that mentions none.
const unknownIssuer = "<issuer>"

func roleLabel(role *facts.Role) string {
	if role.ARN == "" {
		return "the policy"
	}
	// A planned role with a generated name has its Terraform address after the placeholder.
	name, address, generated := strings.Cut(facts.RoleName(role.ARN), facts.AfterApply)
	if generated {
		return "the role of " + address
	}
	return "role " + name
}

// LineOf places a line of a role's policy in its file.
func LineOf(role *facts.Role, line int) facts.Origin {
	origin := role.Origin
	if origin.Line > 0 {
		origin.Line += line - 1
	}
	return origin
}

// readable returns a role's policy, or judges the link by why there is none.
func (w *walk) readable(link string, role *facts.Role) *policy.Policy {
	parsed, err := w.Policy(role)
	finding, isFault := policyFault(role, parsed, err)
	switch {
	case isFault:
		w.breaks(link, finding)
	case err != nil:
		if invalid, ok := errors.AsType[*policy.Error](err); ok && role.Origin.File != "" {
			err = fmt.Errorf("%s: %s", LineOf(role, invalid.Line), invalid.Reason)
		}
		w.doubts(link, fmt.Sprintf("%s: %v", roleLabel(role), err))
	default:
		return parsed
	}
	return nil
}

// policyFault finds what is wrong with a policy whoever asks. A policy that IAM
// has stored is never called invalid: IAM knows its grammar better.
func policyFault(role *facts.Role, parsed *policy.Policy, err error) (Finding, bool) {
	if invalid, ok := errors.AsType[*policy.Error](err); ok && role.Planned {
		return Finding{
			Check:    TrustPolicyInvalid,
			Severity: Error,
			Message:  fmt.Sprintf("IAM will refuse the trust policy of %s: %s", roleLabel(role), invalid.Reason),
			RoleARN:  role.ARN,
			Origin:   LineOf(role, invalid.Line),
			Help:     "correct the policy",
		}, true
	}
	if err != nil || len(parsed.Duplicates) == 0 {
		return Finding{}, false
	}
	duplicate := parsed.Duplicates[0]
	finding := Finding{
		Check:    TrustDuplicateKey,
		Severity: Error,
		Message:  fmt.Sprintf("%s repeats the key %q, so one value is lost", roleLabel(role), duplicate.Key),
		RoleARN:  role.ARN,
		Origin:   LineOf(role, duplicate.Line),
		Related:  LineOf(role, duplicate.FirstLine),
		Help:     "write the key once, with the contents of both",
	}
	if duplicate.FirstLine != duplicate.Line && role.Origin.Line > 0 {
		finding.Notes = []string{fmt.Sprintf("it first appears on line %d", finding.Related.Line)}
	}
	return finding, true
}

// webTrust judges a role's trust in a token. Without the issuer, a refusal that
// holds for every issuer that the policy mentions is still a fault.
func (w *walk) webTrust(role *facts.Role, token policy.WebIdentity) {
	parsed := w.readable(linkTrust, role)
	if parsed == nil {
		return
	}
	token.Now = w.now
	var result policy.Result
	for i, candidate := range possibleTokens(role, parsed, token) {
		next := parsed.Evaluate(candidate.Request())
		if i == 0 || next.Allowed > result.Allowed || next.Refusal != nil && result.Refusal != nil && policy.Closer(next.Refusal, result.Refusal) < 0 {
			result, token = next, candidate
		}
	}
	if result.Allowed != policy.No && !token.Foreign {
		w.trusted = append(w.trusted, role)
		w.breadth(role, parsed, token)
	}
	if w.Cluster.Issuer == "" && result.Allowed == policy.Yes && !w.policyOnly {
		w.doubts(linkTrust, w.issuerGap())
		return
	}
	var allows []policy.Allow
	if w.Cluster.Issuer != "" && token.Subject != "" && token.Audience != "" && token.Account != "" {
		allows = []policy.Allow{token.Narrowest()}
	}
	w.decide(linkTrust, role, token.Request(), result, allows)
}

// possibleTokens fills in the account and the issuer, in each way that they may be.
func possibleTokens(role *facts.Role, parsed *policy.Policy, token policy.WebIdentity) []policy.WebIdentity {
	issuers, accounts := []string{token.Issuer}, []facts.Account{facts.AccountOf(role.ARN)}
	if token.Issuer == "" {
		issuers = append(slices.DeleteFunc(parsed.Issuers(), neverACluster), unknownIssuer)
	}
	if accounts[0] == "" {
		// A bare policy belongs to whichever account its providers are in.
		accounts = nil
		for _, arn := range parsed.Providers() {
			if account := facts.AccountOf(arn); account != "" {
				accounts = append(accounts, account)
			}
		}
		if accounts = slices.Compact(accounts); len(accounts) == 0 {
			accounts = []facts.Account{facts.NewAccount("aws", "<account>")}
		}
	}
	var tokens []policy.WebIdentity
	for _, token.Account = range accounts {
		for _, token.Issuer = range issuers {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// neverACluster knows the CI and login services that roles often trust as well.
func neverACluster(issuer string) bool {
	host, _, _ := strings.Cut(issuer, "/")
	return slices.Contains([]string{
		"token.actions.githubusercontent.com", "gitlab.com", "api.bitbucket.org", "oidc.circleci.com", "agent.buildkite.com", "app.terraform.io",
		"accounts.google.com", "cognito-identity.amazonaws.com", "login.microsoftonline.com", "sts.windows.net",
	}, host)
}

// decide turns a policy's answer into a link.
func (w *walk) decide(link string, role *facts.Role, request policy.Request, result policy.Result, allows []policy.Allow) {
	switch result.Allowed {
	case policy.Yes:
		w.holds(link, "admits "+w.caller(request))
	case policy.Maybe:
		w.doubts(link, roleLabel(role)+": "+result.Doubt)
	case policy.No:
		finding := w.refusal(role, request, result.Refusal)
		if result.Refusal.Reason != policy.Denied && len(allows) > 0 {
			finding.Cures = []Cure{{Kind: CureTrust, RoleARN: role.ARN, Allows: allows, Request: request}}
			finding.Commands = []string{w.IrsactlAbout("fix", w.subject.key)}
		}
		w.breaks(link, finding)
	}
}

func (w *walk) caller(request policy.Request) string {
	if request.CallerType == policy.AWS {
		return "role " + facts.RoleName(request.Caller)
	}
	return cmp.Or(w.subject.key.String(), "every service account")
}

// generateCommand prints the trust policy that the walk's ServiceAccount needs.
func (w *walk) generateCommand() string {
	words := []string{"trust", "--generate", "--service-account", w.subject.key.String()}
	if w.subject.association != nil && !w.chain.ByHand {
		words = append(words, "--pod-identity")
	}
	return w.Irsactl(words...)
}
