package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/audit"
	d "github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

var exitFor = map[finding.Verdict]int{finding.OK: 0, finding.Broken: 1, finding.Unknown: 3}

func verify(t *testing.T, s setups.Setup, args ...string) *finding.Report {
	t.Helper()
	o, report := doctor(t, args...)
	var checks, want []finding.CheckID
	for _, fault := range report.Findings {
		checks = append(checks, fault.Check)
	}
	if s.Check != "" {
		want = []finding.CheckID{s.Check}
	}
	if len(report.Identities) != 1 || verdictOf(report, setups.Who) != s.Verdict || !slices.Equal(checks, want) {
		t.Fatalf("want %s with %v from %s", s.Verdict, want, o)
	}
	o.want(exitFor[s.Verdict]).lacks("hunter2", "null")
	return report
}

// flags reach the other account, and name an issuer that no file does.
func flagsFor(w *lab.World, live bool) []string {
	switch {
	case live:
		return []string{"--account", lab.OtherAccountID + "=arn:aws:iam::" + lab.OtherAccountID + ":role/reader"}
	case w.Cluster.Name == "":
		return []string{"--issuer", w.Cluster.Issuer}
	}
	return nil
}

func gist(r *finding.Report) (lines []string) {
	for _, i := range r.Identities {
		lines = append(lines, fmt.Sprint(i.Cluster, i.Key(), i.Mechanism, i.RoleARN, i.Verdict))
	}
	for _, fault := range r.Findings {
		lines = append(lines, fmt.Sprint(fault.Check, fault.Severity, fault.Message, fault.ServiceAccounts, fault.Pods, fault.Found))
	}
	return lines
}

// okFromFiles are the broken setups of which files hold no sign: they have no Fargate profiles.
var okFromFiles = []string{"fargate profile"}

func TestSetupsFromFiles(t *testing.T) {
	for _, s := range setups.All {
		t.Run(s.Name, func(t *testing.T) {
			w := s.World()
			args := append(flagsFor(w, false), "-f", saved(t, w))
			if !s.LiveOnly {
				verify(t, s, args...)
				return
			}
			o, report := doctor(t, args...)
			allowed := []finding.Verdict{s.Verdict, finding.Unknown}
			if slices.Contains(okFromFiles, s.Name) {
				allowed = []finding.Verdict{finding.OK}
			}
			// A service account that was not seen has no verdict, and is listed as not judged.
			if len(report.Identities) == 0 && o.exit == finding.ExitUnknown {
				return
			}
			if !slices.Contains(allowed, verdictOf(report, setups.Who)) {
				t.Fatalf("want one of %v from %s", allowed, o)
			}
		})
	}
}

func TestSetupsLive(t *testing.T) {
	for _, s := range setups.All {
		t.Run(s.Name, func(t *testing.T) {
			w := s.World()
			b, flags := start(t, w), flagsFor(w, true)
			report := verify(t, s, flags...)
			if !s.LiveOnly {
				if _, fromFiles := doctor(t, append(flagsFor(w, false), "-f", saved(t, w))...); !slices.Equal(gist(report), gist(fromFiles)) {
					t.Errorf("live:\n%q\nfrom files:\n%q", gist(report), gist(fromFiles))
				}
			}
			for _, narrow := range [][]string{{"-n", "payments"}, {"-n", "payments", map[bool]string{true: "deploy/api", false: "sa/api"}[s.Check == finding.ServiceAccountMissing]}} {
				if o, narrowed := doctor(t, append(narrow, flags...)...); verdictOf(narrowed, setups.Who) != s.Verdict {
					t.Errorf("want %s from %s", s.Verdict, o)
				}
			}
			snapshot := run(t, append([]string{"snapshot"}, flags...)...).want(0).lacks("hunter2", "aHVudGVyMg", lab.SecretAccessKey)
			if replayed := verify(t, s, "-f", write(t, "facts.json", snapshot.out)); !slices.Equal(gist(report), gist(replayed)) {
				t.Errorf("live:\n%q\nfrom its snapshot:\n%q", gist(report), gist(replayed))
			}
			calls, _ := b.aws.TakeCalls()
			for _, action := range calls {
				if !isRead(action) {
					t.Errorf("%s is not a read", action)
				}
			}
		})
	}
}

func isRead(action string) bool {
	_, operation, _ := strings.Cut(action, ":")
	return slices.ContainsFunc([]string{"Get", "List", "Describe", "Simulate", "AssumeRole"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// TestSavedCases runs folders of real kubectl and AWS CLI output, each named in
// an expected.json beside them.
func TestSavedCases(t *testing.T) {
	for _, root := range slices.DeleteFunc([]string{"../../testdata/cases", os.Getenv("IRSACTL_CASES")}, func(s string) bool { return s == "" }) {
		text, err := os.ReadFile(filepath.Join(root, "expected.json"))
		must(t, err)
		var expected map[string]struct {
			Verdict finding.Verdict
			Check   finding.CheckID
		}
		must(t, json.Unmarshal(text, &expected))
		for name, answer := range expected {
			s, folder := setups.Setup{Verdict: answer.Verdict, Check: answer.Check}, filepath.Join(root, name)
			t.Run(name+"/files", func(t *testing.T) { verify(t, s, "-f", folder) })
			t.Run(name+"/live", func(t *testing.T) {
				w, err := lab.ReadWorld(folder)
				must(t, err)
				start(t, w)
				verify(t, s)
			})
		}
	}
}

func TestOrderChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, s := range setups.All {
		w := s.World()
		_, want := doctor(t, append(flagsFor(w, false), "-f", saved(t, w))...)
		for range map[bool]int{true: 1, false: 3}[testing.Short()] {
			random.Shuffle(len(w.Objects), reflect.Swapper(w.Objects))
			for _, account := range w.Accounts {
				random.Shuffle(len(account.Roles), reflect.Swapper(account.Roles))
			}
			outputs, err := w.Files()
			must(t, err)
			folder := t.TempDir()
			for _, name := range slices.Sorted(maps.Keys(outputs)) {
				must(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(random.Int(), name)), outputs[name], 0o600))
			}
			if _, got := doctor(t, append(flagsFor(w, false), "-f", folder)...); !slices.Equal(gist(want), gist(got)) {
				t.Fatalf("%s:\n%q\nbecame\n%q", s.Name, gist(want), gist(got))
			}
		}
	}
}

func TestAManifestBesideSavedPods(t *testing.T) {
	const manifest = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api", "namespace": "payments"},
		"spec": {"template": {"spec": {"serviceAccountName": "api", "containers": [{"name": "app", "env": [%s]}]}}}}`
	sound, faulty := write(t, "sound.json", fmt.Sprintf(manifest, "")), write(t, "faulty.json", fmt.Sprintf(manifest, `{"name": "AWS_ROLE_ARN", "value": ""}`))
	podsAlone := func(w *lab.World) string {
		lab.Remove[*appsv1.Deployment](w, "api")
		return saved(t, w)
	}
	stale := setups.Named("pod keeps the previous role")
	run(t, "doctor", "-f", sound, "-f", saved(t, stale.World())).want(0, "1 ok")
	run(t, "doctor", "-f", sound, "-f", podsAlone(stale.World())).want(1, "pod-stale-role")
	run(t, "doctor", "-f", sound, "-f", podsAlone(setups.Named("healthy").World())).want(0, "1 ok")
	run(t, "doctor", "-f", faulty, "-f", podsAlone(setups.Named("healthy").World())).want(1, "1 broken")
}

func TestOneCauseMakesOneFinding(t *testing.T) {
	w := lab.Generate(lab.Size{Pods: 200, Accounts: 50, IRSA: 50})
	w.Home().Providers = nil
	folder := saved(t, w)
	if o, report := doctor(t, "-f", folder); len(report.Findings) != 1 || len(report.Findings[0].ServiceAccounts) != 50 {
		t.Fatalf("want one finding for 50 service accounts from %s", o)
	}
	run(t, "doctor", "-f", folder).want(1, "and 47 more")
}

func TestRenderedChartsRaiseNothing(t *testing.T) {
	outside := os.Getenv("IRSACTL_OUTSIDE_DATA")
	if outside == "" {
		t.Skip("IRSACTL_OUTSIDE_DATA is not set")
	}
	for chart, account := range map[string]string{
		"aws-load-balancer-controller": "kube-system:aws-load-balancer-controller", "aws-ebs-csi-driver": "kube-system:ebs-csi-controller-sa",
		"external-dns": "external-dns:external-dns", "karpenter": "karpenter:karpenter", "aws-for-fluent-bit": "kube-system:aws-for-fluent-bit",
		"eks-pod-identity-agent": "",
	} {
		w := lab.NewWorld()
		w.Objects = nil
		w.AddRole(lab.RoleARN(chart), lab.Web(lab.Subject(account)))
		o, report := doctor(t, "-f", filepath.Join(outside, "helm", chart+".yaml"), "-f", saved(t, w))
		if o.want(0); len(report.Findings) > 0 || account != "" && verdictOf(report, strings.Replace(account, ":", "/", 1)) != finding.OK {
			t.Errorf("want ok and no finding from %s", o)
		}
	}
}

// The time for each service account should be the same at every size.
func BenchmarkJudge(b *testing.B) {
	for _, size := range []lab.Size{lab.Sizes[2], lab.Sizes[2].Times(10)} {
		b.Run(size.Name, func(b *testing.B) {
			snapshot := multiplied(golden.Facts(b, lab.Generate(lab.Sizes[2])), size.Pods/lab.Sizes[2].Pods)
			for name, judge := range map[string]func(*index.Index) error{
				"doctor": func(ix *index.Index) error { _, err := d.Doctor(ix, index.Scope{}); return err },
				"access": func(ix *index.Index) error { _, err := access.List(ix, index.Scope{}); return err },
				"audit":  func(ix *index.Index) error { _, err := audit.Review(ix, index.Scope{}); return err },
			} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						must(b, judge(index.New(snapshot, time.Now())))
					}
					b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size.Accounts), "µs/account")
				})
			}
		})
	}
}

// multiplied repeats a snapshot's objects under new namespaces and role names.
func multiplied(s *facts.Snapshot, times int) *facts.Snapshot {
	text, err := json.Marshal(s)
	all := &facts.Snapshot{Cluster: s.Cluster}
	for i := 0; i < times && err == nil; i++ {
		var part facts.Snapshot
		rename := strings.NewReplacer("team-", fmt.Sprint("team", i, "-"), "other-", fmt.Sprint("other", i, "-"), "node-", fmt.Sprint("node", i, "-"))
		err = json.Unmarshal([]byte(rename.Replace(string(text))), &part)
		all.Add(&part)
	}
	if err != nil {
		panic(err)
	}
	return all
}
