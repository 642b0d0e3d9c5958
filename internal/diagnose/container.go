package diagnose

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/facts"
)

// variables are the credential variables that a container has.
type variables struct {
	role, webToken, uri, agentToken facts.EnvVar
	// declared is whether the pod spec has any of them, even empty.
	declared bool
}

func variablesOf(c *facts.Container) variables {
	var v variables
	for _, env := range c.Env {
		switch env.Name {
		case facts.EnvRoleARN:
			v.role = env
		case facts.EnvWebIdentityToken:
			v.webToken = env
		case facts.EnvContainerURI:
			v.uri = env
		case facts.EnvContainerToken:
			v.agentToken = env
		default:
			continue
		}
		v.declared = true
	}
	return v
}

// The addresses on which the Pod Identity agent listens.
var agentHosts = []string{"169.254.170.23", "fd00:ec2::23"}

func (v variables) callsAgent() bool {
	if v.uri.Value == "" {
		return false
	}
	address, err := url.Parse(v.uri.Value)
	return err == nil && slices.Contains(agentHosts, address.Hostname())
}

// mechanism is the one that an SDK picks: web identity comes before the agent,
// but is passed over without a token file.
func (v variables) mechanism() Mechanism {
	switch {
	case v.webToken.IsSet():
		return IRSA
	case v.callsAgent():
		return PodIdentity
	case v.role.IsSet():
		return IRSA
	}
	return NoMechanism
}

func (v variables) attempts() bool { return v.mechanism() != NoMechanism }

// setByHand reports whether the pod's author, not the webhook, set a container's
// IRSA variables. The template tells. Without one, the webhook's own are known
// by their standard path and by coming last, after its region variables.
func (r PodOrTemplate) setByHand(c *facts.Container) bool {
	if template := r.templateOf(c); template != nil {
		v := variablesOf(template)
		return v.role.Name != "" || v.webToken.Name != ""
	}
	last := len(c.Env) - 1
	isStandard := func(path string) bool { return unixPath(path) == admission.Default.IRSA.Path() }
	at := slices.IndexFunc(c.Env, func(v facts.EnvVar) bool { return v.Name == facts.EnvRoleARN })
	if at < 0 || at == last || c.Env[at].Hidden || c.Env[at+1].Name != facts.EnvWebIdentityToken || !isStandard(c.Env[at+1].Value) {
		return true
	}
	return slices.ContainsFunc(c.Env[at:], func(v facts.EnvVar) bool {
		return v.Name == facts.EnvRegion || v.Name == facts.EnvRegionalSTS || v.Name == facts.EnvContainerURI
	})
}

func (r PodOrTemplate) templateOf(c *facts.Container) *facts.Container {
	if r.workload == nil {
		return nil
	}
	containers := r.workload.Template.Containers
	if i := slices.IndexFunc(containers, func(other facts.Container) bool { return other.Name == c.Name }); i >= 0 {
		return &containers[i]
	}
	return nil
}

// bareSpec stands for any pod of a ServiceAccount that nothing runs as.
var bareSpec = facts.PodSpec{Containers: []facts.Container{{}}}

// injectedSpec returns the pod that a run has, or would have.
func injectedSpec(ix *Index, s *ServiceAccountUsers, r PodOrTemplate) *facts.PodSpec {
	template := &bareSpec
	switch {
	case r.pod != nil:
		return &r.pod.Spec
	case r.workload != nil:
		template = &r.workload.Template
		if !s.IsBound() || whyNotInjected(ix, s.Key.Namespace, template).certain {
			return template
		}
	}
	return new(inject(ix, s, *template))
}

func inject(ix *Index, s *ServiceAccountUsers, template facts.PodSpec) facts.PodSpec {
	webhook := admission.Default
	webhook.IRSA.Audience = cmp.Or(ix.webhookAudience, webhook.IRSA.Audience)
	return webhook.Admit(template, s.annotations(), s.association != nil)
}

// Successor returns the pod that would replace this one, on the same node.
func Successor(ix *Index, pod *facts.Pod) facts.PodSpec {
	template := pod.Spec
	if workload := ix.PodOf(pod).workload; workload != nil {
		template = workload.Template
	} else {
		template.Containers, template.Volumes = nil, nil
		for _, c := range pod.Spec.Containers {
			template.Containers = append(template.Containers, facts.Container{Name: c.Name, Image: c.Image, Init: c.Init})
		}
	}
	template.Node, template.Compute = pod.Spec.Node, pod.Spec.Compute
	s := ix.UsersOf(facts.Key{Namespace: pod.Namespace, Name: template.ServiceAccount})
	return *injectedSpec(ix, s, PodOrTemplate{workload: &facts.Workload{Template: template}})
}

// audienceOfInjectedPods finds the default audience of a self-hosted webhook,
// which is one of its flags, in the pods that it has injected.
func (ix *Index) audienceOfInjectedPods() string {
	if !ix.Cluster.OutsideEKS() {
		return ""
	}
	var audiences []string
	for i := range ix.Pods {
		pod := &ix.Pods[i]
		account := ix.serviceAccounts[facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount}]
		if account == nil || account.Annotations[facts.AudienceAnnotation] != "" {
			continue
		}
		for j := range pod.Spec.Containers {
			if c := &pod.Spec.Containers[j]; !(PodOrTemplate{pod: pod}).setByHand(c) {
				if found := locate(&pod.Spec, c, admission.Default.IRSA.Path()); found.token != nil {
					audiences = append(audiences, found.token.Audience)
				}
			}
		}
	}
	if audiences = sortedSet(audiences); len(audiences) == 1 {
		return audiences[0]
	}
	return ""
}

// checkPod judges each container of a run that has, or should have, credentials.
func checkPod(ix *Index, s *ServiceAccountUsers, r PodOrTemplate) []*Trace {
	spec := injectedSpec(ix, s, r)
	var with, without []*facts.Container
	for i := range spec.Containers {
		if c := &spec.Containers[i]; variablesOf(c).attempts() {
			with = append(with, c)
		} else {
			without = append(without, c)
		}
	}
	if len(with) == 0 && !s.IsBound() && !s.IsTarget && !s.missing && len(s.strays(r)) == 0 && !s.leftUnfilled() && lostRole(ix, s, r) == nil {
		return nil
	}
	if len(with) > 0 {
		// Beside containers that have credentials, one without is by design if it is
		// skipped, or is a sidecar that another webhook added later.
		skipped := admission.SkippedContainers(spec)
		expected := s.IsBound() && !whyNotInjected(ix, s.Key.Namespace, spec).certain
		without = slices.DeleteFunc(without, func(c *facts.Container) bool {
			return !expected || slices.Contains(skipped, c.Name) || r.templateOf(c) == nil
		})
	}
	var traces []*Trace
	for _, c := range append(with, without...) {
		traces = append(traces, newCheck(ix, s, r, spec, c).start()...)
	}
	return traces
}

// start follows the chain from the container. A pod from before a change of
// binding gives two chains: its own, and that of the pod that will replace it.
func (w *containerCheck) start() []*Trace {
	v := variablesOf(w.container)
	if !w.predatesBinding(v) {
		w.followChain(v, func() { w.injection(v) })
		return []*Trace{w.Trace}
	}
	w.followChain(v, func() { w.injected("the pod has IRSA settings from before the binding changed") })
	if w.Stopped() {
		fresh := newCheck(w.ix, w.users, w.pod, w.spec, w.container)
		fresh.followChain(v, func() { fresh.Fail(linkInjection, fresh.outdatedPod()) })
		return []*Trace{fresh.Trace}
	}
	return append([]*Trace{w.Trace}, checkPod(w.ix, w.users, w.pod.successor())...)
}

// successor is the run of the pod that would replace this one.
func (r PodOrTemplate) successor() PodOrTemplate {
	if r.workload == nil {
		return PodOrTemplate{}
	}
	return PodOrTemplate{owner: r.owner, workload: r.workload}
}

// predatesBinding reports whether a pod was injected for the right role, but by
// another mechanism or for another audience than a new pod would be.
func (w *containerCheck) predatesBinding(v variables) bool {
	s := w.users
	if w.pod.pod == nil || w.Chain.Effective != IRSA || w.Chain.ByHand {
		return false
	}
	if a := s.association; a != nil {
		return a.RoleARN == "" || v.role.Value == s.boundRole()
	}
	audience, set := s.annotations()[facts.AudienceAnnotation]
	if !set && !w.ix.Cluster.OutsideEKS() {
		audience, set = facts.STSAudience, true
	}
	token := locate(w.spec, w.container, v.webToken.Value).token
	return set && v.role.Value == s.annotatedRole() && token != nil && token.Audience != audience && !w.templateProjects(token)
}

func (w *containerCheck) templateProjects(token *facts.Projection) bool {
	return w.pod.workload == nil || slices.ContainsFunc(w.pod.workload.Template.Volumes, func(v facts.Volume) bool {
		return slices.ContainsFunc(v.Tokens, func(t facts.Projection) bool { return t.Audience == token.Audience })
	})
}

func (w *containerCheck) followChain(v variables, injection func()) {
	w.Step(linkBinding, func() { w.binding(v) })
	mechanism := w.Chain.Effective
	if mechanism == NoMechanism {
		if !w.users.IsBound() {
			return
		}
		mechanism = w.users.mechanism()
	}
	w.Step(linkInjection, injection)
	if w.Chain.Effective == NoMechanism && !w.Stopped() {
		return
	}
	if !w.Stopped() {
		w.shadowing()
	}
	if mechanism == IRSA {
		w.followIRSA(v)
	} else {
		w.followPodIdentity(v)
	}
}

// mechanism is the one that the ServiceAccount is configured for.
func (s *ServiceAccountUsers) mechanism() Mechanism {
	switch {
	case s.association != nil:
		return PodIdentity
	case s.annotatedRole() != "":
		return IRSA
	}
	return NoMechanism
}

func unixPath(path string) string {
	if len(path) > 1 && path[1] == ':' {
		path = path[2:]
	}
	return strings.ReplaceAll(path, `\`, "/")
}
