package e2e

import (
	"testing"

	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

const inPayments = "namespace: payments\nresources: [objects.yaml]\n"

func accountManifest(name, role string) string {
	return "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: " + name + ", annotations: {eks.amazonaws.com/role-arn: '" + role + "'}}\n"
}

func TestAServiceAccountOfASiblingIsNotMissing(t *testing.T) {
	const worker = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: worker}\n" +
		"spec: {template: {spec: {serviceAccountName: worker, containers: [{name: app, image: app}]}}}\n"
	account := accountManifest("worker", setups.APIRole)
	doctorOn := func(objects map[string]string) outcome {
		texts := map[string]string{}
		for folder, text := range objects {
			texts[folder+"/kustomization.yaml"], texts[folder+"/objects.yaml"] = inPayments, text
		}
		t.Chdir(folderWith(t, texts))
		return run(t, "doctor", "--live", "-f", ".", "--context", "apps/main").flat()
	}
	start(t, mixed())
	doctorOn(map[string]string{"apps/main": worker, "apps/dev": worker, "infra/main": account, "infra/dev": account}).
		want(3, "infra/main has it").lacks("service-account-missing")
	doctorOn(map[string]string{"apps/main": worker, "apps/dev": worker, "infra/dev": account}).want(1, "service-account-missing")
	doctorOn(map[string]string{"apps/main": worker, "apps/dev": worker + "---\n" + account}).want(1, "service-account-missing")
}

func TestAPlaceholderDoesNotMakeLivePodsStale(t *testing.T) {
	start(t, mixed())
	path := write(t, "account.yaml", accountManifest("api", "arn:aws:iam::${ACCOUNT}:role/payments-api"))
	args := []string{"--live", "-f", path, "-n", "payments"}
	run(t, append([]string{"doctor"}, args...)...).flat().want(3, "--var ACCOUNT=").lacks("pod-stale-role")
	run(t, append([]string{"fix"}, args...)...).want(3).lacks("rollout restart")
	run(t, append([]string{"doctor", "--var", "ACCOUNT=" + lab.AccountID}, args...)...).want(0)
}
