package chain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

func element(s *policy.Statement, c *policy.Condition) string {
	if s == nil {
		return ""
	}
	path := fmt.Sprintf("Statement[%d]", s.Index)
	if c != nil {
		path += ".Condition." + c.Operator
	}
	return path
}

// refusal words a policy's refusal as a finding.
func (a *attempt) refusal(role *facts.Role, request policy.Request, r *policy.Refusal) finding.Finding {
	name, who := RoleLabel(role), a.caller(request)
	fault := finding.Finding{
		RoleARN:  role.ARN,
		Origin:   LineOf(role, r.Line),
		Element:  element(r.Statement, r.Condition),
		Expected: finding.Labelled("policy expects", r.Expected),
		Found:    finding.Labelled("token carries", r.Found),
		Notes:    TypoNotes(r.Expected, r.Found),
	}
	switch r.Reason {
	case policy.Denied:
		fault.Check, fault.Message = finding.TrustDenied, fmt.Sprintf("a Deny in the trust policy of %s refuses %s", name, who)
		fault.Expected, fault.Found = finding.LabelledValue{}, finding.LabelledValue{}
		fault.Help = "ask the role's owner; a Deny beats every Allow, and is there on purpose more often than not"
		if r.Statement.Sid != "" {
			fault.Notes = []string{"the statement's Sid is " + r.Statement.Sid}
		}
	case policy.WrongPrincipal:
		a.wrongPrincipal(&fault, name, request, r)
	case policy.MissingAction:
		fault.Check, fault.Message = finding.TrustActionMissing, fmt.Sprintf("%s does not allow %s", name, r.Action)
		fault.Expected.Label, fault.Found.Label, fault.Help = "policy allows", "request needs", "add "+r.Action+" to the statement's actions"
		if r.Action == policy.TagSession && a.use.Association != nil && a.hop.Place != "" {
			fault.Notes = append(fault.Notes, "Pod Identity's session tags pass on to every later role")
		}
		if r.Statement.NotAction {
			fault.Expected.Label, fault.Help = "policy allows all but", "allow "+r.Action
		}
	case policy.WrongKey:
		fault.Check, fault.Message = finding.TrustConditionKeyMismatch, name+" tests a condition key that this cluster's tokens do not have"
		fault.Expected.Label, fault.Found.Label, fault.Help = "policy tests", "token has", "correct the condition key"
		fault.Notes = append(fault.Notes, keyNotes(r.Expected, r.Found)...)
	case policy.LiteralWildcard:
		fault.Check, fault.Message = finding.TrustWildcardLiteral, fmt.Sprintf("%s has a pattern under %s, where * and ? are plain characters", name, r.Condition.Operator)
		fault.Help = "name the service account exactly, or move the pattern under StringLike"
	case policy.WrongSubject:
		fault.Check, fault.Message = finding.TrustSubjectMismatch, fmt.Sprintf("%s does not trust service account %s", name, who)
		fault.Help = subjectHelp(r)
	case policy.WrongAudience:
		fault.Check, fault.Message = finding.TrustAudienceMismatch, fmt.Sprintf("%s does not accept the audience %s", name, r.Found)
		fault.Help = "make the condition and the token's audience agree"
	case policy.UnmetCondition:
		fault.Check, fault.Message = finding.TrustConditionUnmet, fmt.Sprintf("%s refuses %s by its condition on %s", name, who, r.Condition.Key)
		fault.Found, fault.Help = finding.Labelled("request has", cmp.Or(policy.Shown(r.Condition.Key, r.Found), "(no such key)")), "correct or remove the condition"
		fault.Notes = append(fault.Notes, a.conditionNotes(request, r)...)
	}
	if r.Condition != nil && strings.Contains(r.Condition.Operator, "Not") && r.Reason != policy.WrongKey {
		fault.Expected.Label = "policy excludes"
	}
	if r.Flaws > 1 && r.Reason != policy.WrongPrincipal && r.Reason != policy.WrongKey {
		fault.Notes = append(fault.Notes, "this is the nearest statement, and it fails in more than one way")
	}
	fault.Notes = append(fault.Notes, Assumption(role.Assumed)...)
	return fault
}

func (a *attempt) wrongPrincipal(fault *finding.Finding, name string, request policy.Request, r *policy.Refusal) {
	whom := map[string]string{
		policy.Federated: "this cluster's OIDC provider",
		policy.Service:   facts.PodIdentityService,
		policy.AWS:       a.caller(request),
	}[request.CallerType]
	fault.Check, fault.Message = finding.TrustPrincipalMismatch, fmt.Sprintf("%s does not trust %s", name, whom)
	fault.Expected, fault.Found = finding.Labelled("policy trusts", cmp.Or(r.Expected, "(nobody)")), finding.Labelled("caller is", r.Found)
	fault.Help = "add a statement for this principal"
	account, url, isProvider := facts.ParseProviderARN(r.Expected)
	_, issuer, _ := facts.ParseProviderARN(r.Found)
	_, trustedID, hosted := facts.ParseEKSIssuer(url)
	_, id, _ := facts.ParseEKSIssuer(issuer)
	var note string
	switch {
	case r.Expected == r.Found:
		note = "the principal must stand under " + request.CallerType
	case (isProvider || r.Expected == facts.PodIdentityService) && request.CallerType == policy.AWS && a.hop.Place != "":
		note = "the role has the trust of a first role, and is assumed here by another role"
	case isProvider && request.CallerType == policy.Service:
		note = "the role is set up for IRSA, and the service account uses Pod Identity"
	case r.Expected == facts.PodIdentityService && request.CallerType == policy.Federated:
		note = "the role is set up for Pod Identity, and the service account uses IRSA"
	case strings.HasPrefix(url, "https://"):
		note = "a provider's ARN has no https:// in it"
	case strings.Contains(r.Expected, "*"):
		note = "a principal cannot be a pattern"
	case isProvider && url == issuer && account != facts.AccountOf(r.Found):
		note = "the provider must be the one in the role's own account"
	case hosted && trustedID == id:
		note = "this is the cluster's id under another host name; tokens carry only the issuer shown"
	case hosted && facts.HasPending(id) && !facts.HasPending(trustedID):
		note = "the policy has a fixed issuer, and the new cluster will get its own; take it from the cluster or its provider"
	case hosted && facts.HasPending(trustedID):
		note = "the policy trusts a cluster that the change creates, which is another than this one"
	case hosted:
		note = "the policy trusts another cluster; a cluster that is rebuilt gets a new issuer"
	case strings.HasPrefix(r.Expected, "AROA"):
		note = "IAM shows an id in place of a role that was deleted; a new role of the same name is not trusted"
	default:
		return
	}
	fault.Notes = append(fault.Notes, note)
}

func keyNotes(tested, meant string) []string {
	switch {
	case strings.Contains(tested, "${"):
		return []string{literalKeyNote}
	case strings.HasPrefix(tested, "https://"):
		return []string{"a condition key has no https:// in front"}
	case strings.HasPrefix(tested, "arn:"):
		return []string{"a condition key starts with the issuer, not with the provider's ARN"}
	case strings.Contains(tested, "*"):
		return []string{"a condition key cannot be a pattern"}
	case strings.HasPrefix(tested, meant[:strings.LastIndex(meant, ":")+1]):
		return []string{"STS offers only the claims sub and aud of a Kubernetes token"}
	}
	return []string{"the key must start with this cluster's issuer"}
}

func subjectHelp(r *policy.Refusal) string {
	want, got := strings.Split(r.Expected, ":"), strings.Split(r.Found, ":")
	switch {
	case len(got) != 4:
	case len(want) != 4 || !strings.HasPrefix(r.Expected, facts.SubjectPrefix):
		return "write the subject as " + facts.SubjectPrefix + "NAMESPACE:NAME"
	case want[3] == got[3] && want[2] != got[2]:
		return "correct the namespace in the condition, or add this subject to it"
	case want[2] == got[2]:
		return "correct the service account's name in the condition, or add this subject to it"
	}
	return "add this subject to the condition, if the role is the right one for it"
}

func (a *attempt) conditionNotes(request policy.Request, r *policy.Refusal) []string {
	key, association := strings.ToLower(r.Condition.Key), a.use.Association
	switch {
	case key == "aws:sourcearn" && strings.Contains(r.Expected, "podidentityassociation"):
		return []string{"aws:SourceArn is the cluster's ARN, not the association's"}
	case r.Found != "":
	case strings.HasPrefix(key, "aws:requesttag/") && request.CallerType != policy.Federated && association != nil && association.TagsDisabled:
		return []string{"the association has session tags disabled"}
	case request.CallerType == policy.Federated:
		return []string{"AssumeRoleWithWebIdentity with a Kubernetes token never has this key"}
	case a.hop.Place != "":
		return []string{"the resource does not send this key"}
	default:
		return []string{"Pod Identity never sends this key"}
	}
	return nil
}
