package report

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/repair"
	"github.com/irsactl/irsactl/internal/shell"
)

// scriptFunctions are separated by empty lines. They need no jq.
//
//go:embed script_functions.sh
var scriptFunctions string

// preamble writes the functions that the script's steps call, those under review included.
func (s *script) preamble() {
	s.gap()
	s.line("set -eu")
	s.line(`export AWS_PAGER=""`)
	used := map[string]bool{}
	for i := range s.plan.Changes {
		change := &s.plan.Changes[i]
		used["replace_trust"] = used["replace_trust"] || change.IsPrevious != ""
		for _, guard := range s.guardsOf(change) {
			used[string(guard.Kind)] = len(guard.Args) > 0
		}
	}
	// A checkout on Windows may have given the file other line ends.
	for function := range strings.SplitSeq(strings.ReplaceAll(scriptFunctions, "\r", ""), "\n\n") {
		if name := strings.Fields(function)[2]; used[name] {
			s.gap()
			s.line(strings.TrimSpace(function))
		}
	}
}

// guardsOf returns what must hold for a change to reach what was examined.
func (s *script) guardsOf(change *repair.Change) []repair.Guard {
	ix := s.plan.Index
	if change.Kind == repair.Verify || !change.Applicable() {
		return nil
	}
	var guards []repair.Guard
	if change.Account != "" {
		guards = append(guards, repair.Guard{Kind: repair.RequireAccount, Args: append([]string{change.Account.ID()}, ix.Commands.ProfileFlag(change.Account)...)})
	}
	usesKubectl := change.Account == "" || slices.ContainsFunc(change.Guards, func(g repair.Guard) bool { return g.Kind == repair.RequireWorkloads })
	issuer := facts.IssuerKey(ix.Cluster.Issuer)
	// An EKS cluster's issuer has two spellings, which share its id.
	if _, id, hosted := facts.ParseEKSIssuer(issuer); hosted {
		issuer = "/id/" + id
	}
	switch {
	case !usesKubectl:
	case issuer+ix.Cluster.Endpoint != "":
		guards = append(guards, repair.Guard{Kind: repair.RequireCluster, Args: append([]string{issuer, ix.Cluster.Endpoint}, ix.Commands.KubectlFlags("")...)})
	case ix.Cluster.Context == "":
		guards = append(guards, repair.Guard{Kind: repair.RequireCluster})
	}
	return append(guards, change.Guards...)
}

const noCluster = `echo "the files name no cluster; run irsactl again with --context or --issuer" >&2; exit 1`

// guards writes, before any of the steps, the checks that all of them need.
func (s *script) guards(review bool) {
	var lines []string
	for i := range s.plan.Changes {
		if change := &s.plan.Changes[i]; change.Review == review {
			for _, guard := range s.guardsOf(change) {
				line := noCluster
				if len(guard.Args) > 0 {
					line = shell.Command(append([]string{string(guard.Kind)}, guard.Args...)...)
				}
				if !s.guarded[line] {
					s.guarded[line], lines = true, append(lines, line)
				}
			}
		}
	}
	if len(lines) > 0 {
		s.gap()
		s.comment("", "Stop unless the tools reach what was examined.")
	}
	for _, line := range lines {
		s.run(review, line)
	}
}
