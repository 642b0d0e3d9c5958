package kube

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

const (
	mostLogPods       = 20
	mostLogReplicas   = 3
	mostLogContainers = 5
)

// logPods chooses the pods whose logs to read, and counts the workloads that the cap left out. The lock must be held.
func (r *Reading) logPods() (chosen []facts.Pod, leftOut int) {
	owners := map[facts.Reference]facts.Ref{}
	for i := range r.found.Workloads {
		if w := &r.found.Workloads[i]; w.Owner.Name != "" {
			owners[facts.Reference{Ref: w.Ref(), Namespace: w.Namespace}] = w.Owner
		}
	}
	var wanted []*facts.Pod
	for _, pods := range [][]facts.Pod{r.found.Pods, r.found.FinishedPods, r.failedPods} {
		for i := range pods {
			pod := &pods[i]
			isWanted := len(r.targets) == 0 && pod.Failing != "" && hasIdentity(&pod.Spec) ||
				slices.ContainsFunc(r.targets, func(target facts.Ref) bool { return speaksFor(pod, target, owners) })
			if isWanted && pod.Spec.Node != "" {
				wanted = append(wanted, pod)
			}
		}
	}
	slices.SortFunc(wanted, func(a, b *facts.Pod) int {
		return cmp.Or(cmp.Compare(urgency(b), urgency(a)), b.Created.Compare(a.Created), cmp.Compare(a.String(), b.String()))
	})
	wanted = slices.CompactFunc(wanted, func(a, b *facts.Pod) bool { return a.Key == b.Key })
	// Every workload gets one pod before any gets a second.
	var rounds [mostLogReplicas][]*facts.Pod
	replicas := map[facts.Reference]int{}
	for _, pod := range wanted {
		workload := facts.Reference{Ref: cmp.Or(pod.Owner, podRef(pod)), Namespace: pod.Namespace}
		workload.Ref = cmp.Or(owners[workload], workload.Ref)
		if round := replicas[workload]; round < mostLogReplicas {
			rounds[round] = append(rounds[round], pod)
			replicas[workload]++
		}
	}
	ranked := slices.Concat(rounds[:]...)
	for _, pod := range ranked[:min(len(ranked), mostLogPods)] {
		chosen = append(chosen, *pod)
	}
	return chosen, max(0, len(rounds[0])-mostLogPods)
}

func urgency(pod *facts.Pod) int {
	switch {
	case pod.Terminating:
		return 0
	case pod.Failing != "":
		return 3
	case pod.Ready != nil && !*pod.Ready:
		return 2
	}
	return 1
}

// speaksFor reports whether a pod's log can tell what happened to a target.
func speaksFor(pod *facts.Pod, target facts.Ref, owners map[facts.Reference]facts.Ref) bool {
	switch target {
	case podRef(pod), pod.Owner, owners[facts.Reference{Ref: pod.Owner, Namespace: pod.Namespace}],
		facts.Ref{Kind: facts.ReplicaSet, Name: pod.ReplicaSet}, facts.Ref{Kind: facts.ServiceAccountKind, Name: pod.Spec.ServiceAccount}:
		return true
	}
	if target.Kind == facts.RoleKind {
		return slices.ContainsFunc(pod.Spec.Containers, func(c facts.Container) bool {
			role, set := c.Var(facts.EnvRoleARN)
			return set && (role.Value == target.Name || facts.RoleName(role.Value) == target.Name)
		})
	}
	if pod.Spec.Controller == nil {
		return false
	}
	// What a volume's driver was told is in the events of the pod that mounts it.
	kind, _ := kinds.Of(target)
	return kind.Controller == pod.Spec.Controller.Name && kind.Controller != facts.SecretsStoreCSI && kind.Controller != facts.MountpointS3
}

func hasCredentials(c facts.Container) bool {
	return slices.ContainsFunc(c.Env, func(v facts.EnvVar) bool {
		return v.Name == facts.EnvRoleARN || v.Name == facts.EnvWebIdentityToken || v.Name == facts.EnvContainerURI
	})
}

func hasIdentity(spec *facts.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, hasCredentials)
}

// logContainers are those that may call AWS. One that the webhook passed over may be trying to.
func logContainers(pod *facts.Pod) []facts.Container {
	controller := pod.Spec.Controller
	all := slices.DeleteFunc(slices.Clone(pod.Spec.Containers), func(c facts.Container) bool {
		return controller != nil && c.Name != controller.Container || c.Init && pod.Failing == ""
	})
	// The webhook injects every sidecar too, so the one that crashes goes first.
	rank := func(c facts.Container) int {
		return slices.Index([]bool{c.Restarted, !c.Init && hasCredentials(c), !c.Init, true}, true)
	}
	slices.SortStableFunc(all, func(a, b facts.Container) int { return cmp.Compare(rank(a), rank(b)) })
	return all[:min(len(all), mostLogContainers)]
}
