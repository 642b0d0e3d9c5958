package convert

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/facts"
)

const (
	// normalStart is how long a pod may take to be ready without being called stuck.
	normalStart = 5 * time.Minute
	// lately is how long a crash counts against a container that runs again.
	lately = time.Hour
)

// addStatus adds what only a pod's status tells.
func addStatus(pod *corev1.Pod, into *facts.Pod, now time.Time) {
	into.IP, into.Failing = pod.Status.PodIP, failing(pod, now)
	for _, statuses := range containerStatuses(pod) {
		for i := range statuses {
			status := &statuses[i]
			if at := slices.IndexFunc(into.Spec.Containers, func(c facts.Container) bool { return c.Name == status.Name }); at >= 0 {
				into.Spec.Containers[at].Digest = digestOf(status.ImageID)
				into.Spec.Containers[at].Restarted = status.RestartCount > 0
			}
		}
	}
}

func containerStatuses(pod *corev1.Pod) [2][]corev1.ContainerStatus {
	return [2][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses}
}

// digestOf drops the repository and the scheme, which differ between runtimes.
func digestOf(imageID string) string {
	if at := strings.LastIndex(imageID, "sha256:"); at >= 0 {
		return imageID[at:]
	}
	return ""
}

func failing(pod *corev1.Pod, now time.Time) string {
	if pod.Status.Phase == corev1.PodSucceeded || pod.DeletionTimestamp != nil {
		return ""
	}
	for _, statuses := range containerStatuses(pod) {
		for i := range statuses {
			if reason := containerFailing(&statuses[i], now); reason != "" {
				return reason
			}
		}
	}
	isStuck := func(since time.Time) bool { return !since.IsZero() && now.Sub(since) > normalStart }
	switch {
	case pod.Status.Phase == corev1.PodFailed:
		return cmp.Or(pod.Status.Reason, string(corev1.PodFailed))
	case pod.Status.Phase == corev1.PodPending && isStuck(pod.CreationTimestamp.Time):
		return string(corev1.PodPending)
	}
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue &&
			isStuck(cmp.Or(c.LastTransitionTime, pod.CreationTimestamp).Time) {
			return "NotReady"
		}
	}
	return ""
}

func containerFailing(status *corev1.ContainerStatus, now time.Time) string {
	waiting, ended, last := status.State.Waiting, status.State.Terminated, status.LastTerminationState.Terminated
	switch {
	case waiting != nil && waiting.Reason != "" && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
		return waiting.Reason
	case ended != nil && ended.ExitCode != 0:
		return cmp.Or(ended.Reason, "Error")
	// An init container that failed and then succeeded is done with.
	case ended == nil && last != nil && last.ExitCode != 0 && now.Sub(last.FinishedAt.Time) < lately:
		return cmp.Or(last.Reason, "Error")
	}
	return ""
}
