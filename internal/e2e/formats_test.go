package e2e

import (
	"encoding/csv"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/irsactl/irsactl/internal/cli"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

const hostile = "=1+1\x1b[2J\u202e\n```\n<img src=x>[a](b)@all|]]>$(touch x)'\""

func hostileFiles(t *testing.T) string {
	w := setups.Named("no condition").World()
	w.AddApp("payments", hostile, w.AddRole(lab.RoleARN("other"), lab.Web(lab.Subject("a:b"))).ARN)
	w.AddApp(hostile, "annotated", hostile)
	w.AddApp("payments", "late"+hostile, "").Run("node-a")
	w.Objects[len(w.Objects)-3].SetAnnotations(map[string]string{lab.RoleAnnotation: setups.APIRole})
	return saved(t, w)
}

func TestUsersTextStaysText(t *testing.T) {
	folder := hostileFiles(t)
	output := func(args ...string) string {
		o := run(t, append(args, "-f", folder)...).lacks("\x1b")
		if o.exit == 2 {
			t.Fatal(o)
		}
		return o.out
	}
	if text := output("doctor", "--chains"); strings.Contains(text, "\u202e") || strings.Contains(text, "\n```") {
		t.Errorf("control characters in %s", text)
	}
	inFence := false
	for line := range strings.Lines(output("doctor", "-o", "markdown")) {
		if strings.HasPrefix(line, "```") {
			inFence = !inFence
		} else if !inFence && (strings.Contains(line, "<img") || strings.Contains(line, "[a](b)") || strings.Contains(line, "@all")) {
			t.Errorf("markup in %q", line)
		}
	}
	var suites struct {
		Failures int `xml:"failures,attr"`
	}
	if err := xml.Unmarshal([]byte(output("doctor", "-o", "junit")), &suites); err != nil || suites.Failures != 3 {
		t.Errorf("want 3 failures, got %d and %v", suites.Failures, err)
	}
	rows, err := csv.NewReader(strings.NewReader(output("access", "-o", "csv"))).ReadAll()
	must(t, err)
	for _, row := range rows {
		if strings.HasPrefix(row[0], "=") || strings.HasPrefix(row[1], "=") {
			t.Errorf("a formula in %q", row)
		}
	}
	if picture := output("access", "-o", "mermaid"); strings.Contains(picture, "<img") || strings.Contains(picture, "```") {
		t.Errorf("markup in %s", picture)
	}
	text := output("fix")
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	must(t, err)
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, is := node.(*syntax.CallExpr); is && len(call.Args) > 0 && call.Args[0].Lit() == "touch" {
			t.Errorf("a command got into %s", text)
		}
		return true
	})
	if !strings.Contains(text, "\nkubectl -n payments rollout restart") {
		t.Errorf("the hostile name never reached a command in %s", text)
	}
}

func TestSARIFPointsAtTheLineToEdit(t *testing.T) {
	repository := t.TempDir()
	folder := filepath.Join(repository, "my app")
	must(t, os.MkdirAll(filepath.Join(repository, ".git"), 0o700))
	must(t, os.Rename(saved(t, setups.Named("wrong subject").World()), folder))
	t.Chdir(folder)
	type location struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
	log := parse[struct {
		Runs []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []struct {
				RuleIndex                   int
				Locations, RelatedLocations []location
			}
		}
	}](run(t, "doctor", "-f", ".", "-o", "sarif").want(1))
	result := log.Runs[0].Results[0]
	lineAt := func(l location) string {
		text, err := os.ReadFile(filepath.Join(repository, strings.Replace(l.PhysicalLocation.ArtifactLocation.URI, "my%20app", "my app", 1)))
		must(t, err)
		return strings.Split(string(text), "\n")[l.PhysicalLocation.Region.StartLine-1]
	}
	if len(result.Locations) != 1 || !strings.Contains(lineAt(result.Locations[0]), "payment:api") || !strings.Contains(lineAt(result.RelatedLocations[0]), "role-arn") ||
		log.Runs[0].Tool.Driver.Rules[result.RuleIndex].ID != "trust-subject-mismatch" {
		t.Errorf("got %+v", result)
	}
}

func TestATerminalGetsColourAndItsWidth(t *testing.T) {
	onTerminal := func(args ...string) outcome {
		return runWith(t.Context(), t, cli.Environment{Width: 80, InTerminal: true}, args...)
	}
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	onTerminal("doctor", "--demo").want(1, "\x1b[31m")
	t.Setenv("NO_COLOR", "1")
	commands := [][]string{{"doctor", "--demo", "--chains"}, {"access", "--demo"}, {"limits", "--demo"}, {"explain"}, {"explain", "irsa-vs-pod-identity"}, {"--help"}}
	for _, command := range cli.Commands().Commands() {
		commands = append(commands, []string{command.Name(), "--help"})
	}
	for _, args := range commands {
		for line := range strings.SplitSeq(onTerminal(args...).lacks("\x1b").out, "\n") {
			// A suggested command stays on one line, so that it can be pasted.
			if strings.HasPrefix(line, "     kubectl ") {
				continue
			}
			if utf8.RuneCountInString(line) > 80 && strings.Contains(strings.TrimSpace(line), " ") {
				t.Errorf("%v: %q is wider than the terminal", args, line)
			}
		}
	}
}
