package kinds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// spelling is KIND, KIND.GROUP or KIND.VERSION.GROUP.
var spelling = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)(?:\.v\d+(?:(?:alpha|beta)\d+)?\b)?(?:\.([A-Za-z0-9.-]*))?$`)
})

// ParseTarget reads a target as kubectl spells it, role/NAME, or a role ARN. A
// kind that is in no row stays as typed, since anything may own a pod.
func ParseTarget(text string) (facts.Ref, error) {
	const forms = "a target is pod/NAME, deploy/NAME, sts/NAME, ds/NAME, cronjob/NAME, job/NAME, sa/NAME, role/NAME or a role ARN"
	if strings.HasPrefix(text, "arn:") {
		if !facts.IsRoleARN(text) {
			return facts.Ref{}, hint.With(fmt.Errorf("%q is not a role ARN", text), "a role ARN looks like arn:aws:iam::111122223333:role/NAME")
		}
		return facts.Ref{Kind: facts.RoleKind, Name: text}, nil
	}
	typed, name, _ := strings.Cut(text, "/")
	match := spelling().FindStringSubmatch(typed)
	if match == nil || name == "" {
		return facts.Ref{}, hint.With(fmt.Errorf("cannot read target %q", text), forms)
	}
	word, group := strings.ToLower(match[1]), strings.ToLower(match[2])
	if (word == "role" || word == "roles") && (group == "" || group == RBACGroup) {
		return facts.Ref{Kind: facts.RoleKind, Name: facts.RoleName(name)}, nil
	}
	if strings.Contains(name, "/") {
		return facts.Ref{}, hint.With(fmt.Errorf("cannot read target %q", text), "give the namespace with -n")
	}
	// Built-in kinds come first in the table, and so win over their namesakes.
	for _, kind := range All {
		spelt := word == strings.ToLower(kind.Name) || word == kind.Plural || slices.Contains(kind.ShortNames, word)
		if spelt && (group == "" || group == kind.Group) {
			return kind.Ref(name), nil
		}
	}
	return facts.Ref{Kind: match[1], Name: name, Group: group}, nil
}
