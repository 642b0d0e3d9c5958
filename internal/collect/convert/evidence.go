package convert

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/recognise"
)

// PodEvidence reads the messages of containers that are waiting or have failed.
func PodEvidence(pod *corev1.Pod, origin facts.Origin) []facts.Evidence {
	var found []facts.Evidence
	read := func(container, message string, at time.Time) {
		if message != "" {
			found = append(found, recognise.Message(message, facts.Evidence{
				Source: facts.FromStatus, Time: at.UTC(), Origin: origin,
				Namespace: pod.Namespace, Object: facts.Ref{Kind: facts.PodKind, Name: pod.Name}, Container: container,
			})...)
		}
	}
	for _, statuses := range containerStatuses(pod) {
		for i := range statuses {
			status := &statuses[i]
			if waiting := status.State.Waiting; waiting != nil && !isAboutPulling(waiting.Reason) {
				read(status.Name, waiting.Message, time.Time{})
			}
			if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil && ended.ExitCode != 0 {
				read(status.Name, ended.Message, ended.FinishedAt.Time)
			}
		}
	}
	return found
}

// isAboutPulling marks what ECR said to the node, which has no bearing on the pod's role.
func isAboutPulling(reason string) bool {
	return reason == "ErrImagePull" || reason == "ImagePullBackOff"
}

// Event reads a warning.
func Event(event *corev1.Event, origin facts.Origin) []facts.Evidence {
	about := event.InvolvedObject
	// The kubelet's "Failed" is about an image or a container that never ran.
	if event.Type == corev1.EventTypeNormal || about.Name == "" || about.Kind == facts.PodKind && event.Reason == "Failed" {
		return nil
	}
	last, count := cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time), event.Count
	if series := event.Series; series != nil {
		last, count = cmp.Or(series.LastObservedTime.Time, last), max(count, series.Count)
	}
	found := recognise.Message(event.Message, facts.Evidence{
		Source: facts.FromEvent, Time: last.UTC(), Origin: origin,
		Namespace: about.Namespace, Object: RefOf(about.APIVersion, about.Kind, about.Name),
	})
	for i := range found {
		found[i].Count = max(1, int(count))
	}
	return found
}
