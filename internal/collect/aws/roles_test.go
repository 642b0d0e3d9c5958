package aws

import (
	"fmt"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestRolesAreListedOnlyWhenThatIsQuicker(t *testing.T) {
	for name, c := range map[string]struct {
		wanted, listed, total int
		all, ended, want      bool
	}{
		"a page's worth of look-ups":    {wanted: 8},
		"one more, in a small account":  {wanted: 9, want: true},
		"as many, in a large account":   {wanted: 9, total: 5000},
		"five pages' worth":             {wanted: 40, total: 4001},
		"more than five pages' worth":   {wanted: 41, total: 5000, want: true},
		"most are listed, in any case":  {wanted: 20, listed: 12},
		"only the last page is left":    {wanted: 4009, listed: 4000, total: 5000, want: true},
		"every role":                    {all: true, total: 5000, want: true},
		"every role, after the listing": {all: true, ended: true},
	} {
		listing := roleListing{total: c.total, ended: c.ended, roles: map[string]facts.Role{}}
		for i := range c.listed {
			listing.roles[fmt.Sprint("role-", i)] = facts.Role{}
		}
		q := roleQuery{all: c.all}
		for i := range c.wanted {
			q.names = append(q.names, fmt.Sprint("Role-", i))
		}
		if _, got := listing.worthWaiting(q); got != c.want {
			t.Errorf("%s: listing is chosen: %t", name, got)
		}
	}
}
