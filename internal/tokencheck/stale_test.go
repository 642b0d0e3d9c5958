package tokencheck

import (
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/auditlog"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

func TestStaleTokens(t *testing.T) {
	for _, c := range []struct {
		pod, agent       string
		days             int64
		severity         finding.Severity
		restart, library string
	}{
		{"api-7d9f8b6c5d-x2x4z", "OpenAPI-Generator/11.0.0/python", 82, finding.Warning, "deployment/api", "Python"},
		{"db-0", "kubernetes-client/javascript", 83, finding.Error, "statefulset/db", "JavaScript"},
		{"logs-x2x4z", "app/v0.0.0 (linux/amd64) kubernetes/abc", 91, finding.Error, "daemonset/logs", "Go"},
	} {
		client := auditlog.Client{Subject: facts.SubjectPrefix + "a:x", Pod: c.pod, UserAgent: c.agent, ElapsedSeconds: c.days * day}
		r := StaleTokens(index.New(&facts.Snapshot{}, time.Time{}), []auditlog.Client{client})
		if got := r.Clients[0]; got.SecondsLeft != (90-c.days)*day || !strings.HasSuffix(got.Restart, c.restart) || !strings.Contains(got.Refreshes, c.library+" ") {
			t.Errorf("%s: got %+v", c.pod, got)
		}
		if len(r.Findings) != 1 || r.Findings[0].Severity != c.severity {
			t.Errorf("%s: got %+v", c.pod, r.Findings)
		}
	}
}
