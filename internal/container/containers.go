package container

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/sdk"
)

// bareSpec stands for any pod of a ServiceAccount that nothing runs as.
var bareSpec = facts.PodSpec{Containers: []facts.Container{{}}}

// injectedSpec returns the pod that a run has, or would have.
func injectedSpec(ix *index.Index, s *index.ServiceAccountUsers, r index.PodOrTemplate) *facts.PodSpec {
	template := &bareSpec
	switch {
	case r.Pod != nil:
		return &r.Pod.Spec
	case r.Workload != nil:
		template = &r.Workload.Template
		if !s.IsBound() || whyNotInjected(ix, s.Key.Namespace, template).certain {
			return template
		}
	}
	return new(inject(ix, s, *template))
}

func inject(ix *index.Index, s *index.ServiceAccountUsers, template facts.PodSpec) facts.PodSpec {
	webhook := admission.Default
	webhook.IRSA.Audience = cmp.Or(ix.WebhookAudience, webhook.IRSA.Audience)
	return webhook.Admit(template, s.Annotations(), s.Association != nil)
}

// Successor returns the pod that would replace this one, on the same node.
func Successor(ix *index.Index, pod *facts.Pod) facts.PodSpec {
	template := pod.Spec
	if workload := ix.PodOf(pod).Workload; workload != nil {
		template = workload.Template
	} else {
		template.Containers, template.Volumes = nil, nil
		for _, c := range pod.Spec.Containers {
			template.Containers = append(template.Containers, facts.Container{Name: c.Name, Image: c.Image, Init: c.Init})
		}
	}
	template.Node, template.Compute = pod.Spec.Node, pod.Spec.Compute
	s := ix.UsersOf(facts.Key{Namespace: pod.Namespace, Name: template.ServiceAccount})
	return *injectedSpec(ix, s, index.PodOrTemplate{Workload: &facts.Workload{Template: template}})
}

// CheckPod judges each container of a run that has, or should have, credentials.
func CheckPod(ix *index.Index, s *index.ServiceAccountUsers, r index.PodOrTemplate) []*chain.Trace {
	spec := injectedSpec(ix, s, r)
	var with, without []*facts.Container
	for i := range spec.Containers {
		if c := &spec.Containers[i]; sdk.VariablesOf(c).Attempts() {
			with = append(with, c)
		} else {
			without = append(without, c)
		}
	}
	if len(with) == 0 && !s.IsBound() && !s.IsTarget && !s.Missing && len(s.MisplacedAnnotations(r)) == 0 && !s.LeftUnfilled() && lostRole(ix, s, r) == nil {
		return nil
	}
	if len(with) > 0 {
		// Beside containers that have credentials, one without is by design if it is
		// skipped, or is a sidecar that another webhook added later.
		skipped := admission.SkippedContainers(spec)
		expected := s.IsBound() && !whyNotInjected(ix, s.Key.Namespace, spec).certain
		without = slices.DeleteFunc(without, func(c *facts.Container) bool {
			return !expected || slices.Contains(skipped, c.Name) || r.TemplateOf(c) == nil
		})
	}
	var traces []*chain.Trace
	for _, c := range append(with, without...) {
		traces = append(traces, newCheck(ix, s, r, spec, c).start()...)
	}
	for _, trace := range traces {
		qualifyByChart(trace, s)
		qualifyByPlaceholders(trace, s.Key)
	}
	return traces
}

// start follows the chain from the container. A pod from before a change of
// binding gives two chains: its own, and that of the pod that will replace it.
func (check *containerCheck) start() []*chain.Trace {
	v := sdk.VariablesOf(check.container)
	if !check.predatesBinding(v) {
		check.followChain(v, func() { check.injection(v) })
		return []*chain.Trace{check.Trace}
	}
	check.followChain(v, func() { check.injected("the pod has IRSA settings from before the binding changed") })
	if check.Stopped() {
		fresh := newCheck(check.ix, check.users, check.pod, check.spec, check.container)
		fresh.followChain(v, func() { fresh.Fail(chain.LinkInjection, fresh.outdatedPod()) })
		return []*chain.Trace{fresh.Trace}
	}
	return append([]*chain.Trace{check.Trace}, CheckPod(check.ix, check.users, check.pod.Successor())...)
}

// predatesBinding reports whether a pod was injected for the right role, but by
// another mechanism or for another audience than a new pod would be.
func (check *containerCheck) predatesBinding(v sdk.Variables) bool {
	s := check.users
	if check.pod.Pod == nil || check.Chain.Effective != assume.IRSA || check.Chain.ByHand {
		return false
	}
	if a := s.Association; a != nil {
		return a.RoleARN == "" || v.Role.Value == s.BoundRole()
	}
	audience, set := s.Annotations()[facts.AudienceAnnotation]
	if !set && !check.ix.Cluster.OutsideEKS() {
		audience, set = facts.STSAudience, true
	}
	token := sdk.Locate(check.spec, check.container, v.WebToken.Value).Token
	return set && v.Role.Value == s.AnnotatedRole() && token != nil && token.Audience != audience && !check.templateProjects(token)
}

func (check *containerCheck) templateProjects(token *facts.Projection) bool {
	return check.pod.Workload == nil || slices.ContainsFunc(check.pod.Workload.Template.Volumes, func(v facts.Volume) bool {
		return slices.ContainsFunc(v.Tokens, func(t facts.Projection) bool { return t.Audience == token.Audience })
	})
}

func (check *containerCheck) followChain(v sdk.Variables, injection func()) {
	check.Step(chain.LinkBinding, func() { check.binding(v) })
	mechanism := check.Chain.Effective
	if mechanism == assume.NoMechanism {
		if !check.users.IsBound() {
			return
		}
		mechanism = check.users.Mechanism()
	}
	check.Step(chain.LinkInjection, injection)
	if check.Chain.Effective == assume.NoMechanism && !check.Stopped() {
		return
	}
	if !check.Stopped() {
		check.shadowing()
	}
	if mechanism == assume.IRSA {
		check.followIRSA(v)
	} else {
		check.followPodIdentity(v)
	}
}
