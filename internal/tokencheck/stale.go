package tokencheck

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/auditlog"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

const (
	day = 24 * 60 * 60
	// staleLimit is how long EKS goes on accepting a token that is not refreshed.
	staleLimit = 90 * day
	// staleUrgency is how long before that a warning becomes an error.
	staleUrgency = 7 * day
)

func staleSeverity(secondsLeft int64) finding.Severity {
	if secondsLeft <= staleUrgency {
		return finding.Error
	}
	return finding.Warning
}

// StaleClient is a client with the time that it has left.
type StaleClient struct {
	auditlog.Client
	// SecondsLeft is as of its newest event, and negative once it is refused.
	SecondsLeft int64 `json:"secondsLeft"`
	// Refreshes names the first version of its library that refreshes the token.
	Refreshes string `json:"refreshes,omitempty"`
	Restart   string `json:"restart,omitempty"`
}

// StaleReport is the answer of `stale-tokens`.
type StaleReport struct {
	SchemaVersion int                 `json:"schemaVersion"`
	Clients       []StaleClient       `json:"clients"`
	Findings      []finding.Finding   `json:"findings"`
	Unchecked     []finding.Unchecked `json:"unchecked"`
	// BytesScanned is what a Logs Insights query is billed for.
	BytesScanned *int64 `json:"bytesScanned,omitempty"`
}

// refreshingLibraries pairs a word of the user agent with the library's first
// version that refreshes. Go's default agent ends in "kubernetes/" and a commit.
var refreshingLibraries = []struct{ agent, library string }{
	{"python", "Python 12.0.0"}, {"javascript", "JavaScript 0.10.3"}, {"node", "JavaScript 0.10.3"}, {"java", "Java 9.0.0"},
	{"ruby", "Ruby master"}, {"haskell", "Haskell 0.3.0.0"}, {"csharp", "C# 7.0.5"}, {"dotnet", "C# 7.0.5"}, {".net", "C# 7.0.5"},
	{"go-http-client", "Go 0.15.7"}, {"client-go", "Go 0.15.7"},
}

const everyLibrary = "Go 0.15.7, Python 12.0.0, Java 9.0.0, JavaScript 0.10.3, Ruby master, Haskell 0.3.0.0, C# 7.0.5"

func refreshingVersion(userAgent string) string {
	agent := strings.ToLower(userAgent)
	if strings.HasPrefix(agent, "fluent-bit") {
		return "AWS for Fluent Bit " + diagnose.RefreshingFluentBit
	}
	if strings.Contains(agent, ") kubernetes/") {
		agent = "client-go"
	}
	for _, entry := range refreshingLibraries {
		if strings.Contains(agent, entry.agent) {
			return "the Kubernetes client for " + entry.library
		}
	}
	return ""
}

// Generated names use no vowels, so that they spell nothing.
var podNamePatterns = []struct{ kind, pattern string }{
	{facts.Deployment, `^(.+)-[bcdfghjklmnpqrstvwxz2456789]{6,10}-[a-z0-9]{5}$`},
	{facts.Deployment, `^(.+)-[0-9a-f]{9,10}-[a-z0-9]{5}$`},
	{facts.StatefulSet, `^(.+)-\d{1,4}$`},
	{facts.DaemonSet, `^(.+)-[a-z0-9]{5}$`},
}

// StaleTokens judges the clients that the audit log shows.
func StaleTokens(ix *index.Index, clients []auditlog.Client) *StaleReport {
	patterns := make([]*regexp.Regexp, len(podNamePatterns))
	for i, entry := range podNamePatterns {
		patterns[i] = regexp.MustCompile(entry.pattern)
	}
	report, b := &StaleReport{SchemaVersion: finding.SchemaVersion}, assemble.New(ix)
	reported := map[string]finding.Finding{}
	for _, client := range clients {
		stale := StaleClient{Client: client, SecondsLeft: staleLimit - client.ElapsedSeconds, Refreshes: refreshingVersion(client.UserAgent)}
		account, isAccount := facts.ParseSubject(client.Subject)
		// An audit event names the pod, not its owner, so the owner is read from the name.
		owner := facts.Ref{Kind: facts.Deployment, Name: "NAME"}
		for i := len(patterns) - 1; i >= 0; i-- {
			if match := patterns[i].FindStringSubmatch(client.Pod); match != nil {
				owner = facts.Ref{Kind: podNamePatterns[i].kind, Name: match[1]}
			}
		}
		if isAccount {
			stale.Restart, _ = ix.Commands.Recreate(account.Namespace, owner)
		}
		report.Clients = append(report.Clients, stale)
		// The clients come oldest first, so a subject's first is its most urgent.
		fault, seen := reported[client.Subject]
		if !seen {
			fault = staleFinding(stale)
			reported[client.Subject] = fault
		}
		fault.Notes = []string{"the first versions that refresh: " + everyLibrary}
		if stale.Refreshes != "" {
			fault.Notes = []string{"the first version that refreshes is " + stale.Refreshes}
		}
		if stale.Restart != "" {
			fault.Commands = []string{stale.Restart}
		}
		if client.Pod != "" {
			fault.Pods = []string{facts.Key{Namespace: account.Namespace, Name: client.Pod}.String()}
		}
		b.Add(fault, account)
	}
	report.Findings = b.Finish().Findings
	return report
}

func staleFinding(client StaleClient) finding.Finding {
	who := client.Subject
	if account, ok := facts.ParseSubject(who); ok {
		who = account.String()
	}
	fault := finding.Finding{
		Check:    finding.StaleToken,
		Severity: staleSeverity(client.SecondsLeft),
		Message:  fmt.Sprintf("%s does not refresh its API token, and had %s left at its last request", who, finding.Span(client.SecondsLeft)),
		Help:     "upgrade its client library; until then, a restart buys 90 days",
	}
	if client.SecondsLeft <= 0 {
		fault.Message = who + " does not refresh its API token, which is now too old for EKS"
	}
	return fault
}
