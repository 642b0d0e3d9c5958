package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

var pairsFolder = string(golden.In("../../testdata/terraform/pairs"))

// pairVersion is a Terraform configuration of testdata/terraform/pairs, as it is or with its mistake.
type pairVersion struct {
	// ServiceAccounts all get their roles when there is no mistake.
	ServiceAccounts []string
	// The mistake is Wrong in place of Right in File, and Check finds it.
	File, Right, Wrong string
	Check              finding.CheckID
	// NewCluster is set if the plan creates the cluster, so that nobody knows its issuer.
	NewCluster bool
	// ReadsFiles is set if the source reads a template, which a binary plan does not hold.
	ReadsFiles bool

	pair     string
	mistaken bool
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, &value))
	return value
}

func pairVersions(t *testing.T) (versions []pairVersion) {
	pairs := readJSON[map[string]pairVersion](t, filepath.Join(pairsFolder, "pairs.json"))
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		for _, mistaken := range []bool{false, true} {
			version := pairs[name]
			version.pair, version.mistaken = name, mistaken
			versions = append(versions, version)
		}
	}
	return versions
}

func (v pairVersion) name() string {
	if v.mistaken {
		return v.pair + "-bad"
	}
	return v.pair + "-ok"
}

func (v pairVersion) savedPlan() string { return filepath.Join(pairsFolder, "plans", v.name()+".json") }

// enter writes the source in a new folder under parent, and makes that the working folder.
func (v pairVersion) enter(t *testing.T, parent string) {
	folder := filepath.Join(parent, v.name())
	must(t, os.CopyFS(parent, os.DirFS(filepath.Join(pairsFolder, "beside"))))
	must(t, os.CopyFS(folder, os.DirFS(filepath.Join(pairsFolder, v.pair))))
	t.Chdir(folder)
	source, err := os.ReadFile(v.File)
	must(t, err)
	if strings.Count(string(source), v.Right) != 1 {
		t.Fatalf("%s must hold %q once", v.File, v.Right)
	}
	if v.mistaken {
		must(t, os.WriteFile(v.File, []byte(strings.Replace(string(source), v.Right, v.Wrong, 1)), 0o600))
	}
}

// judgePlan runs doctor on paths in the working folder, and on k8s.yaml if it is there.
func judgePlan(t *testing.T, issuer string, paths ...string) (outcome, *finding.Report) {
	t.Helper()
	var args []string
	if _, err := os.Stat("k8s.yaml"); err == nil && !slices.Contains(paths, ".") {
		paths = append(paths, "k8s.yaml")
	}
	for _, path := range paths {
		args = append(args, "-f", path)
	}
	if issuer != "" {
		args = append(args, "--issuer", issuer)
	}
	return doctor(t, args...)
}

func (v pairVersion) judge(t *testing.T, paths ...string) (outcome, *finding.Report) {
	t.Helper()
	if v.NewCluster {
		return judgePlan(t, "", paths...)
	}
	return judgePlan(t, "https://"+lab.IssuerHost, paths...)
}

func reportsCheck(report *finding.Report, check finding.CheckID) bool {
	return slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Check == check })
}

func (v pairVersion) wantDecided(o outcome, report *finding.Report) {
	o.t.Helper()
	switch {
	case !v.mistaken:
		o.want(0)
		for _, who := range v.ServiceAccounts {
			if verdictOf(report, who) != finding.OK {
				o.t.Errorf("want %s to be ok in %s", who, o)
			}
		}
	case o.exit == 0, o.exit != 1 && v.Check != finding.BindingUnmatched, !reportsCheck(report, v.Check):
		o.t.Errorf("want a failure with %s from %s", v.Check, o)
	}
}

func TestTerraformPairs(t *testing.T) {
	for _, version := range pairVersions(t) {
		t.Run(version.name(), func(t *testing.T) {
			version.enter(t, t.TempDir())
			plan, err := os.ReadFile(version.savedPlan())
			must(t, err)
			must(t, os.WriteFile("plan.json", plan, 0o600))
			version.wantDecided(version.judge(t, "."))
			// The JSON alone may leave it open.
			if o, report := version.judge(t, "plan.json"); o.exit != 3 {
				version.wantDecided(o, report)
			}
		})
	}
}

// The modules of these plans are not at hand, so the JSON is all that there is.
func TestOutsidePlansNeverGetAWrongVerdict(t *testing.T) {
	outside := os.Getenv("IRSACTL_OUTSIDE_DATA")
	if outside == "" {
		t.Skip("IRSACTL_OUTSIDE_DATA is not set")
	}
	type label struct{ Verdict, Issuer string }
	for name, want := range readJSON[map[string]label](t, filepath.Join(outside, "terraform", "expected.json")) {
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Join(outside, "terraform", name))
			switch o, _ := judgePlan(t, want.Issuer, "plan.json"); {
			case o.exit == 3:
			case want.Verdict == "ok":
				o.want(0)
			default:
				o.want(1)
			}
		})
	}
}
