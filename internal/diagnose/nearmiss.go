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

func (f *Facts) affordsComparing(names int) bool {
	f.nearMissBudget -= names
	return f.nearMissBudget >= 0
}

// similarRole returns the ARN of a role of the account with a name like this one.
func (f *Facts) similarRole(account facts.Account, name string) string {
	if !f.affordsComparing(len(f.roles)) {
		return ""
	}
	var names []string
	for key := range f.roles {
		if key.Account == account {
			names = append(names, key.Name)
		}
	}
	if similar, ok := Similar(name, names); ok {
		return f.roles[facts.RoleKey{Account: account, Name: similar}].ARN
	}
	return ""
}

// similarAccount describes a ServiceAccount that may be the one that was meant.
func (f *Facts) similarAccount(key facts.Key) []string {
	if !f.affordsComparing(len(f.accounts)) {
		return nil
	}
	var names []string
	for other := range f.accounts {
		if other.Name != "default" && (other.Namespace == key.Namespace || other.Name == key.Name) {
			names = append(names, other.String())
		}
	}
	if similar, ok := Similar(key.String(), names); ok {
		return []string{"a service account with a similar name exists: " + similar}
	}
	return nil
}

// slip describes a difference between two values that is easy to overlook.
func slip(a, b string) []string {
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

// IsSlip reports whether one ServiceAccount's name looks like a typing mistake for another's.
func IsSlip(a, b facts.Key) bool { return levenshtein.ComputeDistance(a.String(), b.String()) <= 2 }
