package container

import (
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
)

// qualifyByPlaceholders leaves a chain unknown while the name or the namespace of its ServiceAccount is not filled in.
func qualifyByPlaceholders(trace *chain.Trace, account facts.Key) {
	if why := facts.WhyUnfilled(account.Namespace + account.Name); why != "" {
		trace.Doubt(why)
		trace.Unknown(chain.LinkBinding, why)
	}
}
