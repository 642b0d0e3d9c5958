package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/collect/files"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/lab"
)

func TestCloudTrailFilesGiveEvidenceAndNoSecret(t *testing.T) {
	event := func(errorCode string) lab.TrailEvent {
		return lab.WebIdentityEvent(time.Now(), lab.IssuerHost, "payments/api", lab.RoleARN("api"), "Botocore/1.29.0", errorCode)
	}
	path := write(t, "trail.json", lab.TrailFile(event(""), event("AccessDenied"), event("AccessDenied")))
	for _, given := range []string{path, filepath.Dir(path)} {
		set, err := files.Read([]string{given}, nil, "")
		must(t, err)
		got, err := set.Over(nil, files.Choice{})
		must(t, err)
		if len(got.Evidence) != 2 || !strings.Contains(fmt.Sprint(got.Evidence), "2 "+string(facts.WebIdentityRefused)) {
			t.Errorf("got %+v", got.Evidence)
		}
		if all := fmt.Sprintf("%+v", got); strings.Contains(all, lab.TrailSecret) || strings.Contains(all, "192.0.2.7") {
			t.Errorf("a secret or an address is kept in %s", all)
		}
	}
	cut := write(t, "cut.json", lab.TrailFile(event(""))[:400])
	run(t, "doctor", "-f", cut).want(2, "cut off").lacks(lab.TrailSecret)
}
