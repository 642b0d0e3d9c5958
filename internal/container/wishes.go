package container

import (
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
)

// RoleWish is a workload's wish for a role: a role annotation in the wrong place.
type RoleWish struct {
	Workload facts.Ref
	// RoleARN is empty for a workload that asks for none.
	RoleARN string
}

// RolesAskedFor returns what each workload of a ServiceAccount asks for, whatever the scope.
func RolesAskedFor(ix *index.Index, key facts.Key) []RoleWish {
	s := ix.AllUsersOf(key)
	var requests []RoleWish
	for _, r := range s.Pods {
		request := RoleWish{Workload: r.Owner}
		if strays := s.MisplacedAnnotations(r); len(strays) > 0 {
			request.RoleARN = facts.Tidied(strays[0].Value)
		}
		requests = append(requests, request)
	}
	for _, unread := range s.Unread {
		requests = append(requests, RoleWish{Workload: unread.Object})
	}
	return requests
}
