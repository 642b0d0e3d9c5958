// Package sets has the few operations on lists that several packages share.
package sets

import (
	"slices"
)

// AppendNew adds an item unless it is the last one, which is enough to keep
// lists short while traces come grouped by ServiceAccount and workload.
func AppendNew[T comparable](items []T, item T) []T {
	if len(items) > 0 && items[len(items)-1] == item {
		return items
	}
	return append(items, item)
}

// FirstOfEach drops repeats and keeps the order.
func FirstOfEach(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeat := seen[item]
		seen[item] = true
		return repeat
	})
}

// Sorted sorts items in place, and drops repeats.
func Sorted(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
