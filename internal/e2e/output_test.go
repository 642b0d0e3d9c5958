package e2e

import (
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/cli"
)

func TestAPipeIsWrappedOnlyForColumns(t *testing.T) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	const message = "role ci-runner admits every service account of the cluster"
	run(t, "doctor", "--demo").want(1, message)
	runWith(t.Context(), t, cli.Environment{Columns: 60}, "doctor", "--demo").want(1, "role ci-runner admits").lacks(message, "\x1b")
}

func TestAnErrorWrapsAtItsOwnTerminal(t *testing.T) {
	args := []string{"doctor", "--demo", "-n", "Not_A_Namespace"}
	if o := runWith(t.Context(), t, cli.Environment{Width: 40}, args...).want(2); strings.Contains(o.err, "\n  ") {
		t.Errorf("an error in a pipe was wrapped: %s", o)
	}
	if o := runWith(t.Context(), t, cli.Environment{ErrorWidth: 40}, args...).want(2); !strings.Contains(o.err, "\n  ") {
		t.Errorf("an error in a terminal was not wrapped: %s", o)
	}
}

func TestTheDemoShowsAControllerALogAndAPathToAdmin(t *testing.T) {
	run(t, "doctor", "--demo").want(1, "error[controller-misconfigured]", "error[sdk-unsupported]", "seen: ", "irsactl audit --demo")
	run(t, "doctor", "--demo", "--no-logs").want(1).lacks("sdk-unsupported")
	run(t, "audit", "--demo").want(1, "-> admin")
}

func TestHelpIsGrouped(t *testing.T) {
	run(t, "--help").want(0, "Review who can get a role:\n  access")
	run(t, "doctor", "--help").want(0, "Read files:\n  -f, --filename", "Decide the exit code:\n      --fail-on")
}
