package cli

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

func printedBy(t *testing.T, args ...string) (out, stderr string, exit int) {
	var stdout, complaints strings.Builder
	env := Environment{In: strings.NewReader(""), Out: &stdout, Err: &complaints, Now: time.Now}
	exit = Run(t.Context(), env, append([]string{"irsactl"}, args...))
	return stdout.String(), complaints.String(), exit
}

// parseLine does all that a run does before it reads anything.
func parseLine(line string) error {
	words, err := shell.Fields(line, func(string) string { return "x" })
	if err != nil {
		return err
	}
	command, rest, err := Commands().Find(words[1:])
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	if err := command.ParseFlags(rest); err != nil || command.Flags().Changed("help") {
		return err
	}
	return errors.Join(command.ValidateArgs(command.Flags().Args()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
}

func TestEverySuggestedCommandParses(t *testing.T) {
	golden.Offline(t)
	inProse := regexp.MustCompile("`(irsactl [^`]*)`")
	lines := map[string]string{}
	for _, s := range golden.Setups() {
		w := s.World()
		t.Chdir(golden.Saved(t, w))
		out, _, _ := printedBy(t, append([]string{"doctor", "-o", "json"}, golden.FileFlags(w)...)...)
		var diagnosis finding.Report
		golden.Must(t, json.Unmarshal([]byte(out), &diagnosis))
		var commands []string
		for _, fault := range diagnosis.Findings {
			commands = append(commands, fault.Commands...)
		}
		for _, unchecked := range diagnosis.Unchecked {
			commands = append(commands, unchecked.Command)
		}
		for _, match := range inProse.FindAllStringSubmatch(out, -1) {
			// A sentence may name a command and leave its arguments to the reader.
			if len(strings.Fields(match[1])) == 2 {
				match[1] += " --help"
			}
			commands = append(commands, match[1])
		}
		for _, line := range commands {
			if strings.HasPrefix(line, "irsactl ") {
				lines[line] = s.Name
			}
		}
	}
	for line, setup := range lines {
		if err := parseLine(line); err != nil {
			t.Errorf("%s suggests %s: %v", setup, line, err)
		}
	}
	if len(lines) < 5 {
		t.Errorf("only %d commands were suggested: %v", len(lines), lines)
	}
	for _, line := range []string{"irsactl stale-tokens --no-such-flag", "irsactl mend"} {
		if parseLine(line) == nil {
			t.Errorf("%s parses", line)
		}
	}
}
