package e2e

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

// suggestions returns the irsactl commands that stand on a line of their own, also in a script's comment.
func suggestions(text string) []string {
	var lines []string
	for _, match := range regexp.MustCompile(`(?m)^[ #$]*(irsactl [a-z-]+ (?:-|\S+/).*)$`).FindAllStringSubmatch(text, -1) {
		lines = append(lines, match[1])
	}
	return lines
}

// suggestionsInProse returns the irsactl commands between backticks, wherever their lines break.
func suggestionsInProse(text string) []string {
	var lines []string
	for _, match := range regexp.MustCompile("`(irsactl [^`]*)`").FindAllStringSubmatch(text, -1) {
		lines = append(lines, strings.Join(strings.Fields(match[1]), " "))
	}
	return lines
}

func runLine(t *testing.T, line string) outcome {
	t.Helper()
	line, _, _ = strings.Cut(line, " > ")
	words, err := shell.Fields(line, func(string) string { return "" })
	must(t, err)
	return run(t, words[1:]...)
}

// follow runs a command, and then each that it and they suggest. It returns those that were suggested.
func follow(t *testing.T, args ...string) []string {
	t.Helper()
	first := run(t, args...)
	if first.exit == 2 {
		t.Fatal(first)
	}
	var ran []string
	for waiting := suggestions(first.out); len(waiting) > 0; waiting = waiting[1:] {
		// A script's last step asks the live cluster, which files do not give.
		if line := waiting[0]; !slices.Contains(ran, line) && !strings.Contains(line, "--allow-unknown=false") {
			o := runLine(t, line)
			if o.exit == 2 {
				t.Errorf("irsactl %s leads to %s", strings.Join(args, " "), o)
			}
			ran, waiting = append(ran, line), append(waiting, suggestions(o.out)...)
		}
	}
	return ran
}

func wantSuggested(t *testing.T, lines []string, text string) {
	t.Helper()
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) }) {
		t.Errorf("want a command with %q, got %q", text, lines)
	}
}

func TestSuggestedCommandsRunForEverySetup(t *testing.T) {
	var ran []string
	for _, s := range golden.Setups() {
		w := s.World()
		t.Chdir(saved(t, w))
		ran = append(ran, follow(t, append([]string{"doctor"}, golden.FileFlags(w)...)...)...)
	}
	wantSuggested(t, ran, "irsactl fix ")
}

func TestSuggestedCommandsRunForDenialsAndAudits(t *testing.T) {
	folder := sceneFiles(t, permitted(setups.Permit(getObject, invoiceBucket)))
	wantSuggested(t, follow(t, append([]string{"doctor", "deploy/api", "-n", "payments", "-f", folder}, askForInvoice...)...), "--action")
	log := deniedLog(t, "payments-api/session", getObject, anInvoice, "because no identity-based policy allows the "+getObject+" action")
	follow(t, "doctor", "deploy/api", "-n", "payments", "-f", folder, "--log", log)
	follow(t, "audit", "-f", saved(t, neglected()))
	follow(t, "audit", "--demo")
	follow(t, "migrate", "--to", "pod-identity", "--demo")
	wantSuggested(t, follow(t, "doctor", "--demo"), "--demo")
}

func TestSuggestedCommandsRunForPlans(t *testing.T) {
	var ran []string
	for _, v := range pairVersions(t) {
		if !v.mistaken {
			continue
		}
		t.Run(v.name(), func(t *testing.T) {
			v.enter(t, t.TempDir())
			args := []string{"doctor", "-f", v.savedPlan(), "-f", "."}
			if !v.NewCluster {
				args = append(args, "--issuer", "https://"+lab.IssuerHost)
			}
			ran = append(ran, follow(t, args...)...)
		})
	}
	wantSuggested(t, ran, "irsactl fix ")
}

func TestSuggestedCommandsRunForEnvironments(t *testing.T) {
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: api, annotations: {eks.amazonaws.com/role-arn: 'arn:aws:iam::${ACCOUNT}:role/mailer'}}\n"
	t.Chdir(folderWith(t, map[string]string{
		"base/kustomization.yaml":        "resources: [sa.yaml]\n",
		"base/sa.yaml":                   account,
		"prod/kustomization.yaml":        "namespace: payments\nnamePrefix: prod-\nresources: [../base]\n",
		"our staging/kustomization.yaml": "namespace: payments\nnameSuffix: -next\nresources: [../base]\n",
	}))
	run(t, "snapshot", "-f", saved(t, mixed()), "--allow-unknown", "facts.json").want(0)
	ran := follow(t, "doctor", "-f", ".", "--var", "ACCOUNT="+lab.AccountID)
	for _, text := range []string{"--var", "--context prod", "our staging"} {
		wantSuggested(t, ran, text)
	}
}

// A sentence names no source, so its command reads the live cluster.
func TestSuggestedCommandsRunFromHelpAndChecks(t *testing.T) {
	texts := commandsPage(t) + checksPage()
	for _, s := range golden.Setups() {
		w := s.World()
		t.Chdir(saved(t, w))
		texts += run(t, append([]string{"doctor", "-o", "json"}, golden.FileFlags(w)...)...).out
	}
	start(t, mixed())
	must(t, os.WriteFile("policy.json", []byte(`{"Statement":[`+lab.Web(lab.Subject("payments:api"))+`]}`), 0o600))
	// Some sentences leave the arguments to the reader.
	whole := map[string]string{
		"irsactl trust":            "irsactl trust policy.json",
		"irsactl trust --generate": "irsactl trust --generate --service-account payments/api",
		"irsactl migrate":          "irsactl migrate --to pod-identity",
		"irsactl probe":            "irsactl probe --help",
		"irsactl whoami":           "irsactl whoami --help",
		"irsactl decode":           "irsactl decode --help",
		"irsactl stale-tokens":     "irsactl stale-tokens --print-query",
	}
	blanks := strings.NewReplacer("role/NAME", "role/mailer", "deploy/NAME", "deploy/api -n payments", "CHECK", "role-not-found", "FILE", "policy.json", "PATH", write(t, "pod.log", "started\n"))
	lines := map[string]bool{}
	for _, line := range suggestionsInProse(texts) {
		if completed, ok := whole[line]; ok {
			line = completed
		}
		lines[blanks.Replace(line)] = true
	}
	for _, line := range slices.Sorted(maps.Keys(lines)) {
		if o := runLine(t, line); o.exit == 2 {
			t.Error(o)
		}
	}
	wantSuggested(t, slices.Collect(maps.Keys(lines)), "provider --all")
}
