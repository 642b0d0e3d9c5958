package container

import (
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/sdk"
)

// token judges the token behind a variable. It returns nil unless that is a
// token of the pod's ServiceAccount.
func (check *containerCheck) token(name string, file facts.EnvVar) *facts.Projection {
	switch {
	case file.Hidden:
		check.Unknown(chain.LinkToken, name+" takes its value from somewhere that was not read")
		return nil
	case file.Value == "" && check.mayInherit(name):
		check.Unknown(chain.LinkToken, name+" is not in the pod spec, and may come from envFrom")
		return nil
	case file.Value == "":
		check.Fail(chain.LinkToken, check.unusableToken(name+" is not set", "when a container sets one variable of the pair, the webhook adds neither"))
		return nil
	}
	switch found := sdk.Locate(check.spec, check.container, file.Value); {
	case found.Token != nil && found.Mount != nil && found.Mount.SubPath != "":
		check.Unknown(chain.LinkToken, "the token is mounted with subPath, which the kubelet never refreshes, so it may have expired")
		return found.Token
	case found.Token != nil:
		return found.Token
	case found.Volume != nil && check.displacesToken(found):
		fault := check.unusableToken("its own empty volume " + found.Volume.Name + " has the name of the webhook's, which then adds none")
		fault.Help = "rename that volume in the pod template, or remove it"
		check.Fail(chain.LinkToken, fault)
	case found.Volume != nil && found.Volume.Opaque:
		check.Unknown(chain.LinkToken, fmt.Sprintf("%s is in volume %s, which is not a projected token", file.Value, found.Volume.Name))
	case found.Mount == nil && check.pod.Pod == nil && check.users.ServiceAccount == nil && sdk.UnixPath(file.Value) == admission.Default.IRSA.Path():
		check.Unknown(chain.LinkToken, "the webhook mounts the token if the service account is annotated, and that was not seen")
	case found.Mount != nil:
		check.Fail(chain.LinkToken, check.unusableToken(fmt.Sprintf("volume %s projects no token at %s", found.Mount.Volume, file.Value)))
	default:
		check.Fail(chain.LinkToken, check.unusableToken("nothing is mounted at "+file.Value))
	}
	return nil
}

func (check *containerCheck) unusableToken(why string, notes ...string) finding.Finding {
	help := "project a serviceAccountToken at the path that the variable names"
	if check.users.IsBound() {
		help = "remove the credential variables and token volume from the pod template, and let the webhook add them"
	}
	return finding.Finding{
		Check:   finding.TokenNotMounted,
		Message: fmt.Sprintf("%s has no usable token: %s", check.place(), why),
		Pods:    check.podNames(),
		Origin:  check.pod.Origin(),
		Notes:   append(notes, "in container "+check.container.Name),
		Help:    help,
	}
}

// displacesToken reports whether an emptyDir stands where the webhook's volume would, and no other container could fill it.
func (check *containerCheck) displacesToken(found sdk.Location) bool {
	name := found.Volume.Name
	if !found.Volume.Writable || name != admission.Default.IRSA.Volume && name != admission.Default.PodIdentity.Volume {
		return false
	}
	containers, fromTemplate := check.spec.Containers, check.pod.Workload != nil
	if fromTemplate {
		containers = check.pod.Workload.Template.Containers
	}
	return !slices.ContainsFunc(containers, func(c facts.Container) bool {
		return slices.ContainsFunc(c.Mounts, func(m facts.Mount) bool {
			// The webhook's own mounts are read-only, and all at one path.
			return m.Volume == name && (m.Path != found.Mount.Path || fromTemplate && c.Name != check.container.Name)
		})
	})
}
