package e2e

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/irsactl/irsactl/internal/finding"
)

// found holds the checks that the suite's runs have reported. Once every test has
// run, it must hold the whole catalogue.
var found sync.Map

// printedFinding matches a finding in text and in JSON.
var printedFinding = regexp.MustCompile(`(?m)^(?:error|warning|note)\[([a-z-]+)\]|"check": "([a-z-]+)",\s+"severity"`)

func findingsIn(args []string, output string) (checks []string) {
	// The catalogue's entries are laid out as findings are.
	if slices.Contains(args, "explain") {
		return nil
	}
	for _, match := range printedFinding.FindAllStringSubmatch(output, -1) {
		checks = append(checks, match[1]+match[2])
	}
	return checks
}

func noteFindings(args []string, output string) {
	for _, check := range findingsIn(args, output) {
		found.Store(check, true)
	}
}

func neverFound() []string {
	return slices.DeleteFunc(finding.CheckIDs(), func(id string) bool {
		_, is := found.Load(id)
		return is
	})
}

var everyCheck = flag.Bool("every-check", false, "require every check to be found, even by a part of the tests")

func ranEverything() bool {
	narrowed := flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String() != ""
	return *everyCheck || !narrowed && len(servers) > 0
}

func TestOnlyAFindingCountsAsFound(t *testing.T) {
	for line, want := range map[string]bool{
		"doctor --demo": true, "doctor --demo -o json": true,
		"explain": false, "explain trust-denied": false, "explain trust-denied -o json": false, "explain AccessDenied -o json": false,
	} {
		if o := run(t, strings.Fields(line)...); (len(findingsIn(o.args, o.out)) > 0) != want {
			t.Errorf("want a match to be %t in %s", want, o)
		}
	}
}
