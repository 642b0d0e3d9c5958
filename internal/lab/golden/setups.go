package golden

import (
	"os"
	"testing"

	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

// Setup is one of either list, without its right answer.
type Setup struct {
	Name  string
	World func() *lab.World
}

// Setups returns those of containers, and then those of controllers.
func Setups() []Setup {
	var all []Setup
	for _, s := range setups.All {
		all = append(all, Setup{s.Name, s.World})
	}
	for _, s := range setups.Controllers {
		all = append(all, Setup{s.Name, s.World})
	}
	return all
}

// FileFlags read a world from the working folder, and name an issuer that no file does.
func FileFlags(w *lab.World) []string {
	if w.Cluster.Name == "" {
		return []string{"--issuer", w.Cluster.Issuer, "-f", "."}
	}
	return []string{"-f", "."}
}

// Offline leaves a test no cluster, and an AWS endpoint on which nothing listens.
func Offline(t testing.TB) {
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("AWS_PROFILE", "")
	for name, value := range lab.AWSEnv("http://127.0.0.1:1", lab.AccountID) {
		t.Setenv(name, value)
	}
}
