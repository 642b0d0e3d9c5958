package e2e

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
)

func TestASnapshotAnswersAboutPermissionsAsItsSourceDoes(t *testing.T) {
	w := withPolicies()
	trustOf := func(principal string) string {
		return `{"Effect":"Allow","Principal":{"AWS":"` + principal + `"},"Action":"sts:AssumeRole"}`
	}
	runner := w.AddRole(lab.RoleARN("runner"), lab.Web(lab.Subject("ci:runner"))).Put("ci", lab.Allow("*", "sts:AssumeRole"))
	w.AddApp("ci", "runner", runner.ARN).Run("node-a")
	deploy := w.AddRole(lab.RoleARN("deploy"), trustOf(lab.AccountID))
	w.AddRole(lab.RoleARN("admin"), trustOf(deploy.ARN)).Attach(w.AddManagedPolicy(lab.AWSPolicyARN("AdministratorAccess"), lab.Allow("*", "*")))
	folder, saved := t.TempDir(), filepath.Join(t.TempDir(), "facts.json")
	must(t, w.WriteFiles(folder))
	run(t, "snapshot", saved, "-f", folder).want(0)
	for _, command := range []string{"audit", "access"} {
		source := run(t, command, "-f", folder, "-o", "json")
		source.want(source.exit, `"admin"`)
		want := parse[finding.Report](source)
		got := parse[finding.Report](run(t, command, "-f", saved, "-o", "json").want(source.exit))
		if !reflect.DeepEqual(got.Grants, want.Grants) || !reflect.DeepEqual(got.Unchecked, want.Unchecked) || len(got.Findings) != len(want.Findings) {
			t.Errorf("%s: got %+v\nwant %+v", command, got, want)
		}
	}
}
