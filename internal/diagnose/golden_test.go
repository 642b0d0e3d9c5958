package diagnose_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/cli"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

var reports = golden.In("../../testdata/golden")

func doctor(t *testing.T, args ...string) (out, stderr string, exit int) {
	var stdout, errors strings.Builder
	env := cli.Environment{In: strings.NewReader(""), Out: &stdout, Err: &errors, Now: time.Now}
	exit = cli.Run(t.Context(), env, append([]string{"irsactl", "doctor"}, args...))
	return stdout.String(), errors.String(), exit
}

func TestGoldenReports(t *testing.T) {
	golden.Offline(t)
	for _, s := range golden.Setups() {
		t.Run(s.Name, func(t *testing.T) {
			w := s.World()
			t.Chdir(golden.Saved(t, w))
			text, stderr, exit := doctor(t, append(golden.FileFlags(w), "--chains")...)
			reports.Want(t, golden.Slug(s.Name)+".txt", fmt.Sprintf("%s%sexit %d\n", text, stderr, exit))
			text, _, _ = doctor(t, append(golden.FileFlags(w), "-o", "json")...)
			reports.Want(t, golden.Slug(s.Name)+".json", text)
		})
	}
}
