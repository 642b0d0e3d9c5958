package finding

import (
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

// Whoami is what a process finds out about its own credentials. It holds none of them.
type Whoami struct {
	SchemaVersion int     `json:"schemaVersion"`
	Verdict       Verdict `json:"verdict"`
	// Source is the one of Sources that the default chain picks, or "none".
	Source  SourceName         `json:"source"`
	Sources []CredentialSource `json:"sources"`
	// OtherSDKs says where another SDK would pick otherwise.
	OtherSDKs []string `json:"otherSdks"`
	Token     OwnToken `json:"token,omitzero"`
	// STSEndpoint is a scheme and a host.
	STSEndpoint  string    `json:"stsEndpoint,omitempty"`
	Caller       Caller    `json:"caller,omitzero"`
	ExpectedRole string    `json:"expectedRole,omitempty"`
	Links        []Link    `json:"links"`
	Findings     []Finding `json:"findings"`
	Attempts     int       `json:"attempts"`
}

// SourceName is a place in which an SDK looks for credentials.
type SourceName string

// The sources, in the order of the default chain.
const (
	SourceKeys        SourceName = "keys"
	SourceWebIdentity SourceName = "web-identity"
	SourceProfile     SourceName = "profile"
	SourceContainer   SourceName = "container"
	SourceMetadata    SourceName = "instance-metadata"
	NoSource          SourceName = "none"
)

// SourceState is what the default chain makes of a source.
type SourceState string

// A source that is PassedOver is there, behind the one that is Picked.
const (
	Picked     SourceState = "picked"
	PassedOver SourceState = "passed-over"
	Absent     SourceState = "absent"
)

// CredentialSource is one step of the default chain.
type CredentialSource struct {
	Name   SourceName  `json:"name"`
	State  SourceState `json:"state"`
	Detail string      `json:"detail"`
}

// OwnToken is what the process's token says.
type OwnToken struct {
	File           string    `json:"file"`
	Kind           string    `json:"kind"`
	Subject        string    `json:"subject"`
	ServiceAccount facts.Key `json:"serviceAccount,omitzero"`
	Pod            string    `json:"pod,omitempty"`
	Issuer         string    `json:"issuer"`
	Audiences      []string  `json:"audiences"`
	Expires        time.Time `json:"expires,omitzero"`
}

// Caller is GetCallerIdentity's answer.
type Caller struct {
	ARN     string `json:"arn"`
	Account string `json:"account"`
	UserID  string `json:"userId"`
}

// Summary gives the verdict in the form that a gate takes.
func (w *Whoami) Summary() Summary {
	switch w.Verdict {
	case OK:
		return Summary{OK: 1}
	case Broken:
		return Summary{Broken: 1}
	}
	return Summary{Unknown: 1}
}
