package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/facts"
)

// location is what lies behind a path in a container.
type location struct {
	mount  *facts.Mount
	volume *facts.Volume
	token  *facts.Projection
}

// locate follows a path through its mount to a projected token.
func locate(spec *facts.PodSpec, c *facts.Container, file string) location {
	file = path.Clean(unixPath(file))
	var found location
	within, longest := "", -1
	for i := range c.Mounts {
		mount := strings.TrimSuffix(path.Clean(unixPath(c.Mounts[i].Path)), "/")
		if rest, under := strings.CutPrefix(file+"/", mount+"/"); under && len(mount) > longest {
			found.mount, within, longest = &c.Mounts[i], path.Join(c.Mounts[i].SubPath, rest), len(mount)
		}
	}
	if found.mount == nil {
		if file == facts.APITokenFile {
			// Admission adds this mount, so a template does not show it.
			found.token = &facts.Projection{}
		}
		return found
	}
	if i := slices.IndexFunc(spec.Volumes, func(v facts.Volume) bool { return v.Name == found.mount.Volume }); i >= 0 {
		found.volume = &spec.Volumes[i]
		if j := slices.IndexFunc(found.volume.Tokens, func(t facts.Projection) bool { return path.Clean(t.Path) == path.Clean(within) }); j >= 0 {
			found.token = &found.volume.Tokens[j]
		}
	}
	return found
}

// TokenCommand returns the command that pipes a target's token to `irsactl decode`:
// its AWS token if it has one, and otherwise that for the Kubernetes API.
func TokenCommand(ix *Index, scope Scope) (string, error) {
	subjects, err := ix.narrow(ix.ServiceAccountUsers(scope), scope)
	if err != nil {
		return "", err
	}
	for _, s := range subjects {
		slices.SortFunc(s.Pods, ComparePods)
		for _, r := range s.Pods {
			if r.pod == nil {
				continue
			}
			var container, file string
			for _, c := range slices.Backward(r.pod.Spec.Containers) {
				v := variablesOf(&c)
				if own := cmp.Or(v.webToken.Value, v.agentToken.Value); !c.Init && (own != "" || file == "") {
					container, file = c.Name, own
				}
			}
			read := []string{"cat", cmp.Or(file, facts.APITokenFile)}
			if r.pod.Spec.WindowsSelector {
				read = []string{"cmd", "/c", "type", strings.ReplaceAll(read[1], "/", `\`)}
			}
			return ix.Commands.Kubectl(s.Key.Namespace, append([]string{"exec", r.pod.Name, "-c", container, "--"}, read...)...) + " | irsactl decode -", nil
		}
	}
	why := scope.Targets[0].Kubectl() + " has no running pod"
	if at := slices.IndexFunc(ix.Coverage, func(c facts.Coverage) bool { return c.Essential }); at >= 0 {
		why = ix.Coverage[at].Gap
	}
	return "", errors.New(why)
}

// token judges the token behind a variable. It returns nil unless that is a
// token of the pod's ServiceAccount.
func (w *containerCheck) token(name string, file facts.EnvVar) *facts.Projection {
	switch {
	case file.Hidden:
		w.Unknown(linkToken, name+" takes its value from somewhere that was not read")
		return nil
	case file.Value == "" && w.mayInherit(name):
		w.Unknown(linkToken, name+" is not in the pod spec, and may come from envFrom")
		return nil
	case file.Value == "":
		w.Fail(linkToken, w.unusableToken(name+" is not set", "when a container sets one variable of the pair, the webhook adds neither"))
		return nil
	}
	switch found := locate(w.spec, w.container, file.Value); {
	case found.token != nil && found.mount != nil && found.mount.SubPath != "":
		w.Unknown(linkToken, "the token is mounted with subPath, which the kubelet never refreshes, so it may have expired")
		return found.token
	case found.token != nil:
		return found.token
	case found.volume != nil && found.volume.Opaque:
		w.Unknown(linkToken, fmt.Sprintf("%s is in volume %s, which is not a projected token", file.Value, found.volume.Name))
	case found.mount == nil && w.pod.pod == nil && w.users.ServiceAccount == nil && unixPath(file.Value) == admission.Default.IRSA.Path():
		w.Unknown(linkToken, "the webhook mounts the token if the service account is annotated, and that was not seen")
	case found.mount != nil:
		w.Fail(linkToken, w.unusableToken(fmt.Sprintf("volume %s projects no token at %s", found.mount.Volume, file.Value)))
	default:
		w.Fail(linkToken, w.unusableToken("nothing is mounted at "+file.Value))
	}
	return nil
}

func (w *containerCheck) unusableToken(why string, notes ...string) Finding {
	help := "project a serviceAccountToken at the path that the variable names"
	if w.users.IsBound() {
		help = "remove the credential variables and token volume from the pod template, and let the webhook add them"
	}
	return Finding{
		Check:   TokenNotMounted,
		Message: fmt.Sprintf("%s has no usable token: %s", w.place(), why),
		Pods:    w.podNames(),
		Origin:  w.pod.origin(),
		Notes:   append(notes, "in container "+w.container.Name),
		Help:    help,
	}
}
