package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// mostWithSoundChains is the size of inventory up to which the chains that hold are drawn too.
const mostWithSoundChains = 25

// inventoryRow is a ServiceAccount that has a binding or, in an audit, can reach a role without one.
type inventoryRow struct {
	Context, Namespace, Name pageText
	Mechanism                string
	Role, TargetRole         pageText
	State                    badge
	// StateRank and the rank of Privilege sort the worst first.
	StateRank int
	Privilege privilegeBadge
	Chains    []pageChain
	// Reaches has the most privileged roles, and MoreReaches the rest.
	Reaches, MoreReaches []reachedRole
}

type reachedRole struct {
	Role, Via, Caveat pageText
	Use               string
	bound             bool
	Privilege         privilegeBadge
}

type privilegeBadge struct {
	Word      policy.Privilege
	Uncertain bool
}

// privilegeOf is uncertain if the way to the role is, or what its policies allow.
func privilegeOf(grant finding.Grant) privilegeBadge {
	return privilegeBadge{grant.Privilege, grant.Verdict != finding.OK || grant.Power != nil && grant.Power.Doubt != ""}
}

func caveatOf(grant finding.Grant) string {
	if grant.Power == nil || grant.Power.Doubt == "" {
		return grant.Caveat
	}
	return strings.TrimPrefix(grant.Caveat+"; "+grant.Power.Doubt, "; ")
}

// Rank is 0 for the greatest privilege, and puts the certain before the uncertain.
func (b privilegeBadge) Rank() int {
	rank := 2 * slices.Index([]policy.Privilege{policy.Admin, policy.Escalates, ""}, b.Word)
	if b.Uncertain && b.Word != "" {
		rank++
	}
	return rank
}

func inventory(r *finding.Report) []*inventoryRow {
	worstFirst := []finding.Verdict{finding.Broken, finding.Unknown, finding.OK}
	var rows []*inventoryRow
	byAccount := map[accountKey]*inventoryRow{}
	for i := range r.Identities {
		identity := &r.Identities[i]
		row := &inventoryRow{
			Context: pageText(identity.Context), Namespace: pageText(identity.Namespace), Name: pageText(identity.ServiceAccount),
			Mechanism: identity.Mechanism.Title(), Role: pageText(identity.RoleARN), TargetRole: pageText(identity.TargetRoleARN),
			State: verdictBadge(identity.Verdict), StateRank: slices.Index(worstFirst, identity.Verdict),
		}
		for _, path := range identity.Chains {
			if path.Verdict != finding.OK || len(r.Identities) <= mostWithSoundChains {
				row.Chains = append(row.Chains, newPageChain(identity, path))
			}
		}
		rows, byAccount[accountKey{identity.Context, identity.Key().String()}] = append(rows, row), row
	}
	for _, grant := range r.Grants {
		key := accountKey{grant.Context, grantee(grant)}
		if byAccount[key] == nil {
			byAccount[key] = &inventoryRow{
				Context: pageText(grant.Context), Namespace: pageText(grant.Namespace), Name: pageText(grant.ServiceAccount),
				Mechanism: grant.Mechanism.Title(), State: badge{Tone: "quiet", Word: "no chain"}, StateRank: len(worstFirst),
			}
			rows = append(rows, byAccount[key])
		}
		byAccount[key].Reaches = append(byAccount[key].Reaches, reachedRole{
			Role: pageText(grant.RoleARN), Via: pageText(hopNames(grant.Path)), Caveat: pageText(caveatOf(grant)), Use: use(grant), bound: grant.Bound,
			Privilege: privilegeOf(grant),
		})
	}
	for _, row := range rows {
		row.rankReaches()
	}
	slices.SortStableFunc(rows, func(a, b *inventoryRow) int {
		return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

// rank puts the greatest privilege first, and among equals the role that is bound.
func (r reachedRole) rank() int {
	if r.bound {
		return 2 * r.Privilege.Rank()
	}
	return 2*r.Privilege.Rank() + 1
}

func (row *inventoryRow) rankReaches() {
	if len(row.Reaches) == 0 {
		return
	}
	slices.SortStableFunc(row.Reaches, func(a, b reachedRole) int { return cmp.Compare(a.rank(), b.rank()) })
	row.Privilege = row.Reaches[0].Privilege
	// A role that is bound and in reach is named once.
	for _, reached := range row.Reaches {
		if reached.Role == row.Role {
			row.Role = ""
		}
		if reached.Role == row.TargetRole {
			row.TargetRole = ""
		}
	}
	if len(row.Reaches) > mostListed {
		row.Reaches, row.MoreReaches = row.Reaches[:mostListed-1], row.Reaches[mostListed-1:]
	}
}

func grantee(grant finding.Grant) string { return grant.Namespace + "/" + grant.ServiceAccount }

func hopNames(path []string) string {
	names := make([]string, len(path))
	for i, arn := range path {
		names[i] = facts.RoleName(arn)
	}
	return strings.Join(names, " → ")
}
