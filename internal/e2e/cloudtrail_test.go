package e2e

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

func askedSTS(minutesAgo time.Duration, issuer, role, errorCode string) lab.TrailEvent {
	return lab.WebIdentityEvent(time.Now().Add(-minutesAgo*time.Minute), issuer, setups.Who, role, "aws-sdk-go/1.45.1 (go1.21; linux; amd64)", errorCode)
}

func TestCloudTrailJoinsTheChain(t *testing.T) {
	for name, c := range map[string]struct {
		events []lab.TrailEvent
		exit   int
		want   string
	}{
		"no event":          {nil, 0, "1 ok"},
		"a success":         {[]lab.TrailEvent{askedSTS(5, lab.IssuerHost, setups.APIRole, "")}, 0, "aws-sdk-go 1.45.1"},
		"a refusal":         {[]lab.TrailEvent{askedSTS(5, lab.IssuerHost, setups.APIRole, "AccessDenied")}, 3, "5 minutes ago"},
		"a mended refusal":  {[]lab.TrailEvent{askedSTS(5, lab.IssuerHost, setups.APIRole, ""), askedSTS(9, lab.IssuerHost, setups.APIRole, "AccessDenied")}, 0, "the role was assumed"},
		"another role":      {[]lab.TrailEvent{askedSTS(5, lab.IssuerHost, lab.RoleARN("old-api"), "AccessDenied")}, 3, "asked for"},
		"another cluster's": {[]lab.TrailEvent{askedSTS(5, lab.OldIssuerHost, setups.APIRole, "AccessDenied")}, 0, "1 ok"},
	} {
		t.Run(name+"/live", func(t *testing.T) {
			start(t, setups.Named("healthy").World()).aws.ServeTrail(c.events...)
			run(t, "doctor", "deploy/api", "-n", "payments", "--cloudtrail").want(c.exit, c.want)
		})
		t.Run(name+"/files", func(t *testing.T) {
			var packed bytes.Buffer
			packer := gzip.NewWriter(&packed)
			_, err := packer.Write([]byte(lab.TrailFile(c.events...)))
			must(t, err)
			must(t, packer.Close())
			trail := filepath.Dir(write(t, lab.AccountID+"_CloudTrail_eu-west-1_20270102T1200Z_a1.json.gz", packed.String()))
			run(t, "doctor", "deploy/api", "-n", "payments", "-f", saved(t, setups.Named("healthy").World()), "-f", trail).want(c.exit, c.want)
		})
	}
}
