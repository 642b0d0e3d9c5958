package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/sdk"
	"github.com/irsactl/irsactl/internal/sets"
)

// SetByHand reports whether the pod's author, not the webhook, set a container's
// IRSA variables. The template tells. Without one, the webhook's own are known
// by their standard path and by coming last, after its region variables.
func (r PodOrTemplate) SetByHand(c *facts.Container) bool {
	if template := r.TemplateOf(c); template != nil {
		v := sdk.VariablesOf(template)
		return v.Role.Name != "" || v.WebToken.Name != ""
	}
	last := len(c.Env) - 1
	isStandard := func(path string) bool { return sdk.UnixPath(path) == admission.Default.IRSA.Path() }
	at := slices.IndexFunc(c.Env, func(v facts.EnvVar) bool { return v.Name == facts.EnvRoleARN })
	if at < 0 || at == last || c.Env[at].Hidden || c.Env[at+1].Name != facts.EnvWebIdentityToken || !isStandard(c.Env[at+1].Value) {
		return true
	}
	return slices.ContainsFunc(c.Env[at:], func(v facts.EnvVar) bool {
		return v.Name == facts.EnvRegion || v.Name == facts.EnvRegionalSTS || v.Name == facts.EnvContainerURI
	})
}

// TemplateOf returns the container of the workload's template that c was made from, or nil.
func (r PodOrTemplate) TemplateOf(c *facts.Container) *facts.Container {
	if r.Workload == nil {
		return nil
	}
	containers := r.Workload.Template.Containers
	if i := slices.IndexFunc(containers, func(other facts.Container) bool { return other.Name == c.Name }); i >= 0 {
		return &containers[i]
	}
	return nil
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
			if c := &pod.Spec.Containers[j]; !(PodOrTemplate{Pod: pod}).SetByHand(c) {
				if found := sdk.Locate(&pod.Spec, c, admission.Default.IRSA.Path()); found.Token != nil {
					audiences = append(audiences, found.Token.Audience)
				}
			}
		}
	}
	if audiences = sets.Sorted(audiences); len(audiences) == 1 {
		return audiences[0]
	}
	return ""
}

// Successor is the pod that would replace this one.
func (r PodOrTemplate) Successor() PodOrTemplate {
	if r.Workload == nil {
		return PodOrTemplate{}
	}
	return PodOrTemplate{Owner: r.Owner, Workload: r.Workload}
}

// PodOrTemplate is a pod or, where Pod is nil, the one that Workload would create.
type PodOrTemplate struct {
	Owner facts.Ref
	Pod   *facts.Pod
	// Workload is nil when the pod's owner was not seen.
	Workload *facts.Workload
	// Finished marks a pod that has failed or succeeded.
	Finished bool
}

// Spec is the pod's, or else the template's.
func (r PodOrTemplate) Spec() *facts.PodSpec {
	if r.Pod != nil {
		return &r.Pod.Spec
	}
	return &r.Workload.Template
}

// Origin is the place to edit: the workload, when there is one.
func (r PodOrTemplate) Origin() facts.Origin {
	switch {
	case r.Workload != nil:
		return r.Workload.Origin
	case r.Pod != nil:
		return r.Pod.Origin
	}
	return facts.Origin{}
}

// PodOf finds a pod's true owner, and the template that it was made from.
func (ix *Index) PodOf(pod *facts.Pod) PodOrTemplate {
	r := PodOrTemplate{Pod: pod, Owner: cmp.Or(pod.Owner, facts.Ref{Kind: facts.PodKind, Name: pod.Name})}
	// A ReplicaSet that is among the facts belongs to no Deployment, whatever its name suggests.
	replicaSet := r.Owner
	if pod.ReplicaSet != "" {
		replicaSet = facts.Ref{Kind: facts.ReplicaSet, Name: pod.ReplicaSet}
	}
	if replicaSet.Kind == facts.ReplicaSet {
		if r.Workload = ix.Workload(pod.Namespace, replicaSet); r.Workload != nil {
			r.Owner = cmp.Or(r.Workload.Owner, replicaSet)
			return r
		}
	}
	// A Deployment's pod whose labels were left out is still known by the name of its ReplicaSet.
	if hyphen := strings.LastIndex(r.Owner.Name, "-"); hyphen > 0 && r.Owner.Kind == facts.ReplicaSet {
		if deployment := (facts.Ref{Kind: facts.Deployment, Name: r.Owner.Name[:hyphen]}); ix.Workload(pod.Namespace, deployment) != nil {
			r.Owner = deployment
		}
	}
	r.Workload = ix.partOf(pod, r.Owner)
	return r
}

// OwnerOf returns a pod's workload, or the pod itself.
func (ix *Index) OwnerOf(pod *facts.Pod) facts.Ref { return ix.PodOf(pod).Owner }

// ComparePods orders by workload, with a template before its pods.
func ComparePods(a, b PodOrTemplate) int {
	name := func(r PodOrTemplate) string {
		if r.Pod == nil {
			return ""
		}
		return r.Pod.Name
	}
	return cmp.Or(cmp.Compare(a.Owner.Kind, b.Owner.Kind), cmp.Compare(a.Owner.Name, b.Owner.Name), cmp.Compare(name(a), name(b)))
}
