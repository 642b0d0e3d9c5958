package policy

import (
	"fmt"
	"path"
	"strings"
)

const letterCaseHint = "the two differ only in letter case, which IAM minds"

// resourceHint names the slip that keeps an entry of Resource from matching a call's, if it is a usual one.
func (p *Policy) resourceHint(listed string, r *Request) string {
	switch {
	case r.resource == "*":
		return `the call names no resource, so only "Resource": "*" allows it`
	case strings.Contains(listed, "${"):
		withVariables := Policy{variables: true}
		if hint := p.variableHint(listed, r); hint != "" && Like(withVariables.widest(listed), r.resource) {
			return hint
		}
		filled, _ := p.expand(operator{base: "ArnLike"}, listed, r)
		listed = filled.String()
	}
	want, got := splitARN(listed), splitARN(r.resource)
	switch {
	case like(listed, r.resource, true):
		return letterCaseHint
	case Like(strings.TrimSpace(listed), r.resource):
		return "the ARN has a space before or after it"
	case want[0] != "arn" && Like(listed, got[nameField]):
		return "Resource takes an ARN, not a name"
	case !Like(want[serviceField], got[serviceField]):
		return ""
	case !Like(want[nameField], got[nameField]):
		return nameHint(got[serviceField], want[nameField], got[nameField])
	}
	var others []string
	for i, name := range [...]string{partitionField: "partition", regionField: "region", accountField: "account"} {
		switch {
		case name == "" || Like(want[i], got[i]):
		case got[i] == "":
			return "the ARN of such a resource has no " + name
		case want[i] == "":
			return "the ARN lacks its " + name
		default:
			others = append(others, name)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "the statement is for another " + strings.Join(others, " and ")
}

// nameHint looks at the last field of the two ARNs.
func nameHint(service, want, got string) string {
	switch {
	case service == "s3" && !strings.Contains(want, "/") && Like(want+"/*", got):
		return "the ARN is the bucket's, and its objects need /* after it"
	case service == "s3" && strings.Contains(want, "/") && !strings.Contains(got, "/") && Like(strings.Split(want, "/")[0], got):
		return "the ARN is for the bucket's objects, and this action needs the bucket's own, without /*"
	case service == "s3" && Like(strings.TrimSuffix(want, "/")+"/*", got):
		return "the ARN is a folder's, and the objects in it need /* after it"
	case service == "secretsmanager" && Like(want+"-??????", got):
		return "a secret's ARN ends in six random characters, so it needs -?????? after the name"
	case service == "secretsmanager" && len(want) > len("-??????") && want[:len(want)-len("-??????")] == got, service == "secretsmanager" && want == got+"-*":
		return "the call names the secret without the six random characters that end its ARN"
	case service == "logs" && Like(want+":*", got):
		return "the ARN is the log group's, and its streams need :* after it"
	case service == "dynamodb" && Like(want+"/index/*", got):
		return "the ARN is the table's, and its indexes need /index/* after it"
	case service == "kms" && strings.HasPrefix(want, "alias/") && strings.HasPrefix(got, "key/"):
		return "an alias in Resource does not stand for its key"
	case service == "ssm" && Like(strings.Replace(want, "parameter//", "parameter/", 1), got):
		return "a parameter's ARN has one slash before its name"
	case service == "iam" && strings.HasPrefix(got, "role/") && indexWildcard(want) < 0 && path.Base(want) == path.Base(got):
		return "a role's ARN includes its path"
	}
	return ""
}

// variableHint says why the variables of a text do not give what was meant.
func (p *Policy) variableHint(text string, r *Request) string {
	var hint string
	for _, variable := range variablesIn(text) {
		key := variableKey(variable)
		value, set := resolve(variable, r)
		switch {
		case !p.variables:
			return `${` + key + `} is plain text, since the policy lacks "Version": "2012-10-17"`
		case set == No:
			return "the session has no " + key + ", so the variable matches nothing"
		case set == Yes && hint == "" && len(key) > 1:
			hint = fmt.Sprintf("${%s} is %q for this session", key, Shown(key, value))
		}
	}
	return hint
}

// variablesIn returns what stands in each ${…} of a text.
func variablesIn(text string) []string {
	var variables []string
	for _, after := range strings.Split(text, "${")[1:] {
		if variable, _, closed := strings.Cut(after, "}"); closed {
			variables = append(variables, variable)
		}
	}
	return variables
}

func variableKey(variable string) string {
	key, _, _ := strings.Cut(variable, ",")
	return strings.TrimSpace(key)
}
