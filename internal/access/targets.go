package access

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// targets finds the roles that a caller may be able to assume, without a look at the others.
type targets struct {
	// byCaller has the roles that name a caller, by its ARN or unique id.
	byCaller map[string][]*facts.Role
	// byPrefix has those that name callers by a glob, under the glob's namePrefix.
	byPrefix map[string][]globbed
	// byAccount has those that trust a whole account, in the order of their names, and
	// byAnyone those that trust every account.
	byAccount map[string][]*facts.Role
	byAnyone  []*facts.Role
	// callers are what the roles of byAccount and byAnyone can tell of a caller.
	callers policy.Distinctions
	// unread are the roles whose trust policy was not seen or cannot be read.
	unread []*facts.Role
	// all are in the order of their names.
	all []*facts.Role
}

type globbed struct {
	glob string
	role *facts.Role
}

// newTargets also adds to tags what the trust policies test.
func newTargets(ix *index.Index, tags policy.Distinctions) *targets {
	t := &targets{byCaller: map[string][]*facts.Role{}, byPrefix: map[string][]globbed{}, byAccount: map[string][]*facts.Role{}, callers: policy.Distinctions{}}
	for i := range ix.Roles {
		if ix.Roles[i].ARN != "" {
			t.all = append(t.all, &ix.Roles[i])
		}
	}
	slices.SortFunc(t.all, compareRoles)
	for _, role := range t.all {
		switch trust, err := ix.Policy(role); {
		// A snapshot with permission policies has kept every role that they lead to.
		case role.Gap == facts.NotForPods && len(ix.RolePolicies) > 0 && !ix.PoliciesAdded:
		case err != nil:
			t.unread = append(t.unread, role)
		default:
			tags.AddTrust(trust)
			t.add(role, trust)
		}
	}
	return t
}

func (t *targets) add(role *facts.Role, trust *policy.Policy) {
	callers := trust.Callers()
	for _, caller := range callers.Roles {
		if ofSession, _, isSession := facts.ParseSessionARN(caller); isSession {
			caller = ofSession
		}
		if policy.IsGlob(caller) {
			t.byPrefix[namePrefix(caller)] = append(t.byPrefix[namePrefix(caller)], globbed{caller, role})
		} else {
			t.byCaller[caller] = append(t.byCaller[caller], role)
		}
	}
	for _, account := range callers.Accounts {
		if account == "*" {
			t.byAnyone = append(t.byAnyone, role)
		} else {
			t.byAccount[account] = append(t.byAccount[account], role)
		}
	}
	if len(callers.Accounts) > 0 {
		t.callers.AddTrust(trust)
		t.callers.AddPrincipals(trust)
	}
}

// fullName is a role's name with its path.
func fullName(arn string) string {
	_, name, _ := strings.Cut(arn, ":role/")
	return name
}

// namePrefix is how the fullName of every role that a glob matches begins.
func namePrefix(glob string) string { return policy.LiteralPrefix(fullName(glob)) }

func compareRoles(a, b *facts.Role) int {
	return cmp.Or(cmp.Compare(fullName(a.ARN), fullName(b.ARN)), cmp.Compare(a.ARN, b.ARN))
}

// naming returns the roles whose trust singles a caller out.
func (t *targets) naming(caller *policy.Role) []*facts.Role {
	roles := slices.Concat(t.byCaller[caller.ARN], t.byCaller[caller.ID], t.byCaller[policy.WithoutPath(caller.ARN)])
	name := fullName(caller.ARN)
	for end := range len(name) + 1 {
		for _, entry := range t.byPrefix[name[:end]] {
			if policy.MayBeLike(entry.glob, caller.ARN) {
				roles = append(roles, entry.role)
			}
		}
	}
	return roles
}

// matching returns those of some roles, in the order of their names, that the globs may cover.
func matching(roles []*facts.Role, globs []string) []*facts.Role {
	var found []*facts.Role
	for _, glob := range globs {
		prefix := namePrefix(glob)
		found = append(found, startingWith(roles, prefix)...)
		if prefix == fullName(glob) {
			continue
		}
		// The last letters and digits before a wildcard may be the start of a generated suffix.
		for end := len(prefix) - 1; end >= 0 && (unicode.IsLetter(rune(prefix[end])) || unicode.IsDigit(rune(prefix[end]))); end-- {
			found = append(found, startingWith(roles, prefix[:end]+facts.PendingStart)...)
		}
	}
	return found
}

func startingWith(roles []*facts.Role, prefix string) []*facts.Role {
	start, _ := slices.BinarySearchFunc(roles, prefix, func(role *facts.Role, prefix string) int { return cmp.Compare(fullName(role.ARN), prefix) })
	end := start
	for end < len(roles) && strings.HasPrefix(fullName(roles[end].ARN), prefix) {
		end++
	}
	return roles[start:end]
}
