package diagnose

import (
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/irsactl/irsactl/internal/facts"
)

// nearMissBudget bounds the names compared in one run. Near misses are a
// courtesy, and a cluster with every name wrong must not make judging quadratic.
const nearMissBudget = 200_000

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

func (ix *Index) affordsComparing(names int) bool {
	ix.nearMissBudget -= names
	return ix.nearMissBudget >= 0
}

// similarRole returns the ARN of a role of the account with a name like this one.
func (ix *Index) similarRole(account facts.Account, name string) string {
	if !ix.affordsComparing(len(ix.roles)) {
		return ""
	}
	var names []string
	for key := range ix.roles {
		if key.Account == account {
			names = append(names, key.Name)
		}
	}
	if similar, ok := Similar(name, names); ok {
		return ix.roles[facts.RoleKey{Account: account, Name: similar}].ARN
	}
	return ""
}

// SimilarServiceAccount describes a ServiceAccount that may be the one that was meant.
func (ix *Index) SimilarServiceAccount(key facts.Key) []string {
	if !ix.affordsComparing(len(ix.serviceAccounts)) {
		return nil
	}
	var names []string
	for other := range ix.serviceAccounts {
		if other.Name != "default" && (other.Namespace == key.Namespace || other.Name == key.Name) {
			names = append(names, other.String())
		}
	}
	if similar, ok := Similar(key.String(), names); ok {
		return []string{"a service account with a similar name exists: " + similar}
	}
	return nil
}

// typoNotes describes a difference between two values that is easy to overlook.
func typoNotes(a, b string) []string {
	switch {
	case a == b || a == "" || b == "":
	case facts.Tidied(a) == facts.Tidied(b):
		return []string{"the two differ only in white space or quotes"}
	case strings.EqualFold(a, b):
		return []string{"the two differ only in letter case"}
	case strings.Contains(a+b, "${") || strings.Contains(a+b, "{{") || strings.Contains(a, "<"):
		return []string{"this looks like a template placeholder that was never filled in"}
	}
	return nil
}

// IsTypo reports whether one ServiceAccount's name looks like a typing mistake for another's.
func IsTypo(a, b facts.Key) bool { return levenshtein.ComputeDistance(a.String(), b.String()) <= 2 }
