package container

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// UnmatchedAssociation is the finding for an association that misses the ServiceAccount that it was meant for.
func UnmatchedAssociation(s *index.ServiceAccountUsers) finding.Finding {
	return finding.Finding{
		Check:    finding.BindingUnmatched,
		Message:  fmt.Sprintf("the association is for %s, which was not found, while %s has no role", s.Key, s.MeantFor),
		Expected: finding.Labelled("input has", s.MeantFor.String()),
		Found:    finding.Labelled("association names", s.Key.String()),
		RoleARN:  s.Association.RoleARN,
		Origin:   s.Association.Origin,
		Help:     "correct the association's namespace or service account",
	}
}
