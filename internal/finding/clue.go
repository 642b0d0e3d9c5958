package finding

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Clue describes the text at the finding's Origin.
func (f *Finding) Clue() facts.Clue {
	statement, element, _ := strings.Cut(strings.TrimPrefix(f.Element, "Statement["), "]")
	clue := facts.Clue{Wrong: f.Expected.Value, Right: f.Found.Value, Statement: f.Statement}
	if index, err := strconv.Atoi(statement); err == nil {
		clue.Statement = index + 1
	}
	switch f.Check {
	case TrustSubjectMismatch, TrustWildcardLiteral:
		clue.Under = []string{":sub", " sub ", "subject"}
	case TrustAudienceMismatch:
		clue.Under = []string{":aud", " aud ", "audience"}
	case TrustConditionKeyMismatch:
		clue.IsKey, clue.Under = true, []string{"condition", f.Expected.Value[strings.LastIndex(f.Expected.Value, ":")+1:]}
	case TrustConditionUnmet:
		clue.Under = []string{"condition"}
	case TrustPrincipalMismatch:
		clue.Under = []string{"principal", "federated"}
	case TrustActionMissing:
		clue.Wrong, clue.Under = "", []string{"action"}
	case TrustTooBroad:
		clue.Wrong, clue.Under, clue.OnlyText = "*", []string{":sub", "principal"}, true
	case RolePrivileged:
		clue.Wrong, clue.Right, clue.Under, clue.OnlyText = "*", "", []string{"action"}, true
	case ActionDenied, AddonPermissionMissing, RolePermissionMissing:
		if element != "" {
			clue.Under = []string{strings.ToLower(element[strings.LastIndexAny(element, ". ")+1:])}
		}
	case ProviderAudienceMissing:
		clue.Wrong, _, _ = strings.Cut(clue.Wrong, ", ")
	case TrustDenied, TrustDuplicateKey, TrustPolicyInvalid, TrustSize:
	default:
		return f.bindingClue()
	}
	return clue
}

// bindingClue is for a fault in an annotation or an association, where what was found is what is wrong.
func (f *Finding) bindingClue() facts.Clue {
	clue := facts.BindingClue()
	switch f.Check {
	case RoleARNInvalid, RoleNotFound, RoleARNMismatch, BindingUnmatched, AnnotationMisplaced:
		clue.Wrong, clue.Right = cmp.Or(f.Found.Value, f.RoleARN), f.Expected.Value
	case AssociationUnused, ServiceAccountMissing:
		return facts.Clue{Under: []string{" service_account "}}
	}
	if f.Check == BindingUnmatched && !strings.HasPrefix(clue.Wrong, "arn:") {
		clue.Under = []string{"namespace", "service_account"}
	}
	return clue
}

// Locate moves each finding to the place to edit.
func Locate(findings []Finding, locate facts.Locator) {
	for i := range findings {
		fault := &findings[i]
		fault.Origin, fault.Related = locate(fault.Origin, fault.Clue()), locate(fault.Related, facts.BindingClue())
	}
}

// LocateBindings moves each identity to the place of its binding.
func LocateBindings(identities []Identity, locate facts.Locator) {
	for i := range identities {
		identities[i].Origin = locate(identities[i].Origin, facts.BindingClue())
	}
}
