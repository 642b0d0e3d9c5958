package e2e

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
	"github.com/irsactl/irsactl/internal/repair"
)

func verifyController(t *testing.T, s setups.ControllerSetup, isWarning bool, args ...string) *finding.Report {
	t.Helper()
	o, report := doctor(t, args...)
	var checks, want []finding.CheckID
	for _, found := range report.Findings {
		checks = append(checks, found.Check)
	}
	exit := 0
	if s.Check != "" {
		want, exit = []finding.CheckID{s.Check}, 1
	}
	if isWarning {
		exit = 3
	}
	if !slices.Equal(checks, want) || o.exit != exit || exit == 0 && report.Summary.OK == 0 {
		t.Fatalf("want %v and exit %d from %s", want, exit, run(t, append([]string{"doctor", "--chains"}, args...)...))
	}
	o.lacks("hunter2")
	return report
}

func TestControllersFromFiles(t *testing.T) {
	for _, s := range setups.Controllers {
		t.Run(s.Name, func(t *testing.T) {
			folder := saved(t, s.World())
			verifyController(t, s, s.Doubtful || s.Unproven, "-f", folder)
			if s.Target != "" {
				verifyController(t, s, s.Doubtful || s.Unproven, "-f", folder, "-n", "payments", s.Target)
			}
		})
	}
}

func TestControllersLive(t *testing.T) {
	for _, s := range setups.Controllers {
		t.Run(s.Name, func(t *testing.T) {
			start(t, s.World())
			report := verifyController(t, s, s.Doubtful)
			if s.Target != "" {
				verifyController(t, s, s.Doubtful, "-n", "payments", s.Target)
			}
			if slices.ContainsFunc(report.Identities, func(i finding.Identity) bool { return i.Namespace == "system" && len(i.Chains) > 1 }) {
				verifyController(t, s, s.Doubtful, "-n", "system", "deploy/controller")
			}
			snapshot := run(t, "snapshot").want(0).lacks("hunter2")
			// A masked external id may leave a verdict unknown.
			if o, replayed := doctor(t, "-f", write(t, "facts.json", snapshot.out)); !slices.Equal(gist(report), gist(replayed)) && o.exit != 3 {
				t.Errorf("live:\n%q\nfrom its snapshot:\n%q", gist(report), gist(replayed))
			}
		})
	}
}

func TestANamespaceHasItsResourcesAndNotTheirController(t *testing.T) {
	start(t, setups.ControllerNamed("store whose second role has the trust of a first").World())
	run(t, "doctor", "-n", "payments").want(1, "SecretStore/payments/aws", "spec.provider.aws.role of secretstore/aws in payments")
	run(t, "doctor", "role/next").want(1, "trust-principal-mismatch")
	run(t, "migrate", "--to", "pod-identity", "-n", "payments").lacks("system/controller").changesNothing()
	snapshot := write(t, "facts.json", run(t, "snapshot", "-n", "payments").want(0).out)
	run(t, "doctor", "-f", snapshot).want(1, "trust-principal-mismatch")
}

func TestFixMendsTheTrustOfAnyHop(t *testing.T) {
	for name, grant := range map[string]string{
		"store whose second role has the trust of a first": "system/controller", "store whose third role trusts the first": "system/controller",
		"store after Pod Identity without TagSession": "", "scaler whose role trusts only the workload": "system/controller",
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t, setups.ControllerNamed(name).World())
			fix := []string{"fix"}
			if grant != "" {
				run(t, fix...).want(1, "--grant "+grant).changesNothing()
				fix = append(fix, "--grant", grant)
			}
			b.apply(run(t, fix...).want(0))
			run(t, "doctor").want(0)
		})
	}
}

func TestAccessCountsABorrowedToken(t *testing.T) {
	grants := func(name string) []finding.Grant {
		return parse[access.Report](run(t, "access", "-o", "json", "-f", saved(t, setups.ControllerNamed(name).World())).want(0)).Grants
	}
	if got := grants("issuer borrows a token"); len(got) != 1 || !got[0].InUse || !got[0].Bound {
		t.Errorf("want one grant in use, got %+v", got)
	}
	if got := grants("store with a second role"); len(got) != 2 || got[1].Via != got[0].RoleARN || !got[1].InUse {
		t.Errorf("want the second role by way of the first, got %+v", got)
	}
}

func TestMigrateKnowsWhatNeedsIRSA(t *testing.T) {
	for name, c := range map[string]struct {
		who    string
		state  repair.State
		reason string
	}{
		"store borrows a token":          {"payments/reader", repair.Blocked, "spec.provider.aws.auth.jwt.serviceAccountRef"},
		"secrets volume":                 {"payments/api", repair.Blocked, "usePodIdentity"},
		"crossplane with a chain":        {"system/controller", repair.Blocked, "spec.credentials.source"},
		"store with a second role":       {"system/controller", repair.Blocked, "sts:TagSession"},
		"cluster issuer":                 {"system/controller", repair.Ready, ""},
		"flux from before the gate":      {"payments/reader", repair.Ready, ""},
		"secrets volume by Pod Identity": {"payments/api", repair.Done, ""},
	} {
		t.Run(name, func(t *testing.T) {
			start(t, setups.ControllerNamed(name).World())
			o := run(t, "migrate", "--to", "pod-identity", "-o", "json")
			if !slices.ContainsFunc(parse[repair.Plan](o).ServiceAccounts, func(s repair.Status) bool {
				return s.Namespace+"/"+s.ServiceAccount == c.who && s.State == c.state && strings.Contains(s.Reason, c.reason)
			}) {
				t.Errorf("want %+v from %s", c, run(t, "migrate", "--to", "pod-identity"))
			}
		})
	}
}

func TestAnAnnotationThatKEDAReadsStays(t *testing.T) {
	w := setups.ControllerNamed("scaler by the operator's role").World()
	w.Cluster.Associate("payments", "api", setups.APIRole)
	role := w.Home().Roles[1]
	role.Trust = strings.Replace(role.Trust, "[", "["+lab.Pods("")+",", 1)
	restart(w, "api")
	start(t, w)
	run(t, "migrate", "--to", "pod-identity", "-n", "payments").want(1, "TriggerAuthentication/payments/aws").changesNothing()
}

func TestAResourceThatCannotBeReadIsUnknown(t *testing.T) {
	w := setups.Named("healthy").World()
	w.AddResource("{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: odd, namespace: payments}, spec: {provider: {aws: {role: [1]}}}}")
	run(t, "doctor", "-f", saved(t, w)).want(3, "SecretStore/payments/odd")
	b := start(t, w)
	run(t, "doctor").want(3, "SecretStore/payments/odd")
	// The right to list them is optional.
	b.forbid("/secretstores")
	run(t, "doctor").want(0, "secretstores")
}

func TestAnyPodCanBeATarget(t *testing.T) {
	w := setups.Named("wrong subject").World()
	app := w.AddApp("payments", "batch", "")
	app.Account, app.Template().ServiceAccountName = accountOf(w), "api"
	lab.Remove[*appsv1.Deployment](w, "batch")
	failed, owned := app.Run("node-a"), app.Run("node-a")
	failed.Name, failed.OwnerReferences, failed.Status.Phase = "nightly", nil, corev1.PodFailed
	owned.OwnerReferences[0].APIVersion, owned.OwnerReferences[0].Kind, owned.OwnerReferences[0].Name = "example.test/v1", "Herd", "cows"
	start(t, w)
	for _, source := range [][]string{nil, {"-f", saved(t, w)}} {
		doctor := func(args ...string) outcome {
			return run(t, slices.Concat([]string{"doctor", "-n", "payments"}, args, source)...)
		}
		doctor("pod/nightly").want(1, "of pod/nightly, 1 pod", "trust-subject-mismatch")
		doctor("herd/cows").want(1, "of herd/cows, 1 pod")
		doctor("-l", "app=api").want(1, "of deployment/api").lacks("herd/cows")
		doctor("-l", "app=none").want(2, "no pod or pod template has the labels app=none")
		doctor("-l", "app in (").want(2, "cannot read -l")
		doctor("--chains").want(1).lacks("nightly")
	}
}
