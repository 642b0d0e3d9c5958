package finding

import (
	"fmt"
	"testing"
)

func TestExit(t *testing.T) {
	warning, failure := []Finding{{Severity: Warning}}, []Finding{{Severity: Error}}
	for name, c := range map[string]struct {
		gate     Gate
		findings []Finding
		summary  Summary
		want     int
	}{
		"a warning passes":           {Gate{FailOn: Error}, warning, Summary{}, ExitOK},
		"a warning fails when asked": {Gate{FailOn: Warning}, warning, Summary{}, ExitFindings},
		"an error beats an unknown":  {Gate{FailOn: Error}, failure, Summary{Unknown: 1}, ExitFindings},
		"never":                      {Gate{FailOn: Never}, failure, Summary{}, ExitOK},
		"never leaves an unknown":    {Gate{FailOn: Never}, failure, Summary{Unknown: 1}, ExitUnknown},
		"something not judged":       {Gate{FailOn: Error}, nil, Summary{NotJudged: 1}, ExitUnknown},
		"an unknown is forgiven":     {Gate{FailOn: Error, AllowUnknown: true}, nil, Summary{Unknown: 1}, ExitOK},
		"an unread source never is":  {Gate{FailOn: Error, AllowUnknown: true}, nil, Summary{Incomplete: true}, ExitUnknown},
	} {
		if got := c.gate.Exit(c.findings, c.summary); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestIgnores(t *testing.T) {
	findings := []Finding{{Check: TrustDenied, ServiceAccounts: []string{"a/x", "b/y"}}, {Check: ProviderQuota}}
	for text, want := range map[string]string{
		"role-not-found":     "trust-denied[a/x b/y] provider-quota[] 0",
		"Trust-*":            "provider-quota[] 1",
		"trust-denied=a/*":   "trust-denied[b/y] provider-quota[] 0",
		"provider-quota=a/x": "trust-denied[a/x b/y] provider-quota[] 0",
		"*":                  "2",
	} {
		ignore, err := ParseIgnore(text)
		kept, ignored := Gate{Ignores: []Ignore{ignore}}.Filter(findings)
		got := ""
		for _, fault := range kept {
			got += fmt.Sprintf("%s%v ", fault.Check, fault.ServiceAccounts)
		}
		if got += fmt.Sprint(ignored); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "trust-denyed", "trust-denied=", "trust-denied=api"} {
		if _, err := ParseIgnore(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestAHiddenWarningBearsOnlyOnARunThatAWarningFails(t *testing.T) {
	for threshold, want := range map[Severity]int{Error: 0, Warning: 1} {
		r := &Report{Unchecked: []Unchecked{{HidesWarning: true}}}
		if (Gate{FailOn: threshold}).Apply(r); r.Summary.NotJudged != want {
			t.Errorf("%s: got %d", threshold, r.Summary.NotJudged)
		}
	}
}
