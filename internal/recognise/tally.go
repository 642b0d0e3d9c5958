package recognise

import (
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

// maxDistinct results keep every field. Later ones lose their detail, so that a flood cannot hide a new kind of error.
const maxDistinct = 50

// lastingRetries of a call to STS show more than a lost connection.
const lastingRetries = 3

// tally merges the equal evidence of one file.
type tally struct{ facts.Tally }

func keyOf(e facts.Evidence) facts.Evidence {
	e.Time, e.Count, e.Origin.Line = time.Time{}, 0, 0
	return e
}

func (t *tally) add(e facts.Evidence) {
	e.Count = max(e.Count, 1)
	if len(t.All) >= maxDistinct && !t.Has(keyOf(e)) {
		e.Resource, e.Host = "", ""
	}
	if len(t.All) >= 2*maxDistinct && !t.Has(keyOf(e)) {
		e.Caller, e.Action, e.DeniedBy, e.ExplicitDeny, e.Library = "", "", "", false, ""
		e.SDK, e.ServiceAccount = facts.Package{}, facts.Key{}
	}
	t.Add(keyOf(e), e)
}

// list leaves out a wrapper whose cause was printed as another message.
func (t *tally) list() []facts.Evidence {
	all := slices.Clone(t.All)
	for i := range all {
		if e := &all[i]; e.Error == facts.CredentialsNotFetched && strings.HasPrefix(e.Host, "sts.") && e.Count >= lastingRetries {
			e.Error = facts.HostUnreachable
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e facts.Evidence) bool {
		return slices.ContainsFunc(all, func(cause facts.Evidence) bool {
			recent := cause.Time.IsZero() || e.Time.Sub(cause.Time) < time.Minute
			return recent && explains(cause, e.Error)
		})
	})
}

func explains(cause facts.Evidence, wrapper facts.ErrorKind) bool {
	if cause.Error == wrapper || cause.Error == facts.RoleAssumed || !cause.Error.AboutPod() {
		return false
	}
	if wrapper == facts.SecretNotFetched {
		return true
	}
	if wrapper != facts.NoCredentials && wrapper != facts.CredentialsNotFetched {
		return false
	}
	switch cause.Error {
	case facts.CredentialsNotFetched, facts.SecretNotFetched, facts.MetadataUnreachable, facts.Throttled:
		return false
	case facts.AccessDenied:
		return isSTSAction(cause.Action)
	default:
		return true
	}
}
