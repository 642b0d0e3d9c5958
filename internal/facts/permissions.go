package facts

import "time"

// RolePolicies are what decides what a role's sessions may do. They stand apart from the Role,
// since they are read apart from it, and a plan can change them alone.
type RolePolicies struct {
	RoleARN string             `json:"roleArn"`
	Inline  []PermissionPolicy `json:"inline,omitempty"`
	// Attached and Boundary are the ARNs of a snapshot's ManagedPolicies.
	Attached []string `json:"attached,omitempty"`
	Boundary string   `json:"boundary,omitempty"`
	// Gap says why the role may have policies besides these.
	Gap string `json:"gap,omitempty"`
	// Described is whether the role's boundary and tags were seen, so that their absence means something.
	Described bool              `json:"described,omitzero"`
	Tags      map[string]string `json:"tags,omitempty"`
	// MoreTags marks a role with tags that a snapshot leaves out, since none of its policies tests them.
	MoreTags bool `json:"moreTags,omitzero"`
	// Activity is nil if the source does not tell of it.
	Activity *RoleActivity `json:"activity,omitempty"`
	Origin   Origin        `json:"origin,omitzero"`
}

// RoleActivity is what IAM records of a role's use. It looks back 400 days.
type RoleActivity struct {
	Created time.Time `json:"created,omitzero"`
	// LastUsed is zero if there is no record of a use.
	LastUsed time.Time `json:"lastUsed,omitzero"`
	Region   string    `json:"region,omitempty"`
}

// PermissionPolicy is an inline policy, or the default version of a managed one.
type PermissionPolicy struct {
	// ARN is empty for an inline policy.
	ARN  string `json:"arn,omitempty"`
	Name string `json:"name"`
	// Document is JSON text. When Origin is a file, its first line is Origin.Line of that file.
	Document string `json:"document,omitempty"`
	// Gap says why Document is empty.
	Gap    string `json:"gap,omitempty"`
	Origin Origin `json:"origin,omitzero"`
}
