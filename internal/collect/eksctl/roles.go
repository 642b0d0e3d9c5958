package eksctl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

const (
	ownPolicies = "eksctl chooses its policies, which are not in the file"

	podIdentityTrust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"` + facts.PodIdentityService +
		`"},"Action":["sts:AssumeRole","sts:TagSession"]}]}`
)

// policyFields are an entry's names for the permissions of its role.
type policyFields struct{ attached, inline, boundary string }

var (
	irsaPolicies        = policyFields{"attachPolicyARNs", "attachPolicy", "permissionsBoundary"}
	associationPolicies = policyFields{"permissionPolicyARNs", "permissionPolicy", "permissionsBoundaryARN"}
)

// policies returns those that an entry gives its role, and whether it gives any.
func (s section) policies(names policyFields) (facts.RolePolicies, bool) {
	policies := facts.RolePolicies{Boundary: s.text(names.boundary), Origin: s.at.Origin()}
	for _, item := range s.items(names.attached) {
		policies.Attached = append(policies.Attached, scalar(item))
		s.noteAccount(item.Text(), merge.NamedByPlan)
	}
	if value := s.fields[names.inline]; value.Is('{') {
		inline := facts.PermissionPolicy{Name: names.inline, Origin: value.Origin()}
		var err error
		if inline.Document, err = document.PolicyText(value); err != nil {
			inline.Gap = err.Error()
		}
		policies.Inline = append(policies.Inline, inline)
	} else if value.Present() {
		s.wrongType(value, s.pathOf(names.inline), "a map")
	}
	wellKnown := s.section("wellKnownPolicies", wellKnownFields)
	if slices.ContainsFunc(strings.Fields(wellKnownFields), wellKnown.isOn) {
		policies.Gap = ownPolicies
	}
	return policies, s.has(names.attached) || s.has(names.inline) || policies.Gap != ""
}

var validRoleName = input.Pattern(`^[\w+=,.@-]{0,64}$`)

// roleName is "" where the entry gives none that IAM takes.
func (s section) roleName() string {
	name := s.text("roleName")
	if validRoleName().MatchString(name) || facts.IsUnresolved(name) {
		return name
	}
	s.refuse(s.fields["roleName"], "IAM refuses the name in "+s.pathOf("roleName"), "use at most 64 letters, digits and +=,.@_-")
	return ""
}

// makeRole returns the ARN of a new role. Without a name, the role is called after its owner.
func (c *config) makeRole(name, owner, trust string, policies facts.RolePolicies) string {
	policies.RoleARN = c.account.IAMARN("role/" + cmp.Or(name, facts.Pending(owner)))
	policies.Described = true
	c.made.RolePolicies = append(c.made.RolePolicies, policies)
	c.made.Roles = append(c.made.Roles, facts.Role{
		ARN: policies.RoleARN, Trust: trust, ManagedBy: "eksctl", Planned: true, Tentative: true, Assumed: c.assumed, Origin: policies.Origin,
	})
	return policies.RoleARN
}

// ownerName writes a ServiceAccount for a Pending name, which cannot hold a slash.
func ownerName(what string, key facts.Key) string { return what + " " + key.Namespace + "." + key.Name }

// webTrust admits the ServiceAccounts that an operator finds equal to key, or all if there is no operator.
func (c *config) webTrust(operator string, key facts.Key) string {
	issuer := facts.IssuerKey(c.issuer)
	audience := pair(issuer+":aud", facts.STSAudience)
	subject := pair(issuer+":sub", "system:serviceaccount:"+key.Namespace+":"+key.Name)
	conditions := `"StringEquals":{` + audience + `}`
	switch operator {
	case "StringEquals":
		conditions = `"StringEquals":{` + audience + "," + subject + `}`
	case "StringLike":
		conditions += `,"StringLike":{` + subject + `}`
	}
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{%s},"Action":"sts:AssumeRoleWithWebIdentity","Condition":{%s}}]}`,
		pair("Federated", c.account.ProviderARN(issuer)), conditions)
}

func pair(key, value string) string {
	return string(document.Quoted(key).Raw) + ":" + string(document.Quoted(value).Raw)
}
