package sdk

import (
	"slices"
	"strconv"
	"strings"
)

// versionNumbers reads the dotted numbers that a version starts with. Go's
// pseudo-version of an untagged commit, v0.0.0-..., says nothing.
func versionNumbers(version string) ([]int, bool) {
	version = strings.TrimPrefix(version, "v")
	if end := strings.IndexFunc(version, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }); end >= 0 {
		version = version[:end]
	}
	var numbers []int
	for part := range strings.SplitSeq(strings.TrimSuffix(version, "."), ".") {
		number, err := strconv.Atoi(part)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, number)
	}
	return numbers, len(numbers) > 1 && slices.Max(numbers) > 0
}

// older reports whether a version is before a minimum, and whether that can be told.
func older(version, minimum string) (before, known bool) {
	have, known := versionNumbers(version)
	if !known {
		return false, false
	}
	need, _ := versionNumbers(minimum)
	for len(have) < len(need) {
		have = append(have, 0)
	}
	return slices.Compare(have, need) < 0, true
}
