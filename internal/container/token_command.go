package container

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/sdk"
)

// TokenCommand returns the command that pipes a target's token to `irsactl decode`:
// its AWS token if it has one, and otherwise that for the Kubernetes API.
func TokenCommand(ix *index.Index, scope index.Scope) (string, error) {
	subjects, err := ix.Narrow(ix.ServiceAccountUsers(scope), scope)
	if err != nil {
		return "", err
	}
	for _, s := range subjects {
		slices.SortFunc(s.Pods, index.ComparePods)
		for _, r := range s.Pods {
			if r.Pod == nil {
				continue
			}
			var container, file string
			for _, c := range slices.Backward(r.Pod.Spec.Containers) {
				v := sdk.VariablesOf(&c)
				if own := cmp.Or(v.WebToken.Value, v.AgentToken.Value); !c.Init && (own != "" || file == "") {
					container, file = c.Name, own
				}
			}
			read := []string{"cat", cmp.Or(file, facts.APITokenFile)}
			if r.Pod.Spec.WindowsSelector {
				read = []string{"cmd", "/c", "type", strings.ReplaceAll(read[1], "/", `\`)}
			}
			return ix.Commands.Kubectl(s.Key.Namespace, append([]string{"exec", r.Pod.Name, "-c", container, "--"}, read...)...) + " | irsactl decode -", nil
		}
	}
	why := scope.Targets[0].Kubectl() + " has no running pod"
	if at := slices.IndexFunc(ix.Coverage, func(c facts.Coverage) bool { return c.Essential }); at >= 0 {
		why = ix.Coverage[at].Gap
	}
	return "", errors.New(why)
}
