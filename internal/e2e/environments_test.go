package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

func TestEnvironmentsOverTheLiveCluster(t *testing.T) {
	b := start(t, mixed())
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: api, annotations: {eks.amazonaws.com/role-arn: %q}}\n"
	overlays, root := fstest.MapFS{}, t.TempDir()
	for folder, role := range map[string]string{"right": setups.APIRole, "wrong": lab.RoleARN("mailer")} {
		overlays[folder+"/kustomization.yaml"] = &fstest.MapFile{Data: []byte("namespace: payments\nresources: [sa.yaml]\n")}
		overlays[folder+"/sa.yaml"] = &fstest.MapFile{Data: fmt.Appendf(nil, account, role)}
	}
	must(t, os.CopyFS(root, overlays))
	run(t, "doctor", "--live", "-f", root, "-n", "payments").want(1, "2 service accounts: 1 ok, 1 broken").lacks("(other files)")
	calls, _ := b.aws.TakeCalls()
	if at := slices.Index(calls, "eks:DescribeCluster"); at < 0 || slices.Contains(calls[at+1:], "eks:DescribeCluster") {
		t.Errorf("want the cluster read once, got %v", calls)
	}
	run(t, "doctor", "--live", "-f", root, "--context", "prod", "--context", filepath.Join(root, "right")).want(0, "1 service account: 1 ok")
	run(t, "fix", "--live", "-f", root).want(2, "pick one with --context")
}
