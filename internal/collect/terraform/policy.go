package terraform

import (
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// policyText returns the policy in an attribute, or "" if it is not known, and where it is written.
func (t *plan) policyText(r *resource, attribute string) (string, facts.Origin) {
	origin := r.origin(attribute)
	if r.isUnknown(attribute) {
		if written := t.referenced(t.siteOf(r.instance), textOfDocument, t.expression(r.instance, attribute)); written != nil {
			origin = (&resource{address: written.Address(), values: written.Values}).origin("statement")
		}
	}
	t.settle(r, attribute)
	return policyIn(r.values.Get(attribute)), origin
}

func (t *plan) permissionPolicy(r *resource, attribute string) facts.PermissionPolicy {
	text, origin := t.policyText(r, attribute)
	return policyOf(text, r.whyUnknown(attribute), origin)
}

func policyOf(text, whyUnknown string, origin facts.Origin) facts.PermissionPolicy {
	switch text {
	case "":
		return facts.PermissionPolicy{Gap: whyUnknown, Origin: origin}
	case secret.Mask:
		return facts.PermissionPolicy{Gap: "Terraform marks it sensitive", Origin: origin}
	}
	return facts.PermissionPolicy{Document: text, Origin: origin}
}

// policyIn returns the text of a policy, or "" if more of it is unknown than single values.
func policyIn(v document.Value) string {
	if !v.Present() {
		return ""
	}
	// A string in a plan is never percent-encoded, which is the only error.
	text, _ := document.UnwrapPolicy(v)
	if facts.HasAfterApply(text) && !document.HasKnownShape(text) {
		return ""
	}
	return text
}
