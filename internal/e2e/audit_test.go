package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

const staticKeyID = "AKIAIOSFODNN7EXAMPLE"

func trustingRole(principal string) string {
	return `{"Effect":"Allow","Principal":{"AWS":"` + principal + `"},"Action":"sts:AssumeRole"}`
}

// withPathToAdmin has a runner that reaches admin in two hops, one by each form of trust.
func withPathToAdmin() *lab.World {
	w := setups.Named("healthy").World()
	runner := w.AddRole(lab.RoleARN("runner"), lab.Web(lab.Subject("ci:runner")))
	w.AddApp("ci", "runner", runner.ARN).Run("node-a")
	w.AddRole(lab.RoleARN("deployer"), trustingRole(runner.ARN)).Put("hop", lab.Allow("*", "sts:AssumeRole"))
	w.AddRole(lab.RoleARN("admin"), trustingRole(lab.AccountID)).Put("all", lab.Allow("*", "*"))
	for _, role := range w.Home().Roles {
		role.LastUsed = time.Now()
	}
	return w
}

func neglected() *lab.World {
	w := withPathToAdmin()
	w.AddRole(lab.RoleARN("old"), lab.Web(lab.Subject("ci:gone"))).LastUsed = time.Date(2020, 3, 4, 0, 0, 0, 0, time.UTC)
	w.AddRole(lab.RoleARN("elsewhere"), lab.WebFor("aws", lab.AccountID, lab.OldIssuerHost, lab.Subject("a:b"))).LastUsed = time.Now()
	w.Home().Providers = append(w.Home().Providers, &lab.Provider{URL: lab.OldIssuerHost, ClientIDs: []string{"sts.amazonaws.com"}})
	w.AddApp("ci", "legacy", "").Setenv("AWS_ACCESS_KEY_ID", staticKeyID)
	return w
}

func checksOf(o outcome) string {
	var checks []string
	for _, fault := range parse[finding.Report](o).Findings {
		checks = append(checks, strings.TrimSuffix(string(fault.Check)+"@"+fault.Context, "@"))
	}
	slices.Sort(checks)
	return strings.Join(checks, " ")
}

func TestAuditLive(t *testing.T) {
	b := start(t, neglected())
	o := run(t, "audit", "-o", "json").want(0, `"privilege": "admin"`).lacks(staticKeyID)
	if got := checksOf(o); got != "provider-unused role-privileged role-unused static-key trust-dangling" {
		t.Fatalf("got %s from %s", got, o)
	}
	run(t, "audit", "--fail-on", "warning").want(1, "path: ci/runner -> runner -> deployer -> admin", "last used on 2020-03-04", "ci/gone", "deployment/legacy in ci").lacks("✓")
	run(t, "audit", "--fail-on", "warning", "--ignore", "*=ci/*").want(0, "3 ignored")
	run(t, "audit", "--config", write(t, "settings.yaml", "fail-on: warning\n")).want(1)
	for _, format := range []string{"markdown", "sarif", "junit", "html"} {
		run(t, "audit", "-o", format).want(0, "pods can reach role admin").lacks(staticKeyID)
	}
	run(t, "access", "role/admin").want(0, "ci/runner", "admin [admin] (via runner -> deployer)")
	run(t, "access", "--action", "kms:Decrypt", "-o", "csv").want(0, "role/admin,irsa,").lacks("payments")

	b.aws.Deny(func(action string) bool {
		return strings.Contains(action, "Polic") || strings.Contains(action, "Authorization")
	})
	run(t, "audit").want(3, "permission policies", "iam:GetAccountAuthorizationDetails").lacks("✓")
	run(t, "access", "role/admin").want(0, "there may be one", "iam:GetAccountAuthorizationDetails")
}

func TestAuditOfASnapshot(t *testing.T) {
	start(t, withPathToAdmin())
	saved := write(t, "snapshot.json", run(t, "snapshot").want(0).out)
	run(t, "audit", "-f", saved).want(0, "path: ci/runner -> runner -> deployer -> admin")
}

func TestAuditOfAFleet(t *testing.T) {
	w := neglected()
	second := *w.Cluster
	second.Name = "second"
	b := start(t, w, &second)
	b.use(b.context, lab.Context{Name: "second", ClusterEntry: second.ARN("cluster"), Config: b.kube.Config})
	o := run(t, "audit", "--all-contexts", "-o", "json", "--ignore", "static-key,trust-dangling").want(0, `"context": "second"`)
	if got := checksOf(o); got != "provider-unused role-privileged@prod role-privileged@second role-unused" {
		t.Fatalf("got %s from %s", got, o)
	}
}

func TestAuditFromFiles(t *testing.T) {
	folder := t.TempDir()
	must(t, withPathToAdmin().WriteFiles(folder))
	run(t, "audit", "-f", folder, "--fail-on", "warning").want(1, "path: ci/runner -> runner -> deployer -> admin")
	run(t, "access", "-f", folder, "-o", "mermaid").want(0, "role admin #40;admin#41;", "can assume")

	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if text, err := os.ReadFile(path); err == nil && strings.Contains(string(text), "RoleDetailList") {
			must(t, os.Remove(path))
		}
	}
	run(t, "audit", "-f", folder).want(3, "aws iam get-account-authorization-details").lacks("✓")
	run(t, "access", "role/admin", "-f", folder).want(0, "there may be one")
}

func TestTheDemoHasAPathToAdmin(t *testing.T) {
	run(t, "audit", "--demo").want(1, "path: tools/runner -> ci-runner -> admin")
	run(t, "access", "role/admin", "--demo").want(0, "tools/runner", "[admin]")
}
