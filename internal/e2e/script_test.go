package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// exits runs a program, as exec does, and requires one exact exit code.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...], with no !")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	noteFindings(args, ts.ReadFile("stdout"))
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func TestTranscripts(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	must(t, err)
	testscript.Run(t, testscript.Params{
		Dir:  filepath.Join(testdata, "script"),
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testdata)
			for name, value := range offlineEnv() {
				env.Setenv(name, value)
			}
			return nil
		},
	})
}
