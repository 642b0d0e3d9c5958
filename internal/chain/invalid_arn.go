package chain

import (
	"cmp"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// InvalidARN explains why the value of a hop, found in place, is not a role ARN.
func InvalidARN(ix *index.Index, serviceAccount facts.Key, hop assume.Hop, place string) finding.Finding {
	value := hop.RoleARN
	fault := finding.Finding{
		Check:   finding.RoleARNInvalid,
		Message: place + " is not a role ARN",
		Found:   finding.Labelled("value is", value),
		Origin:  hop.Origin,
		Help:    "set it to the role's full ARN, arn:aws:iam::ACCOUNT:role/NAME" + afterEditing(hop),
	}
	meant := facts.Tidied(value)
	switch {
	case facts.IsRoleARN(meant):
		fault.Notes = []string{"it has white space or quotes in it, which the webhook keeps"}
	case !strings.HasPrefix(value, "arn:") && strings.ContainsAny(value, "$<{"):
		fault.Notes = []string{"this looks like a template placeholder that was never filled in"}
	case strings.Contains(value, ":policy/"):
		fault.Notes = []string{"this is a policy's ARN; the role is what the policy is attached to"}
	case strings.Contains(value, ":oidc-provider/"):
		fault.Notes = []string{"this is the provider's ARN, which belongs in the role's trust policy"}
	case strings.Contains(value, ":assumed-role/"), strings.Contains(value, ":instance-profile/"), strings.Contains(value, ":user/"):
		fault.Notes = []string{"this is the ARN of a session, an instance profile or a user"}
	case strings.Contains(value, ":role/") && facts.AccountOf(value) == "":
		fault.Notes = []string{"the account id must be twelve digits"}
	}
	if !facts.IsRoleARN(meant) {
		role := ix.RoleByKey(facts.RoleKey{Account: cmp.Or(facts.AccountOf(meant), ix.Cluster.Account), Name: strings.ToLower(facts.RoleName(meant))})
		if role == nil {
			return fault
		}
		meant, fault.Notes = role.ARN, append(fault.Notes, "a role of that name exists")
	}
	fault.Expected = finding.Labelled("role's ARN is", meant)
	return withAnnotationFix(ix, fault, serviceAccount, hop, meant)
}

// afterEditing is what is left to do once the place that names a role is right.
func afterEditing(hop assume.Hop) string {
	if hop.Place != "" {
		return ""
	}
	return ", then re-create the pods"
}

// withAnnotationFix offers to correct the annotation, if that is where the ARN comes from.
func withAnnotationFix(ix *index.Index, fault finding.Finding, serviceAccount facts.Key, hop assume.Hop, roleARN string) finding.Finding {
	if hop.NamedBy == assume.NamedByAnnotation {
		fault.Commands = []string{ix.Commands.Annotate(serviceAccount, roleARN)}
		fault.Fixes = []finding.Fix{{Kind: finding.FixAnnotation, RoleARN: roleARN}}
	}
	return fault
}
