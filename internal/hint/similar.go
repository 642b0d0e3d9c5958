package hint

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Similar returns the candidate most like name, if any is close enough to be a slip.
func Similar(name string, candidates []string) (string, bool) {
	lower := strings.ToLower(name)
	limit := min(3, 1+len(name)/5)
	best, least := "", limit+1
	for _, candidate := range candidates {
		other := strings.ToLower(candidate)
		distance := limit + 1
		if max(len(other)-len(lower), len(lower)-len(other)) <= limit {
			distance = levenshtein.ComputeDistance(lower, other)
		}
		// Helm and Terraform add a release name in front, or "-sa" behind.
		if strings.HasPrefix(other, lower+"-") || strings.HasSuffix(other, "-"+lower) || strings.HasPrefix(lower, other+"-") || strings.HasSuffix(lower, "-"+other) {
			distance = min(distance, limit)
		}
		if candidate != name && (distance < least || distance == least && candidate < best) {
			best, least = candidate, distance
		}
	}
	return best, least <= limit
}
