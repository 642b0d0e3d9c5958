package finding

import (
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/policy"
)

// Grant says that a ServiceAccount, or a pattern of them, can assume a role.
type Grant struct {
	Context        string           `json:"context,omitempty"`
	Namespace      string           `json:"namespace"`
	ServiceAccount string           `json:"serviceAccount"`
	RoleARN        string           `json:"roleArn"`
	Mechanism      assume.Mechanism `json:"mechanism"`
	// Via is the role that assumes this one, if it is not the first. Path has every role before it, and ends in Via.
	Via  string   `json:"via,omitempty"`
	Path []string `json:"path,omitempty"`
	// Bound is whether an annotation, an association or a resource names the role, and
	// InUse whether a running pod or a controller's resource has it.
	Bound bool `json:"bound"`
	InUse bool `json:"inUse"`
	// Privilege is empty for a role that has none, or whose policies were not seen.
	Privilege policy.Privilege `json:"privilege,omitempty"`
	// Power says what gives the Privilege, and Over is the role that it is confined to, if any.
	Power *policy.Power `json:"-"`
	Over  string        `json:"-"`
	// FromBinding is whether the first role of the path is bound or in use.
	FromBinding bool `json:"-"`
	// Folded is set where RoleARN ends in "*", and stands for at least so many roles that have no privilege.
	Folded int `json:"folded,omitzero"`
	// Verdict is ok, or unknown for the reason in Caveat.
	Verdict Verdict `json:"verdict"`
	Caveat  string  `json:"caveat,omitempty"`
}
