package diagnose

import (
	"slices"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// judgeFlaws reports the flaws that name no ServiceAccount, and returns a trace for each that the others name.
func judgeFlaws(b *assemble.ReportBuilder, scope index.Scope) map[facts.Key][]*chain.Trace {
	traces := map[facts.Key][]*chain.Trace{}
	for _, flaw := range b.Index.Flaws {
		check, holds := checkOfFlaw(b.Index, flaw.Cause)
		if !holds {
			continue
		}
		fault := finding.Finding{Check: check, Severity: finding.Error, Message: flaw.Message, Help: flaw.Help, Origin: flaw.Origin}
		if flaw.Doubtful {
			fault.Severity = finding.Warning
		}
		if len(flaw.ServiceAccounts) == 0 {
			b.Add(fault)
		}
		for _, key := range flaw.ServiceAccounts {
			// One that only has a role made for it is no identity.
			if len(scope.Targets) == 0 {
				b.Add(fault, key)
			}
			trace := chain.NewTrace(key, facts.Ref{})
			if flaw.Doubtful {
				trace.Warn(chain.LinkBinding, fault)
			} else {
				trace.Fail(chain.LinkBinding, fault)
			}
			traces[key] = append(traces[key], trace)
		}
	}
	return traces
}

// checkOfFlaw returns false if the rest of the input shows what the file lacks.
func checkOfFlaw(ix *index.Index, cause facts.FlawCause) (finding.CheckID, bool) {
	switch cause {
	case facts.OIDCDisabled:
		return finding.ProviderMissing, true
	case facts.NeedsProvider:
		return finding.ProviderMissing, !slices.ContainsFunc(ix.Providers, func(p facts.Provider) bool {
			return ix.Cluster.Issuer == "" || facts.SameIssuer(p.URL, ix.Cluster.Issuer)
		})
	case facts.NeedsAgent:
		isAuto := ix.HasAutoNode || ix.Cluster.AutoMode != nil && *ix.Cluster.AutoMode
		return finding.AgentMissing, !isAuto && !ix.AgentDeployed && !ix.AgentComing
	default:
		return finding.ConfigInvalid, true
	}
}
