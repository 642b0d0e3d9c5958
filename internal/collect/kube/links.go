package kube

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// Links joins resources to the objects that they lead to. It decides only what
// to read, so where it is in doubt it names too much.
type Links struct {
	// Controllers are the pods and templates of each controller.
	Controllers map[facts.Controller][]ControllerPod
	// consumers are the namespaces whose secrets use a store or generator.
	consumers map[facts.Ref][]string
	// templates are the custom and built-in workloads that may be scaled.
	templates map[facts.Reference][]*facts.Workload
}

// ControllerPod is a controller's pod, or its template.
type ControllerPod struct {
	ServiceAccount facts.Key
	Spec           *facts.PodSpec
}

// Link indexes a snapshot.
func Link(s *facts.Snapshot) Links {
	l := Links{
		Controllers: map[facts.Controller][]ControllerPod{},
		consumers:   map[facts.Ref][]string{},
		templates:   map[facts.Reference][]*facts.Workload{},
	}
	for i := range s.Pods {
		l.addController(s.Pods[i].Namespace, &s.Pods[i].Spec)
	}
	for i := range s.Workloads {
		workload := &s.Workloads[i]
		l.addController(workload.Namespace, &workload.Template)
		name := facts.Reference{Ref: workload.Ref(), Namespace: workload.Namespace}
		l.templates[name] = append(l.templates[name], workload)
	}
	for i := range s.Resources {
		resource := &s.Resources[i]
		for _, source := range resource.References {
			if resource.Controller == facts.ExternalSecrets && !slices.Contains(l.consumers[source.Ref], resource.Namespace) {
				l.consumers[source.Ref] = append(l.consumers[source.Ref], resource.Namespace)
			}
		}
	}
	return l
}

func (l Links) addController(namespace string, spec *facts.PodSpec) {
	if spec.Controller != nil {
		pod := ControllerPod{facts.Key{Namespace: namespace, Name: spec.ServiceAccount}, spec}
		l.Controllers[spec.Controller.Name] = append(l.Controllers[spec.Controller.Name], pod)
	}
}

// flagValues are those of a flag in each installation of a controller, where they are known.
func (l Links) flagValues(controller facts.Controller, flag, otherwise string) []string {
	var values []string
	for _, pod := range l.Controllers[controller] {
		value := cmp.Or(pod.Spec.Controller.Flags[flag], otherwise)
		if value != "" && !facts.IsUnresolved(value) && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// Borrowed returns the ServiceAccounts whose tokens a request may have minted.
func (l Links) Borrowed(resource *facts.Resource, request *facts.CredentialRequest) []facts.Key {
	names, namespaces := []string{request.ServiceAccount.Name}, []string{resource.Namespace}
	switch {
	case request.Source == facts.FromController && !resource.ClusterScoped:
		names = l.flagValues(resource.Controller, "default-service-account", "")
	case request.Source != facts.FromMintedToken:
		return nil
	case !resource.ClusterScoped:
	case resource.Controller == facts.CertManager:
		namespaces = l.flagValues(facts.CertManager, "cluster-resource-namespace", "kube-system")
	case request.ServiceAccount.Namespace != "" && resource.Kind == "ClusterSecretStore":
		namespaces = []string{request.ServiceAccount.Namespace}
	default:
		namespaces = l.consumers[resource.Ref()]
	}
	var keys []facts.Key
	for _, namespace := range namespaces {
		for _, name := range names {
			keys = append(keys, facts.Key{Namespace: namespace, Name: name})
		}
	}
	return keys
}

// scaleTarget returns what a KEDA resource with an AWS trigger scales.
func scaleTarget(resource *facts.Resource) (facts.Reference, bool) {
	if resource.Controller != facts.KEDA || len(resource.References) == 0 || !asksForRole(resource) {
		return facts.Reference{}, false
	}
	return facts.Reference{Ref: resource.References[0].Ref, Namespace: resource.Namespace}, true
}

// Scaled returns the ServiceAccounts of the workload that a KEDA resource scales.
func (l Links) Scaled(resource *facts.Resource) []facts.Key {
	target, _ := scaleTarget(resource)
	workloads := l.templates[target]
	if len(workloads) > 0 && workloads[0].TemplateFrom.Name != "" {
		workloads = l.templates[facts.Reference{Ref: workloads[0].TemplateFrom, Namespace: target.Namespace}]
	}
	var keys []facts.Key
	for _, workload := range workloads {
		keys = append(keys, facts.Key{Namespace: workload.Namespace, Name: workload.Template.ServiceAccount})
	}
	return keys
}

// asksForRole reports whether a resource has its controller use a workload identity.
func asksForRole(resource *facts.Resource) bool {
	return len(resource.RoleMap) > 0 ||
		slices.ContainsFunc(resource.Requests, func(request facts.CredentialRequest) bool { return request.Source != facts.FromKeys })
}
