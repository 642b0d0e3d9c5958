package merge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// DisagreementError is the refusal of sources that cannot all hold.
type DisagreementError struct {
	error
	// Pairs are the places that disagree, two by two.
	Pairs [][2]facts.Origin
	// OfClusters marks sources about different clusters, as opposed to versions of an object.
	OfClusters bool
}

func (e DisagreementError) Unwrap() error { return e.error }

// dispute is one object that two sources of a layer describe differently.
type dispute struct {
	name          string
	first, second facts.Origin
	// accounts are those that it is or runs as. With matters, it bears on an identity whatever they are.
	accounts []facts.Key
	matters  bool
}

// disputes gathers them while layers are laid over one another.
type disputes struct {
	// ownFiles are an environment's, which win over the files that it shares.
	ownFiles map[string]bool
	found    []dispute
}

// settleDisputes passes over the objects that bear on no identity. Of any other it
// names the second description as not judged where that is tolerated, and refuses the rest.
func (in *Input) settleDisputes(s *facts.Snapshot, found []dispute) error {
	if len(found) == 0 {
		return nil
	}
	unbound := unboundAccounts(s)
	mayHaveRole := func(key facts.Key) bool {
		isUnbound, seen := unbound[key]
		return seen && !isUnbound || !seen && key.Name != "default"
	}
	var refusal DisagreementError
	for _, d := range found {
		switch {
		case !d.matters && !slices.ContainsFunc(d.accounts, mayHaveRole):
		case in.Tolerates != nil && in.Tolerates(d.first, d.second):
			s.Unread = append(s.Unread, facts.Unread{
				What: "another version of an object", Why: "files in one folder describe it differently; to judge one, name it with -f",
				NamesIdentity: true, Origin: d.second,
			})
		default:
			if refusal.error == nil {
				refusal.error = hint.With(fmt.Errorf("%s and %s describe %s differently", d.first, d.second, d.name),
					"give only the one that holds: name it with -f, or move each into a folder of its own")
			}
			refusal.Pairs = append(refusal.Pairs, [2]facts.Origin{d.first, d.second})
		}
	}
	if refusal.error != nil {
		return refusal
	}
	return nil
}

// unboundAccounts says, of each ServiceAccount that was seen, whether it has no sign of a role.
func unboundAccounts(s *facts.Snapshot) map[facts.Key]bool {
	unbound := map[facts.Key]bool{}
	for i := range s.ServiceAccounts {
		unbound[s.ServiceAccounts[i].Key] = !saysRole(s.ServiceAccounts[i])
	}
	for i := range s.Associations {
		unbound[s.Associations[i].Key] = false
	}
	return unbound
}

// podBearing tells how a pod or a template bears on an identity.
func podBearing(namespace string, spec *facts.PodSpec) (accounts []facts.Key, matters bool) {
	setsCredentials := func(c facts.Container) bool {
		return slices.ContainsFunc(c.Env, func(v facts.EnvVar) bool { return isCredentialName(v.Name) })
	}
	matters = len(spec.Strays) > 0 || spec.Controller != nil || spec.IsAgent() || slices.ContainsFunc(spec.Containers, setsCredentials) ||
		slices.ContainsFunc(spec.Volumes, func(v facts.Volume) bool { return v.SecretProviderClass != "" })
	return []facts.Key{{Namespace: namespace, Name: spec.ServiceAccount}}, matters
}

// isCredentialName also takes the end of a name, since envFrom can add a prefix.
func isCredentialName(name string) bool {
	return slices.ContainsFunc([]string{"ACCESS_KEY", "ROLE_ARN", "WEB_IDENTITY", "CONTAINER_CREDENTIALS", "AWS_PROFILE"}, func(part string) bool {
		return strings.Contains(name, part)
	})
}
