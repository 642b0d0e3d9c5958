package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// roleSearch follows every hop that might be allowed. It ignores conditions and
// denials, so it finds at least the roles that a judge would.
type roleSearch struct {
	reached map[facts.RoleKey]bool
	// waiting are the ARNs of reached roles whose hops have not been followed.
	waiting []string
	// trustingRole and trustingAccount have the ARNs of the roles whose trust names a caller. The latter are sorted.
	trustingRole    map[facts.RoleKey][]string
	trustingAccount map[facts.Account][]string
	trustingAnyone  []string
	tried           map[accountGlob]bool
}

type accountGlob struct {
	account facts.Account
	glob    string
}

// reachedRoles returns the roles that a pod has or could assume, directly or through others.
func reachedRoles(s *facts.Snapshot) map[facts.RoleKey]bool {
	search := roleSearch{
		reached: map[facts.RoleKey]bool{}, trustingRole: map[facts.RoleKey][]string{},
		trustingAccount: map[facts.Account][]string{}, tried: map[accountGlob]bool{},
	}
	for arn := range s.RolesInUse() {
		search.reach(arn)
	}
	byID := map[string]facts.RoleKey{}
	for i := range s.Roles {
		byID[s.Roles[i].ID] = facts.KeyOfRole(s.Roles[i].ARN)
	}
	for i := range s.Roles {
		switch role := &s.Roles[i]; {
		case role.Gap == facts.NotForPods:
		case role.ARN == "", s.Namespace == "" && (role.Planned || role.Trust == ""), role.Trust != "" && isForPods(s, role):
			search.reach(role.ARN)
		default:
			search.addCallers(role, byID)
		}
	}
	for _, arns := range search.trustingAccount {
		slices.Sort(arns)
	}
	if len(search.waiting) > 0 {
		search.reach(search.trustingAnyone...)
	}
	ix := index.New(s, s.TakenAt)
	for i := 0; i < len(search.waiting); i++ {
		search.follow(ix, search.waiting[i])
	}
	return search.reached
}

func (r *roleSearch) reach(arns ...string) {
	for _, arn := range arns {
		if key := facts.KeyOfRole(arn); !r.reached[key] {
			r.reached[key] = true
			r.waiting = append(r.waiting, arn)
		}
	}
}

// addCallers files a role under each AWS principal that its trust names.
func (r *roleSearch) addCallers(role *facts.Role, byID map[string]facts.RoleKey) {
	parsed, err := policy.Parse(role.Trust)
	if err != nil {
		return
	}
	for _, statement := range parsed.Statements {
		for _, principal := range statement.Principals {
			if statement.Deny || principal.Type != policy.AWS && principal.Type != "" {
				continue
			}
			caller, account := facts.KeyOfRole(principal.Text), facts.AccountOf(principal.Text)
			if ofSession, _, isSession := facts.ParseSessionARN(principal.Text); isSession {
				caller = facts.KeyOfRole(ofSession)
			} else if named, isID := byID[principal.Text]; isID {
				caller = named
			}
			if facts.IsAccountID(principal.Text) {
				account = facts.NewAccount(facts.AccountOf(role.ARN).Partition(), principal.Text)
			}
			switch {
			case principal.Text == "*", facts.IsUnresolved(principal.Text):
				r.trustingAnyone = append(r.trustingAnyone, role.ARN)
			case facts.IsAccountID(principal.Text), strings.HasSuffix(principal.Text, ":root"):
				r.trustingAccount[account] = append(r.trustingAccount[account], role.ARN)
			default:
				r.trustingRole[caller] = append(r.trustingRole[caller], role.ARN)
			}
		}
	}
}

func (r *roleSearch) follow(ix *index.Index, arn string) {
	key := facts.KeyOfRole(arn)
	r.reach(r.trustingRole[key]...)
	candidates := r.trustingAccount[key.Account]
	if len(candidates) == 0 {
		return
	}
	session := policy.Session{Role: ix.PermissionsOf(arn)}
	for _, glob := range session.Resources(policy.AssumeRole) {
		if r.tried[accountGlob{key.Account, glob}] {
			continue
		}
		r.tried[accountGlob{key.Account, glob}] = true
		// Only the ARNs that begin as the glob does can match it.
		prefix := glob[:strings.IndexAny(glob+"*", "*?")]
		first, _ := slices.BinarySearchFunc(candidates, prefix, cmp.Compare)
		for _, candidate := range candidates[first:] {
			if !strings.HasPrefix(candidate, prefix) {
				break
			}
			if policy.Like(glob, candidate) {
				r.reach(candidate)
			}
		}
	}
}
