package merge

import (
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// applyAccountPatches lays each patch over its ServiceAccount, in the layer or below it. With neither, the patch is all that is known.
func applyAccountPatches(s, layer *facts.Snapshot) {
	var patches []facts.ServiceAccount
	layer.ServiceAccounts = slices.DeleteFunc(layer.ServiceAccounts, func(a facts.ServiceAccount) bool {
		if a.Patch {
			patches = append(patches, a)
		}
		return a.Patch
	})
	if len(patches) == 0 {
		return
	}
	below, at := map[facts.Key]facts.ServiceAccount{}, map[facts.Key]int{}
	for _, account := range s.ServiceAccounts {
		below[account.Key] = account
	}
	for i, account := range layer.ServiceAccounts {
		at[account.Key] = i
	}
	// What one resource takes away, another may put back.
	slices.SortStableFunc(patches, func(a, b facts.ServiceAccount) int { return len(b.Removes) - len(a.Removes) })
	for _, patch := range patches {
		_, isBeside := at[patch.Key]
		if isBeside && len(patch.Removes) > 0 && layer.ServiceAccounts[at[patch.Key]].Annotations[facts.RoleAnnotation] != "" {
			continue
		}
		if !isBeside {
			at[patch.Key], layer.ServiceAccounts = len(layer.ServiceAccounts), append(layer.ServiceAccounts, below[patch.Key])
		}
		account := &layer.ServiceAccounts[at[patch.Key]]
		annotations := map[string]string{}
		maps.Copy(annotations, account.Annotations)
		maps.DeleteFunc(annotations, func(key, _ string) bool { return slices.Contains(patch.Removes, key) })
		maps.Copy(annotations, patch.Annotations)
		account.Key, account.Annotations, account.Strays = patch.Key, annotations, slices.Concat(account.Strays, patch.Strays)
		account.Proposed, account.Origin = patch.Proposed, patch.Origin
	}
}
