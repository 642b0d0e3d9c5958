package audit

import (
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/container"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// judgeStaticKeys finds the containers with an access key, but for those in which it already shadows a role.
func judgeStaticKeys(b *assemble.ReportBuilder, scope index.Scope, diagnosed []finding.Finding) {
	shadowed := map[[2]string]bool{}
	for i := range diagnosed {
		if fault := &diagnosed[i]; fault.Check == finding.CredentialsShadowed {
			place, _, _ := strings.Cut(fault.Message, ", which")
			for _, account := range fault.ServiceAccounts {
				shadowed[[2]string{account, place}] = true
			}
		}
	}
	for _, users := range b.Index.ServiceAccountUsers(scope) {
		faults, mayHaveMore := container.StaticKeys(b.Index, users)
		for _, fault := range faults {
			if !shadowed[[2]string{users.Key.String(), fault.Message}] {
				b.Add(fault, users.Key)
			}
		}
		if mayHaveMore {
			b.LeaveUnchecked("static keys from envFrom", "Secrets and ConfigMaps are not read", users.Key)
		}
	}
}
