package facts

// Flaw is something in a tool's configuration that keeps the tool from making what it says.
type Flaw struct {
	Cause   FlawCause `json:"cause"`
	Message string    `json:"message"`
	Help    string    `json:"help,omitempty"`
	// Doubtful marks one that may be no fault, for a reason that the file cannot show.
	Doubtful bool `json:"doubtful,omitzero"`
	// ServiceAccounts are those that it leaves without their role.
	ServiceAccounts []Key  `json:"serviceAccounts,omitempty"`
	Origin          Origin `json:"origin,omitzero"`
}

// FlawCause is a sort of Flaw.
type FlawCause string

// The causes.
const (
	FieldInvalid FlawCause = "field-invalid"
	OIDCDisabled FlawCause = "oidc-disabled"
	// NeedsProvider and NeedsAgent are no fault on a cluster that has one already.
	NeedsProvider FlawCause = "needs-provider"
	NeedsAgent    FlawCause = "needs-agent"
)
