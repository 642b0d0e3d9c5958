package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/sets"
)

// mostPictures is how many privileged roles are drawn. The table has them all.
const mostPictures = 8

type pagePaths struct {
	Roles    []*privilegedRole
	Pictures []picture
	// Undrawn are the roles that a finding calls privileged, and no grant does: one open to a ServiceAccount yet to be created, say.
	Undrawn []undrawnRole
}

func (p pagePaths) Count() int { return len(p.Roles) + len(p.Undrawn) }

type undrawnRole struct {
	ARN     pageText
	Finding int
}

// privilegedRole is a role with every way to it.
type privilegedRole struct {
	ARN pageText
	// Privilege is the greatest that a route gives: a session policy may cut one down.
	Privilege privilegeBadge
	Routes    []*route
	accounts  map[accountKey]bool
}

// route is the ServiceAccounts of one cluster that reach a role through the same roles, and are as sure to.
type route struct {
	Context   pageText
	Privilege privilegeBadge
	path      []string
	accounts  []string
	caveats   []string
}

func (r *route) Hops() []pageText          { return pageTexts(r.path) }
func (r *route) ServiceAccounts() nameList { return foldNames(r.accounts) }
func (r *route) Caveats() nameList         { return foldNames(r.caveats) }

func privilegedPaths(r *finding.Report) pagePaths {
	type routeKey struct {
		role, context, path string
		privilege           privilegeBadge
	}
	roles, routes := map[string]*privilegedRole{}, map[routeKey]*route{}
	for _, grant := range r.Grants {
		if grant.Privilege == "" {
			continue
		}
		if roles[grant.RoleARN] == nil {
			roles[grant.RoleARN] = &privilegedRole{ARN: pageText(grant.RoleARN), accounts: map[accountKey]bool{}}
		}
		role := roles[grant.RoleARN]
		role.accounts[accountKey{grant.Context, grantee(grant)}] = true
		key := routeKey{grant.RoleARN, grant.Context, strings.Join(grant.Path, "\n"), privilegeOf(grant)}
		if routes[key] == nil {
			routes[key] = &route{Context: pageText(grant.Context), Privilege: key.privilege, path: grant.Path}
			role.Routes = append(role.Routes, routes[key])
		}
		way := routes[key]
		way.accounts = append(way.accounts, grantee(grant))
		if caveat := caveatOf(grant); caveat != "" {
			way.caveats = append(way.caveats, caveat)
		}
	}
	for _, way := range routes {
		way.accounts, way.caveats = sets.Sorted(way.accounts), sets.Sorted(way.caveats)
	}
	for _, role := range roles {
		slices.SortStableFunc(role.Routes, func(a, b *route) int {
			return cmp.Or(cmp.Compare(a.Privilege.Rank(), b.Privilege.Rank()), cmp.Compare(len(b.accounts), len(a.accounts)), cmp.Compare(len(a.path), len(b.path)))
		})
		role.Privilege = role.Routes[0].Privilege
	}
	paths := pagePaths{Roles: slices.SortedFunc(maps.Values(roles), func(a, b *privilegedRole) int {
		return cmp.Or(cmp.Compare(a.Privilege.Rank(), b.Privilege.Rank()), cmp.Compare(len(b.accounts), len(a.accounts)), cmp.Compare(a.ARN, b.ARN))
	})}
	for _, role := range paths.Roles[:min(len(paths.Roles), mostPictures)] {
		paths.Pictures = append(paths.Pictures, draw(role))
	}
	named := map[string]bool{}
	for i := range r.Findings {
		if arn := r.Findings[i].RoleARN; r.Findings[i].Check == finding.RolePrivileged && roles[arn] == nil && !named[arn] {
			named[arn], paths.Undrawn = true, append(paths.Undrawn, undrawnRole{pageText(arn), i + 1})
		}
	}
	return paths
}
