package facts

import "strings"

// Association binds a ServiceAccount, its Key, to a role under Pod Identity.
type Association struct {
	Key
	ID string `json:"id,omitempty"`
	// RoleARN is empty when the association was listed and not described.
	RoleARN       string `json:"roleArn,omitempty"`
	TargetRoleARN string `json:"targetRoleArn,omitempty"`
	ExternalID    string `json:"externalId,omitempty"`
	TagsDisabled  bool   `json:"tagsDisabled,omitzero"`
	// SessionPolicy is the inline policy that narrows the role's permissions.
	SessionPolicy string `json:"sessionPolicy,omitempty"`
	// OwnerARN is the add-on that manages the association.
	OwnerARN string `json:"ownerArn,omitempty"`
	// Gap says why RoleARN is empty.
	Gap string `json:"gap,omitempty"`
	// Proposed marks one that a plan describes.
	Proposed bool   `json:"proposed,omitzero"`
	Origin   Origin `json:"origin,omitzero"`
	// Tentative marks one that eksctl makes only if it is missing.
	Tentative bool `json:"-"`
}

// Addon returns the name of the add-on that owns the association, or "".
func (a *Association) Addon() string {
	// An add-on's ARN ends in addon/CLUSTER/NAME/ID.
	if parts := strings.Split(a.OwnerARN, "/"); len(parts) == 4 {
		return parts[2]
	}
	return ""
}

// Addon is an EKS add-on.
type Addon struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// RoleARN is the IRSA role that EKS writes onto the add-on's ServiceAccount.
	RoleARN   string `json:"roleArn,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Planned marks an add-on that a plan creates or changes, whose pods EKS replaces.
	Planned bool   `json:"planned,omitzero"`
	Origin  Origin `json:"origin,omitzero"`
	// Tentative marks one that eksctl makes only if it is missing.
	Tentative bool `json:"-"`
}

// AddonVersion says which ServiceAccounts of an add-on's version take an association.
type AddonVersion struct {
	Name            string   `json:"name"`
	Version         string   `json:"version"`
	ServiceAccounts []string `json:"serviceAccounts,omitempty"`
}

// FargateProfile sends the pods that match any selector to Fargate.
type FargateProfile struct {
	Name      string            `json:"name"`
	Selectors []FargateSelector `json:"selectors,omitempty"`
	Origin    Origin            `json:"origin,omitzero"`
}

// FargateSelector allows * and ? in its namespace and labels.
type FargateSelector struct {
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// Role is an IAM role with its trust policy.
type Role struct {
	// ARN is empty for a bare policy file, which names no role. The ARN of a
	// planned role with a generated name holds a Pending name.
	ARN string `json:"arn,omitempty"`
	ID  string `json:"id,omitempty"`
	// Trust is the policy as JSON text, with any repeated key still in it. When
	// Origin is a file, the text's first line is Origin.Line of that file and its
	// line breaks are the file's.
	Trust string `json:"trust,omitempty"`
	// Gap says why Trust is empty.
	Gap string `json:"gap,omitempty"`
	// ManagedBy is the stack or tool that the role's tags name, if they were seen.
	ManagedBy string `json:"managedBy,omitempty"`
	// Planned marks a trust policy that a plan creates or changes, and
	// PriorTrustSize is the TrustSize of the one that it replaces.
	Planned        bool `json:"planned,omitzero"`
	PriorTrustSize int  `json:"priorTrustSize,omitzero"`
	// UnmaskedSize is the TrustSize that the policy had before a snapshot masked values in it.
	UnmaskedSize int `json:"unmaskedSize,omitzero"`
	// Federated marks a planned policy that is not known yet, and is built from an OIDC provider.
	Federated bool `json:"federated,omitzero"`
	// Assumed is what had to be taken for granted to build ARN.
	Assumed string `json:"assumed,omitempty"`
	Origin  Origin `json:"origin,omitzero"`
	// Tentative marks one that eksctl makes only if it is missing.
	Tentative bool `json:"tentative,omitzero"`
}

// Size is the trust policy's size as IAM counts it.
func (r *Role) Size() int {
	if r.UnmaskedSize > 0 {
		return r.UnmaskedSize
	}
	return TrustSize(r.Trust)
}

// Provider is an IAM OpenID Connect provider.
type Provider struct {
	Account Account `json:"account"`
	// URL is the issuer without its scheme.
	URL string `json:"url"`
	// Described is false when the provider was only listed, and Gap says why.
	Described   bool     `json:"described,omitzero"`
	Gap         string   `json:"gap,omitempty"`
	ClientIDs   []string `json:"clientIds,omitempty"`
	Thumbprints []string `json:"thumbprints,omitempty"`
	// Planned marks a provider that a plan adds to the account.
	Planned bool `json:"planned,omitzero"`
	// Assumed is what had to be taken for granted to know Account.
	Assumed string `json:"assumed,omitempty"`
	Origin  Origin `json:"origin,omitzero"`
	// Tentative marks one that eksctl makes only if it is missing.
	Tentative bool `json:"-"`
}

// ARN is what a trust policy names as its Federated principal.
func (p Provider) ARN() string { return p.Account.ProviderARN(p.URL) }

// Quotas are an account's real limits. Zero means that one was not read.
type Quotas struct {
	Account   Account `json:"account"`
	TrustSize int     `json:"trustSize,omitzero"`
	Providers int     `json:"providers,omitzero"`
	// Roles is how many the account has, which shows whether a saved listing is whole.
	Roles  int    `json:"-"`
	Origin Origin `json:"origin,omitzero"`
}

// Permission is the IAM policy simulator's answer for one action.
type Permission struct {
	RoleARN  string `json:"roleArn"`
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Allowed  bool   `json:"allowed"`
	// Decision is the simulator's own word, such as "implicitDeny".
	Decision string `json:"decision,omitempty"`
	// MissingContext lists condition keys that the simulator had no value for,
	// which leave its answer open.
	MissingContext []string `json:"missingContext,omitempty"`
	// These say which layer, other than the role's own policies, refused.
	DeniedByOrganization bool   `json:"deniedByOrganization,omitzero"`
	DeniedByBoundary     bool   `json:"deniedByBoundary,omitzero"`
	Origin               Origin `json:"origin,omitzero"`
}

// Doubt says why the answer decides nothing, or is "".
func (p *Permission) Doubt() string {
	switch {
	case len(p.MissingContext) > 0:
		return "it depends on " + strings.Join(p.MissingContext, ", ")
	case p.DeniedByOrganization:
		return "an organisation policy refuses the simulated call, which lacks condition keys that a real one has"
	}
	return ""
}

// TrustSize estimates a policy's size as IAM counts it: without white space.
func TrustSize(policy string) int { return countVisible(policy) + pendingGrowth(policy) }

func countVisible(text string) int {
	size := 0
	for _, r := range text {
		if r != ' ' && r != '\t' && r != '\n' && r != '\r' {
			size++
		}
	}
	return size
}

// NotForPods is the Gap of a role whose trust policy a snapshot leaves out.
const NotForPods = "the snapshot leaves out the policies of roles that no pod could assume"
