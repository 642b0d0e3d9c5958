package snapshot

import (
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
	// These have the ARNs of the roles whose trust admits a caller: by its ARN or id,
	// by a glob, or by its account's id or "*". Those of an account are sorted.
	byCaller, byGlob, byAccount map[string][]string
	tried                       map[accountGlob]bool
}

type accountGlob struct{ accountID, glob string }

// reachedRoles returns the roles that a pod has or could assume, directly or through others.
func reachedRoles(s *facts.Snapshot) map[facts.RoleKey]bool {
	search := roleSearch{
		reached: map[facts.RoleKey]bool{}, tried: map[accountGlob]bool{},
		byCaller: map[string][]string{}, byGlob: map[string][]string{}, byAccount: map[string][]string{},
	}
	for arn := range s.RolesInUse() {
		search.reach(arn)
	}
	for i := range s.Roles {
		switch role := &s.Roles[i]; {
		case role.Gap == facts.NotForPods:
		case role.ARN == "", s.Namespace == "" && (role.Planned || role.Trust == ""), role.Trust != "" && isForPods(s, role):
			search.reach(role.ARN)
		default:
			search.addCallers(role)
		}
	}
	for _, arns := range search.byAccount {
		slices.Sort(arns)
	}
	if len(search.waiting) > 0 {
		search.reach(search.byAccount["*"]...)
	}
	ix := index.New(s, s.TakenAt)
	for i := 0; i < len(search.waiting); i++ {
		search.follow(ix.PermissionsOf(search.waiting[i]))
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

func (r *roleSearch) addCallers(role *facts.Role) {
	parsed, err := policy.Parse(role.Trust)
	if err != nil {
		return
	}
	callers := parsed.Callers()
	for _, caller := range callers.Roles {
		if ofSession, _, isSession := facts.ParseSessionARN(caller); isSession {
			caller = ofSession
		}
		if policy.IsGlob(caller) {
			r.byGlob[caller] = append(r.byGlob[caller], role.ARN)
		} else {
			r.byCaller[callerKey(caller)] = append(r.byCaller[callerKey(caller)], role.ARN)
		}
	}
	for _, id := range callers.Accounts {
		r.byAccount[id] = append(r.byAccount[id], role.ARN)
	}
}

// callerKey is the same for every spelling of a role's ARN. A unique id is its own.
func callerKey(caller string) string {
	key := facts.KeyOfRole(caller)
	return string(key.Account) + "/" + key.Name
}

func (r *roleSearch) follow(caller *policy.Role) {
	r.reach(r.byCaller[callerKey(caller.ARN)]...)
	r.reach(r.byCaller[callerKey(caller.ID)]...)
	for glob, arns := range r.byGlob {
		if strings.HasPrefix(caller.ARN, policy.LiteralPrefix(glob)) && policy.Like(glob, caller.ARN) {
			r.reach(arns...)
			delete(r.byGlob, glob)
		}
	}
	accountID := facts.AccountOf(caller.ARN).ID()
	candidates := r.byAccount[accountID]
	if len(candidates) == 0 {
		return
	}
	session := policy.Session{Role: caller}
	for _, glob := range session.Resources(policy.AssumeRole) {
		if r.tried[accountGlob{accountID, glob}] {
			continue
		}
		r.tried[accountGlob{accountID, glob}] = true
		prefix := policy.LiteralPrefix(glob)
		first, _ := slices.BinarySearch(candidates, prefix)
		for i := first; i < len(candidates) && strings.HasPrefix(candidates[i], prefix); i++ {
			if policy.Like(glob, candidates[i]) {
				r.reach(candidates[i])
			}
		}
	}
}
