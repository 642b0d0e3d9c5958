package index

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

func (ix *Index) indexWorkloads() {
	ix.workloads = make(map[objectKey][]*facts.Workload, len(ix.Workloads))
	var borrowers []objectKey
	for i := range ix.Workloads {
		workload := &ix.Workloads[i]
		key := objectKey{workload.Namespace, workload.Ref()}
		// A workload that was read twice counts once.
		parts := slices.DeleteFunc(ix.workloads[key], func(other *facts.Workload) bool { return other.Part == workload.Part })
		ix.workloads[key] = append(parts, workload)
		if workload.TemplateFrom.Name != "" {
			borrowers = append(borrowers, key)
		}
	}
	for _, key := range borrowers {
		filled := *ix.workloads[key][0]
		if source := ix.Workload(key.namespace, filled.TemplateFrom); source != nil && source.TemplateFrom.Name == "" {
			filled.Template = source.Template
		} else {
			filled.Flaw = "its template is that of " + filled.TemplateFrom.Kubectl() + ", which was not seen"
		}
		ix.workloads[key] = []*facts.Workload{&filled}
	}
}

// Workload returns a workload, or its first sort of pod, or nil.
func (ix *Index) Workload(namespace string, ref facts.Ref) *facts.Workload {
	if parts := ix.workloads[objectKey{namespace, ref}]; len(parts) > 0 {
		return parts[0]
	}
	return nil
}

// partOf returns the template that a pod was made from, or nil.
func (ix *Index) partOf(pod *facts.Pod, owner facts.Ref) *facts.Workload {
	parts := ix.workloads[objectKey{pod.Namespace, owner}]
	at := slices.IndexFunc(parts, func(w *facts.Workload) bool { return w.Template.ServiceAccount == pod.Spec.ServiceAccount })
	switch {
	case at >= 0:
		return parts[at]
	case len(parts) == 1 && parts[0].Flaw == "":
		return parts[0]
	}
	return nil
}

// FlawedWorkloads returns those whose pods cannot be known.
func (ix *Index) FlawedWorkloads() []*facts.Workload {
	var flawed []*facts.Workload
	for _, parts := range ix.workloads {
		for _, workload := range parts {
			if workload.Flaw != "" {
				flawed = append(flawed, workload)
			}
		}
	}
	return flawed
}

// maxOwners is longer than any operator's line of owners, and ends a loop among them.
const maxOwners = 10

// owners returns a pod's workload, and each one above it that is known.
func (ix *Index) owners(namespace string, r PodOrTemplate) []facts.Ref {
	owners := []facts.Ref{r.Owner}
	for workload := r.Workload; workload != nil && len(owners) < maxOwners; workload = ix.Workload(namespace, workload.Owner) {
		owners = append(owners, workload.Ref())
		if workload.Owner.Name == "" {
			break
		}
		owners = append(owners, workload.Owner)
	}
	return owners
}

// HasPods reports whether a running pod belongs to a workload.
func (ix *Index) HasPods(workload *facts.Workload) bool {
	return slices.ContainsFunc(ix.Pods, func(pod facts.Pod) bool {
		return pod.Namespace == workload.Namespace && slices.Contains(ix.owners(pod.Namespace, ix.PodOf(&pod)), workload.Ref())
	})
}
