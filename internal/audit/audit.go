// Package audit is the security review: who wrongly can get a role.
package audit

import (
	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// Review adds who can assume what to a diagnosis.
func Review(ix *index.Index, scope index.Scope) (*finding.Report, error) {
	report, err := diagnose.Doctor(ix, scope)
	if err != nil {
		return nil, err
	}
	reach, err := access.List(ix, scope)
	if err != nil {
		return nil, err
	}
	report.Grants = append([]finding.Grant{}, reach.Grants...)
	return report, nil
}
