package e2e

import (
	"fmt"
	"testing"

	"github.com/irsactl/irsactl/internal/lab/golden"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

var reports = golden.In("../../testdata/golden")

// The reports from files are pinned beside diagnose. These are the ones that files cannot give.
func TestGoldenLiveReports(t *testing.T) {
	for _, s := range setups.All {
		if !s.LiveOnly {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			w := s.World()
			start(t, w)
			name, flags := golden.Slug(s.Name)+"-live", flagsFor(w, true)
			text := run(t, append([]string{"doctor", "--chains"}, flags...)...)
			reports.Want(t, name+".txt", fmt.Sprintf("%s%sexit %d\n", text.out, text.err, text.exit))
			reports.Want(t, name+".json", run(t, append([]string{"doctor", "-o", "json"}, flags...)...).out)
		})
	}
}
