package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// laterHops finds the roles that a program can assume by itself today, and could not with Pod Identity's session tags.
type laterHops struct {
	*index.Index
	// trusting has the roles whose trust names each AWS principal. An account is keyed by its id.
	trusting map[string][]*facts.Role
}

func newLaterHops(ix *index.Index) *laterHops {
	h := &laterHops{ix, map[string][]*facts.Role{}}
	for i := 0; i < len(ix.Roles) && len(ix.RolePolicies) > 0; i++ {
		role := &ix.Roles[i]
		parsed, err := ix.Policy(role)
		if err != nil {
			continue
		}
		for _, statement := range parsed.Statements {
			for _, principal := range statement.Principals {
				name := principal.Text
				if strings.HasSuffix(name, ":root") {
					name = facts.AccountOf(name).ID()
				}
				if principal.Type == policy.AWS && !statement.Deny {
					h.trusting[name] = append(h.trusting[name], role)
				}
			}
		}
	}
	return h
}

// doubt says which hop the move would or could break, or is "".
func (h *laterHops) doubt(use *assume.Use) string {
	if association := h.Association(use.ServiceAccount); association != nil && association.TagsDisabled {
		return ""
	}
	var queue [][]assume.Hop
	visited := map[string]bool{}
	for number, hop := range use.Roles {
		queue, visited[hop.RoleARN] = append(queue, use.Roles[:number+1]), true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		way := queue[0]
		caller := h.PermissionsOf(way[len(way)-1].RoleARN)
		if !caller.AllSeen() {
			continue
		}
		globs := (&policy.Session{Role: caller}).Resources(policy.AssumeRole)
		for _, target := range h.candidates(caller.ARN, globs) {
			if visited[target.ARN] {
				continue
			}
			next := assume.NewHop(target.ARN, assume.NamedByPodSpec, facts.Origin{})
			// The program may send any external id.
			next.ExternalID = facts.AfterApply
			further := append(slices.Clip(way), next)
			reaches, why := h.compare(assume.Use{ServiceAccount: use.ServiceAccount, Mechanism: assume.IRSA, Audience: use.Audience, Roles: further}, target)
			if why != "" {
				return why
			}
			if reaches {
				queue, visited[target.ARN] = append(queue, further), true
			}
		}
		if why := h.unseenTarget(use, way, globs); why != "" {
			return why
		}
	}
	return ""
}

func (h *laterHops) candidates(callerARN string, globs []string) []*facts.Role {
	roles := slices.Clone(h.trusting[callerARN])
	if len(globs) == 0 {
		return roles
	}
	for _, role := range slices.Concat(h.trusting[facts.AccountOf(callerARN).ID()], h.trusting["*"]) {
		if slices.ContainsFunc(globs, func(glob string) bool { return policy.Like(glob, role.ARN) }) {
			roles = append(roles, role)
		}
	}
	return roles
}

// compare judges a use's last hop as it is and as it would be.
func (h *laterHops) compare(before assume.Use, target *facts.Role) (reaches bool, doubt string) {
	after, last := before, len(before.Roles)-1
	after.Mechanism = assume.PodIdentity
	parsed, _ := h.Policy(target)
	judge := func(use *assume.Use) (trusted, permitted policy.Truth) {
		call := use.Call(last, h.Cluster, h.Now)
		call.Caller = h.Session(use, last-1)
		request := call.Request()
		trust := parsed.Evaluate(request)
		permitted, _ = chain.MayCall(call.Caller, target.ARN, request.Actions, trust)
		return trust.Allowed, permitted
	}
	wasTrusted, wasPermitted := judge(&before)
	if min(wasTrusted, wasPermitted) == policy.No {
		return false, ""
	}
	switch trusted, permitted := judge(&after); {
	case trusted < wasTrusted:
		return true, hopDoubt(before.Roles[last-1].RoleARN, target.ARN, "that role's trust policy does not allow it")
	case permitted < wasPermitted:
		return true, hopDoubt(before.Roles[last-1].RoleARN, target.ARN, "the caller's own policies do not allow it")
	}
	return true, ""
}

// unseenTarget is for the roles that a policy lets the caller assume, and whose trust was not seen.
func (h *laterHops) unseenTarget(use *assume.Use, way []assume.Hop, globs []string) string {
	before := assume.Use{ServiceAccount: use.ServiceAccount, Mechanism: assume.IRSA, Audience: use.Audience, Roles: way}
	session := h.Session(&before, len(way)-1)
	for _, target := range globs {
		key, isOne := facts.KeyOfRole(target), facts.IsRoleARN(target) && !strings.ContainsAny(target, "*?")
		role := h.Role(target)
		_, listed := h.Covers(facts.Scope{Kind: facts.KindRoles, Account: key.Account, Name: key.Name})
		switch {
		case role != nil && role.Trust != "", role == nil && listed && key.Account != "":
		case session.Allows(policy.Call{Action: policy.AssumeRole, Resource: target}) == policy.No:
		case session.Allows(policy.Call{Action: policy.TagSession, Resource: target}) == policy.No:
			return hopDoubt(session.ARN, target, "the caller's own policies do not allow it")
		case isOne:
			return hopDoubt(session.ARN, target, "that role's trust policy was not seen")
		}
	}
	return ""
}

func hopDoubt(callerARN, target, why string) string {
	return fmt.Sprintf("role %s can assume %s, which under Pod Identity also takes %s, and %s", facts.RoleName(callerARN), target, policy.TagSession, why)
}
