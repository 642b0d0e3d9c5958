package index

import (
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/sets"
)

// Earlier is how things stand before the manifests and plans are applied.
type Earlier struct {
	Index *Index
	ByKey map[facts.Key]*ServiceAccountUsers
	// byOwner has the ServiceAccounts that each workload runs as.
	byOwner map[objectKey][]*ServiceAccountUsers
}

// BeforeChange returns nil when there is no change.
func (ix *Index) BeforeChange() *Earlier {
	if ix.earlier == nil && ix.Before != nil {
		e := &Earlier{Index: New(ix.Before, ix.Now), ByKey: map[facts.Key]*ServiceAccountUsers{}, byOwner: map[objectKey][]*ServiceAccountUsers{}}
		for _, s := range e.Index.ServiceAccountUsers(Scope{}) {
			e.ByKey[s.Key] = s
			for _, r := range s.Pods {
				owner := objectKey{s.Key.Namespace, r.Owner}
				e.byOwner[owner] = sets.AppendNew(e.byOwner[owner], s)
			}
		}
		ix.earlier = e
	}
	return ix.earlier
}

// UsersOfWorkload returns the ServiceAccounts that a workload ran as.
func (e *Earlier) UsersOfWorkload(namespace string, workload facts.Ref) []*ServiceAccountUsers {
	return e.byOwner[objectKey{namespace, workload}]
}
