package cloudtrail

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// said is what the record's message names.
func (r *record) said() facts.Evidence {
	wordAfter := func(opening string) string {
		_, rest, _ := strings.Cut(r.ErrorMessage, opening)
		word, _, _ := strings.Cut(rest, " ")
		return strings.Trim(word, `"`)
	}
	return facts.Evidence{Action: wordAfter("to perform: "), Resource: wordAfter("on resource: ")}
}
