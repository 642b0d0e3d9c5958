package finding

import (
	"testing"
)

func TestEveryCheckIsExplainedOnce(t *testing.T) {
	seen := map[CheckID]bool{}
	for _, check := range Checks {
		if seen[check.ID] || check.Summary == "" || check.Why == "" || check.Fix == "" || check.Severity.Rank() < 0 {
			t.Errorf("repeated or incomplete: %+v", check)
		}
		seen[check.ID] = true
	}
}
