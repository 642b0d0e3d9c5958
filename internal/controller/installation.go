package controller

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/container"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// Installation is one workload of a controller.
type Installation struct {
	users    *index.ServiceAccountUsers
	pods     []index.PodOrTemplate
	settings *facts.ControllerSettings
	// own is the chain of its container that fares worst, once it is judged.
	own       *chain.Trace
	program   *chain.Program
	witnesses []facts.Reference
}

// Key names the ServiceAccount that it runs as.
func (i *Installation) Key() facts.Key { return i.users.Key }

func (i *Installation) workload() facts.Ref { return i.pods[0].Owner }

func (i *Installation) String() string {
	if i.users.Key.Namespace == "" {
		return i.workload().Kubectl()
	}
	return i.workload().Kubectl() + " in " + i.users.Key.Namespace
}

func (i *Installation) isNamedBy(ix *index.Index, target facts.Ref) bool {
	return slices.ContainsFunc(i.pods, func(pod index.PodOrTemplate) bool { return ix.NamesPod(target, i.users.Key.Namespace, pod) })
}

func (i *Installation) flag(name, byDefault string) string {
	return cmp.Or(i.settings.Flags[name], byDefault)
}

// hasGate reports whether a feature gate, which is off by default, is on.
func (i *Installation) hasGate(gate string) bool {
	return slices.ContainsFunc(strings.Split(i.settings.Flags["feature-gates"], ","), func(setting string) bool {
		return strings.EqualFold(strings.TrimSpace(setting), gate+"=true")
	})
}

// isOlderThan reports whether the image's tag is a version before this one, and whether it is a version at all.
func (i *Installation) isOlderThan(least string) (older, known bool) {
	have, err := version.ParseGeneric(i.settings.Version)
	return err == nil && have.LessThan(version.MustParseGeneric(least)), err == nil
}

// ownChain judges the controller's container as if it were a target, so that a lack of any role shows.
func (i *Installation) ownChain(ix *index.Index) *chain.Trace {
	if i.own != nil {
		return i.own
	}
	asked := *i.users
	asked.IsTarget = true
	for _, pod := range i.pods {
		for _, trace := range container.CheckPod(ix, &asked, pod) {
			isWorse := i.own == nil || finding.Worse(i.own.Chain.Verdict, trace.Chain.Verdict) != i.own.Chain.Verdict
			if trace.Container == i.settings.Container && isWorse {
				i.own = trace
			}
		}
	}
	if i.own == nil {
		i.own = chain.NewTrace(i.users.Key, i.workload())
		i.own.Unknown(chain.LinkInjection, "the webhook leaves the container "+i.settings.Container+" out")
	}
	return i.own
}

// asProgram returns the controller's container, and those of its pods about which something was recorded.
func (i *Installation) asProgram(ix *index.Index) (*chain.Program, []facts.Reference) {
	if i.program == nil {
		spec := i.pods[0].Spec()
		at := max(0, slices.IndexFunc(spec.Containers, func(c facts.Container) bool { return c.Name == i.settings.Container }))
		i.program = &chain.Program{Namespace: i.users.Key.Namespace, Pod: i.pods[0], Spec: spec, Container: &spec.Containers[at]}
		i.witnesses = ix.Witnesses(i.pods...)
	}
	return i.program, i.witnesses
}

// installationsOf returns a controller's workloads that were seen, in order.
func (j *judge) installationsOf(controller facts.Controller) []*Installation {
	if j.installations != nil {
		return j.installations[controller]
	}
	j.installations = map[facts.Controller][]*Installation{}
	for _, users := range j.ix.AllUsers() {
		byOwner := map[facts.Ref]*Installation{}
		for _, pod := range users.Pods {
			settings := pod.Spec().Controller
			if settings == nil {
				continue
			}
			installation := byOwner[pod.Owner]
			if installation == nil {
				installation = &Installation{users: users, settings: settings}
				byOwner[pod.Owner] = installation
				j.installations[settings.Name] = append(j.installations[settings.Name], installation)
			}
			// A manifest's settings are those that will hold.
			if pod.Pod == nil {
				installation.settings = settings
			}
			installation.pods = append(installation.pods, pod)
		}
	}
	return j.installations[controller]
}

// whyUnseen says why no installation of a controller was found.
func (j *judge) whyUnseen(controller facts.Controller) (why string, isAbsent bool) {
	record, listed := j.ix.Recorded(facts.Scope{Kind: facts.KindControllers, Name: string(controller)})
	if _, allListed := j.ix.Recorded(facts.Scope{Kind: facts.KindPods}); listed || allListed {
		return "no pod was recognised as that of " + string(controller), true
	}
	return "the pod of " + string(controller) + " was not seen: " + cmp.Or(record.Gap, "add its manifests or a snapshot, or use --live"), false
}

// forEach judges a request once for each installation that may serve it. Which of several
// does is not known, so a fault is certain only if every one has it.
func (j *judge) forEach(installations []*Installation, resources []*facts.Resource, follow func(*request)) {
	if len(installations) == 0 {
		why, _ := j.whyUnseen(resources[0].Controller)
		j.start(resources...).Unknown(chain.LinkController, why)
		return
	}
	first := len(j.usages)
	for _, installation := range installations {
		r := j.start(resources...)
		r.servedBy(installation)
		follow(r)
	}
	if slices.ContainsFunc(j.usages[first:], func(u *Usage) bool { return !u.Stopped() }) {
		for _, usage := range j.usages[first:] {
			usage.Doubt("another pod of the controller can serve it, and which of them does is not known")
		}
	}
}
