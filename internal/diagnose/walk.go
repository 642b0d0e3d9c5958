package diagnose

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/facts"
)

// containerCheck is the Kubernetes half of one container's chain.
type containerCheck struct {
	*Trace
	ix        *Index
	users     *ServiceAccountUsers
	pod       PodOrTemplate
	spec      *facts.PodSpec
	container *facts.Container
}

func newCheck(ix *Index, s *ServiceAccountUsers, r PodOrTemplate, spec *facts.PodSpec, c *facts.Container) *containerCheck {
	w := &containerCheck{Trace: NewTrace(s.Key, r.owner), ix: ix, users: s, pod: r, spec: spec, container: c}
	w.Container = c.Name
	if r.owner.Name != "" {
		w.Spec = spec
	}
	if r.pod != nil {
		w.Pod = r.pod.Name
	}
	v := variablesOf(c)
	w.Chain.Effective = v.mechanism()
	if w.Chain.Effective == IRSA {
		w.Chain.RoleARN = v.role.Value
		w.Chain.ByHand = r.setByHand(c) && r.owner != facts.Ref{}
	}
	w.Origin = w.bindingOrigin()
	return w
}

// firstHop is a role that the container's variables name.
func (w *containerCheck) firstHop(roleARN string) Hop {
	if !w.Chain.ByHand && w.users.mechanism() == IRSA {
		return NewHop(roleARN, NamedByAnnotation, w.Origin)
	}
	return NewHop(roleARN, NamedByPodSpec, w.Origin)
}

// bindingOrigin is where the role is asked for.
func (w *containerCheck) bindingOrigin() facts.Origin {
	switch s := w.users; {
	case w.Chain.ByHand:
	case s.association != nil:
		return s.association.Origin
	case s.ServiceAccount != nil:
		return s.ServiceAccount.Origin
	}
	return w.pod.origin()
}

// podNames is the pod that the walk is about, if it runs.
func (w *containerCheck) podNames() []string {
	if w.pod.pod == nil {
		return nil
	}
	return []string{w.pod.pod.String()}
}

// place names the workload in a message.
func (w *containerCheck) place() string {
	if w.users.Key.Namespace == "" {
		return w.pod.owner.Kubectl()
	}
	return fmt.Sprintf("%s in %s", w.pod.owner.Kubectl(), w.users.Key.Namespace)
}
