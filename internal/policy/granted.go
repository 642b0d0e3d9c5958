package policy

import (
	"slices"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
)

// Documents returns the role's policies and its boundary.
func (r *Role) Documents() []*Document {
	if r.Boundary == nil {
		return r.Identity
	}
	return append(slices.Clip(r.Identity), r.Boundary)
}

func isUnseen(d *Document) bool { return d.Policy == nil }

// AllSeen reports whether each of the role's policies, and its boundary, could be read.
func (r *Role) AllSeen() bool { return r.Gap == "" && !slices.ContainsFunc(r.Documents(), isUnseen) }

var allowsEverything = sync.OnceValue(func() *Document {
	// The text is the program's own, so it parses.
	parsed, _ := ParsePermissions(`{"Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}`)
	return &Document{Layer: facts.IdentityPolicy, Policy: parsed}
})

// Granted returns the session as it stands before a resource of its own account whose policy names
// the role. It needs no Allow of its own, and only a Deny or a limit that was seen can stop it.
func (s *Session) Granted() *Session {
	session, role := *s, *s.Role
	role.Identity, role.Gap = append(slices.DeleteFunc(slices.Clone(role.Identity), isUnseen), allowsEverything()), ""
	if role.Boundary != nil && isUnseen(role.Boundary) {
		role.Boundary = nil
	}
	session.Role = &role
	return &session
}
