package lab

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"time"
)

// roleDetail is what get-account-authorization-details prints of a role, and list-roles does not.
type roleDetail struct {
	CreateDate              string
	RolePolicyList          []inlineJSON
	AttachedManagedPolicies []attachmentJSON
	PermissionsBoundary     struct{ PermissionsBoundaryArn string } `json:",omitzero"`
	Tags                    []tagJSON
	RoleLastUsed            struct {
		LastUsedDate time.Time `json:",omitzero"`
		Region       string    `json:",omitempty"`
	}
}

type (
	roleDetailJSON struct {
		roleJSON
		roleDetail
	}
	inlineJSON struct {
		PolicyName     string
		PolicyDocument json.RawMessage
	}
	attachmentJSON struct{ PolicyName, PolicyArn string }
	tagJSON        struct{ Key, Value string }
	managedJSON    struct {
		PolicyName, Arn   string
		PolicyVersionList []versionJSON
	}
	versionJSON struct {
		Document         json.RawMessage
		IsDefaultVersion bool
	}
)

// hasPolicies reports whether a setup says anything of the permissions of an account's roles.
func (a *Account) hasPolicies() bool {
	return len(a.Allowed) > 0 || slices.ContainsFunc(a.Roles, func(role *Role) bool {
		return len(role.Inline)+len(role.Attached) > 0 || role.Boundary != "" || !role.LastUsed.IsZero()
	})
}

// authorizationDetails is the output of get-account-authorization-details.
func (w *World) authorizationDetails(account *Account) output {
	var details output
	named := map[string]bool{}
	for _, role := range account.Roles {
		detail := roleDetail{CreateDate: "2025-01-01T00:00:00Z", RolePolicyList: []inlineJSON{}, AttachedManagedPolicies: []attachmentJSON{}}
		inline := account.InlinePolicies(role)
		for _, name := range slices.Sorted(maps.Keys(inline)) {
			detail.RolePolicyList = append(detail.RolePolicyList, inlineJSON{name, json.RawMessage(inline[name])})
		}
		for _, arn := range role.Attached {
			detail.AttachedManagedPolicies = append(detail.AttachedManagedPolicies, attachmentJSON{path.Base(arn), arn})
			named[arn] = true
		}
		for _, key := range slices.Sorted(maps.Keys(role.Tags)) {
			detail.Tags = append(detail.Tags, tagJSON{key, role.Tags[key]})
		}
		detail.PermissionsBoundary.PermissionsBoundaryArn = role.Boundary
		named[role.Boundary] = true
		if !role.LastUsed.IsZero() {
			detail.RoleLastUsed.LastUsedDate, detail.RoleLastUsed.Region = role.LastUsed.UTC(), Region
		}
		details.RoleDetails = append(details.RoleDetails, roleDetailJSON{roleJSON{role.ARN, json.RawMessage(role.Trust)}, detail})
	}
	for _, arn := range slices.Sorted(maps.Keys(w.ManagedPolicies)) {
		if named[arn] {
			details.Policies = append(details.Policies, managedJSON{path.Base(arn), arn, []versionJSON{{json.RawMessage(w.ManagedPolicies[arn]), true}}})
		}
	}
	return details
}
