package report_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/report"
)

var heading = report.Heading{Command: "audit", Version: "1.0.0", Written: now, Taken: now.Add(-72 * time.Hour), Scope: "every namespace", Source: "snapshot.json"}

func page(t *testing.T, r *finding.Report, heading report.Heading) string {
	return written(t, func(w io.Writer) error { return report.HTML(w, r, heading) })
}

// largeAudit has a tenth of its ServiceAccounts broken, a third with one way to admin, and others with ways of their own.
func largeAudit(size int) *finding.Report {
	r := &finding.Report{}
	for i := range size {
		namespace, name, role := fmt.Sprintf("team-%d", i/30), fmt.Sprintf("app-%d", i), lab.RoleARN(fmt.Sprintf("app-%d", i))
		verdict := finding.OK
		if i%10 == 9 {
			verdict = finding.Broken
			r.Findings = append(r.Findings, finding.Finding{
				Check: finding.TrustSubjectMismatch, Severity: finding.Error, Message: "role " + name + " does not trust " + name, RoleARN: role,
				ServiceAccounts: []string{namespace + "/" + name}, Expected: finding.Labelled("policy expects", "team:"+name), Found: finding.Labelled("token carries", namespace+":"+name),
			})
		}
		r.Identities = append(r.Identities, finding.Identity{
			Namespace: namespace, ServiceAccount: name, Mechanism: assume.IRSA, RoleARN: role, Verdict: verdict,
			Chains: []finding.Chain{{Verdict: verdict, Links: []finding.Link{{Name: "role", Verdict: finding.OK, Detail: role}, {Name: "trust", Verdict: verdict, Detail: "the subject"}}}},
		})
		grant := func(role string, privilege policy.Privilege, verdict finding.Verdict, path ...string) {
			r.Grants = append(r.Grants, finding.Grant{Namespace: namespace, ServiceAccount: name, RoleARN: role, Bound: path == nil, Path: path, Privilege: privilege, Verdict: verdict})
		}
		if verdict == finding.OK {
			grant(role, "", finding.OK)
		}
		switch {
		case i%3 == 0:
			grant(lab.RoleARN("admin"), policy.Admin, finding.OK, lab.RoleARN("ci-runner"))
		case i%100 == 1:
			grant(lab.RoleARN("admin"), policy.Admin, finding.OK, role, lab.RoleARN("deployer"), lab.RoleARN("release"))
		case i%100 == 2:
			grant(lab.RoleARN(fmt.Sprintf("eksctl-production-addon-iamserviceaccount-Role1-%d", i)), policy.Escalates, finding.Unknown, role, lab.RoleARN("deployer"))
		}
	}
	r.Finish()
	return r
}

func TestPageTicksOnlyWhatWasJudgedAndSound(t *testing.T) {
	for name, c := range map[string]struct {
		report finding.Report
		exit   int
		tone   string
	}{
		"sound":        {tone: "good"},
		"unknown":      {report: finding.Report{Summary: finding.Summary{Unknown: 1}}, tone: "doubt"},
		"not judged":   {report: finding.Report{Summary: finding.Summary{NotJudged: 1}}, tone: "doubt"},
		"incomplete":   {report: finding.Report{Summary: finding.Summary{Incomplete: true}}, tone: "doubt"},
		"warning":      {report: finding.Report{Findings: []finding.Finding{{Severity: finding.Warning}}}, tone: "doubt"},
		"failing note": {report: finding.Report{Findings: []finding.Finding{{Severity: finding.Note}}}, exit: finding.ExitFindings, tone: "doubt"},
		"error":        {report: finding.Report{Findings: []finding.Finding{{Severity: finding.Error}}}, tone: "bad"},
	} {
		if !strings.Contains(page(t, &c.report, report.Heading{Exit: c.exit}), `class="headline `+c.tone) {
			t.Errorf("%s: the headline is not %s", name, c.tone)
		}
	}
}

func TestPageGroupsItsPicturesAndListsEveryPath(t *testing.T) {
	got := page(t, largeAudit(3000), heading)
	for _, want := range []string{">1000 service accounts<", ">16 more paths<", ">2 more roles<", "8 most exposed of 21 roles", "Role1-2902</code>", "3 days before this report"} {
		if !strings.Contains(got, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if boxes := strings.Count(got, `<g class="box`); boxes > 50 {
		t.Errorf("%d boxes are drawn", boxes)
	}
}

func TestPageNamesAPrivilegedRoleThatNoAccountReachesYet(t *testing.T) {
	got := page(t, &finding.Report{Grants: []finding.Grant{}, Findings: []finding.Finding{
		{Check: finding.RolePrivileged, Severity: finding.Warning, RoleARN: lab.RoleARN("admin"), ServiceAccounts: []string{"ci/*"}},
	}}, heading)
	if strings.Contains(got, "No path to") || !strings.Contains(got, ">1</b> privileged role<") {
		t.Error("the page denies what its finding says")
	}
}

func TestPageDoubtsAPrivilegeThatRestsOnACondition(t *testing.T) {
	got := page(t, &finding.Report{Grants: []finding.Grant{
		{RoleARN: lab.RoleARN("admin"), Verdict: finding.OK, Privilege: policy.Admin, Power: &policy.Power{Doubt: "it depends on aws:SourceIp"}},
	}}, heading)
	for _, want := range []string{"maybe admin", `class="arrow unsure"`, "it depends on aws:SourceIp"} {
		if !strings.Contains(got, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestDiagnosisPageClaimsNothingOfPrivilege(t *testing.T) {
	if got := page(t, savedReport(t), heading); strings.Contains(got, "rivilege") {
		t.Error("a diagnosis speaks of privilege")
	}
}

func BenchmarkHTML(b *testing.B) {
	r := largeAudit(3000)
	for b.Loop() {
		golden.Must(b, report.HTML(io.Discard, r, heading))
	}
}
