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
func (r run) setByHand(c *facts.Container) bool {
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

func (r run) templateOf(c *facts.Container) *facts.Container {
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

// admitted returns the pod that a run has, or would have.
func (f *Facts) admitted(s *subject, r run) *facts.PodSpec {
	template := &bareSpec
	switch {
	case r.pod != nil:
		return &r.pod.Spec
	case r.workload != nil:
		template = &r.workload.Template
		if !s.bound() || f.whyNotInjected(s.key.Namespace, template).certain {
			return template
		}
	}
	return new(f.admit(s, *template))
}

func (f *Facts) admit(s *subject, template facts.PodSpec) facts.PodSpec {
	webhook := admission.Default
	webhook.IRSA.Audience = cmp.Or(f.webhookAudience, webhook.IRSA.Audience)
	return webhook.Admit(template, s.annotations(), s.association != nil)
}

// Successor returns the pod that would replace this one, on the same node.
func (f *Facts) Successor(pod *facts.Pod) facts.PodSpec {
	template := pod.Spec
	if workload := f.runOf(pod).workload; workload != nil {
		template = workload.Template
	} else {
		template.Containers, template.Volumes = nil, nil
		for _, c := range pod.Spec.Containers {
			template.Containers = append(template.Containers, facts.Container{Name: c.Name, Image: c.Image, Init: c.Init})
		}
	}
	template.Node, template.Compute = pod.Spec.Node, pod.Spec.Compute
	s := f.subject(facts.Key{Namespace: pod.Namespace, Name: template.ServiceAccount})
	return *f.admitted(s, run{workload: &facts.Workload{Template: template}})
}

// audienceOfInjectedPods finds the default audience of a self-hosted webhook,
// which is one of its flags, in the pods that it has injected.
func (f *Facts) audienceOfInjectedPods() string {
	if !f.Cluster.OutsideEKS() {
		return ""
	}
	var audiences []string
	for i := range f.Pods {
		pod := &f.Pods[i]
		account := f.accounts[facts.Key{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccount}]
		if account == nil || account.Annotations[facts.AudienceAnnotation] != "" {
			continue
		}
		for j := range pod.Spec.Containers {
			if c := &pod.Spec.Containers[j]; !(run{pod: pod}).setByHand(c) {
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

// walkRun judges each container of a run that has, or should have, credentials.
func (f *Facts) walkRun(s *subject, r run) []*walk {
	spec := f.admitted(s, r)
	var with, without []*facts.Container
	for i := range spec.Containers {
		if c := &spec.Containers[i]; variablesOf(c).attempts() {
			with = append(with, c)
		} else {
			without = append(without, c)
		}
	}
	if len(with) == 0 && !s.bound() && !s.named && !s.missing && len(s.strays(r)) == 0 && !s.leftUnfilled() && f.lostRole(s, r) == nil {
		return nil
	}
	if len(with) > 0 {
		// Beside containers that have credentials, one without is by design if it is
		// skipped, or is a sidecar that another webhook added later.
		skipped := admission.SkippedContainers(spec)
		expected := s.bound() && !f.whyNotInjected(s.key.Namespace, spec).certain
		without = slices.DeleteFunc(without, func(c *facts.Container) bool {
			return !expected || slices.Contains(skipped, c.Name) || r.templateOf(c) == nil
		})
	}
	var walks []*walk
	for _, c := range append(with, without...) {
		w := f.newWalk(s, r)
		w.spec, w.container = spec, c
		walks = append(walks, w.start()...)
	}
	return walks
}

// start follows the chain from the container. A pod from before a change of
// binding gives two chains: its own, and that of the pod that will replace it.
func (w *walk) start() []*walk {
	v := variablesOf(w.container)
	w.chain.Effective = v.mechanism()
	if w.chain.Effective == IRSA {
		w.chain.RoleARN, w.chain.ByHand = v.role.Value, w.run.setByHand(w.container) && w.run.owner != facts.Ref{}
	}
	if !w.predatesBinding(v) {
		w.followChain(v, func() { w.injection(v) })
		return []*walk{w}
	}
	fresh := *w
	w.followChain(v, func() { w.injected("the pod has IRSA settings from before the binding changed") })
	if w.stopped() {
		fresh.followChain(v, func() { fresh.breaks(linkInjection, fresh.outdatedPod()) })
		return []*walk{&fresh}
	}
	return append([]*walk{w}, w.walkRun(w.subject, w.run.successor())...)
}

// successor is the run of the pod that would replace this one.
func (r run) successor() run {
	if r.workload == nil {
		return run{}
	}
	return run{owner: r.owner, workload: r.workload}
}

// predatesBinding reports whether a pod was injected for the right role, but by
// another mechanism or for another audience than a new pod would be.
func (w *walk) predatesBinding(v variables) bool {
	s := w.subject
	if w.run.pod == nil || w.chain.Effective != IRSA || w.chain.ByHand {
		return false
	}
	if a := s.association; a != nil {
		return a.RoleARN == "" || v.role.Value == s.boundRole()
	}
	audience, set := s.annotations()[facts.AudienceAnnotation]
	if !set && !w.Cluster.OutsideEKS() {
		audience, set = facts.STSAudience, true
	}
	token := locate(w.spec, w.container, v.webToken.Value).token
	return set && v.role.Value == s.annotatedRole() && token != nil && token.Audience != audience && !w.templateProjects(token)
}

func (w *walk) templateProjects(token *facts.Projection) bool {
	return w.run.workload == nil || slices.ContainsFunc(w.run.workload.Template.Volumes, func(v facts.Volume) bool {
		return slices.ContainsFunc(v.Tokens, func(t facts.Projection) bool { return t.Audience == token.Audience })
	})
}

func (w *walk) followChain(v variables, injection func()) {
	w.follow(step{linkBinding, func() { w.binding(v) }})
	mechanism := w.chain.Effective
	if mechanism == NoMechanism {
		if !w.subject.bound() {
			return
		}
		mechanism = w.subject.mechanism()
	}
	w.follow(step{linkInjection, injection})
	if w.chain.Effective == NoMechanism && !w.stopped() {
		return
	}
	w.follow(step{linkCredentials, w.shadowing})
	if mechanism == IRSA {
		w.followIRSA(v)
	} else {
		w.followPodIdentity(v)
	}
}

// mechanism is the one that the ServiceAccount is configured for.
func (s *subject) mechanism() Mechanism {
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
