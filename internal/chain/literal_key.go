package chain

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

const literalKeyNote = "a ${…} in a key stays as it is written; in CloudFormation, where a key cannot be a function, write the whole policy as one JSON string under Fn::Sub"

// LiteralKey finds a condition key with a ${…} in it, which no token has, whatever the issuer is.
func LiteralKey(role *facts.Role, parsed *policy.Policy) (finding.Finding, bool) {
	for i := range parsed.Statements {
		statement := &parsed.Statements[i]
		for j := range statement.Conditions {
			if condition := &statement.Conditions[j]; strings.Contains(condition.Key, "${") {
				return finding.Finding{
					Check:    finding.TrustConditionKeyMismatch,
					Message:  RoleLabel(role) + " tests a condition key that no token has",
					RoleARN:  role.ARN,
					Origin:   LineOf(role, condition.Line),
					Element:  element(statement, condition),
					Expected: finding.Labelled("policy tests", condition.Key),
					Notes:    []string{literalKeyNote},
					Help:     "correct the condition key",
				}, true
			}
		}
	}
	return finding.Finding{}, false
}
