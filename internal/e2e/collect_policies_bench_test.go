package e2e

import (
	"testing"

	"github.com/irsactl/irsactl/internal/lab"
)

// BenchmarkAllPolicies includes the stand-in's own work.
func BenchmarkAllPolicies(b *testing.B) {
	size := lab.Sizes[len(lab.Sizes)-1]
	size.Pods = 0
	serveIAM(b, lab.Generate(size))
	for b.Loop() {
		if found := freshClient(b).AllPolicies(homeAccount, nil); len(found.RolePolicies) != size.Roles {
			b.Fatalf("got the policies of %d roles", len(found.RolePolicies))
		}
	}
}
