package merge

import (
	"maps"
	"slices"
	"strconv"

	"github.com/irsactl/irsactl/internal/facts"
)

func isGenerated(a facts.ServiceAccount) bool { return a.GeneratedBy != facts.Ref{} }

// resolveGeneratedAccounts decides between a ServiceAccount that an operator would
// generate and its real namesake. The real one wins, unless it is of a lower layer
// than a manifest whose operator would annotate it.
func resolveGeneratedAccounts(s, layer *facts.Snapshot) {
	if !slices.ContainsFunc(layer.ServiceAccounts, isGenerated) {
		return
	}
	realAccounts := func(accounts []facts.ServiceAccount) map[facts.Key]facts.ServiceAccount {
		found := map[facts.Key]facts.ServiceAccount{}
		for _, account := range accounts {
			if !isGenerated(account) {
				found[account.Key] = account
			}
		}
		return found
	}
	below, beside := realAccounts(s.ServiceAccounts), realAccounts(layer.ServiceAccounts)
	var kept []facts.ServiceAccount
	for _, account := range layer.ServiceAccounts {
		saved, isBelow := below[account.Key]
		_, isBeside := beside[account.Key]
		changesIt := account.Proposed && len(account.Annotations)+len(account.Strays) > 0
		switch {
		case !isGenerated(account), !isBelow && !isBeside:
			kept = append(kept, account)
		case !isBeside && changesIt:
			// An operator adds its annotations to those that are there.
			annotations := map[string]string{}
			maps.Copy(annotations, saved.Annotations)
			maps.Copy(annotations, account.Annotations)
			account.Annotations = annotations
			kept = append(kept, account)
		}
	}
	layer.ServiceAccounts = kept
}

// numberGeneratedNames tells apart the manifests that share a generateName. The parts of one keep one name.
func numberGeneratedNames(workloads []facts.Workload) {
	type manifest struct {
		owner
		origin facts.Origin
	}
	counts := map[owner]int{}
	var current manifest
	var parts []string
	for i := range workloads {
		w := &workloads[i]
		if !w.NameGenerated {
			continue
		}
		this := manifest{owner{w.Namespace, w.Ref()}, w.Origin}
		// Two manifests can stand on one line, and then a part comes again.
		if this != current || slices.Contains(parts, w.Part) {
			current, parts = this, nil
			counts[this.owner]++
		}
		parts = append(parts, w.Part)
		if count := counts[this.owner]; count > 1 {
			w.Name += strconv.Itoa(count)
		}
	}
}
