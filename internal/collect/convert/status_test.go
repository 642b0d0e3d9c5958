package convert

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestFailing(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	crashed := func(ago time.Duration) corev1.ContainerStatus {
		ended := &corev1.ContainerStateTerminated{ExitCode: 1, FinishedAt: metav1.NewTime(now.Add(-ago))}
		return corev1.ContainerStatus{LastTerminationState: corev1.ContainerState{Terminated: ended}}
	}
	waiting := func(reason string) corev1.ContainerStatus {
		return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}
	}
	for i, c := range []struct {
		phase     corev1.PodPhase
		age       time.Duration
		container corev1.ContainerStatus
		want      string
	}{
		{corev1.PodPending, time.Minute, waiting("ContainerCreating"), ""},
		{corev1.PodPending, time.Hour, waiting("ContainerCreating"), "Pending"},
		{corev1.PodRunning, time.Minute, waiting("CrashLoopBackOff"), "CrashLoopBackOff"},
		{corev1.PodRunning, 48 * time.Hour, crashed(time.Minute), "Error"},
		{corev1.PodRunning, 48 * time.Hour, crashed(24 * time.Hour), ""},
		{corev1.PodFailed, time.Minute, corev1.ContainerStatus{}, "Failed"},
	} {
		pod := corev1.Pod{Status: corev1.PodStatus{Phase: c.phase, ContainerStatuses: []corev1.ContainerStatus{c.container}}}
		pod.CreationTimestamp = metav1.NewTime(now.Add(-c.age))
		if got := failing(&pod, now); got != c.want {
			t.Errorf("%d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestAnEndpointKeepsOnlyItsSchemeAndHost(t *testing.T) {
	for value, want := range map[string]string{"https://me:secret@minio:9000/a?key=b": "https://minio:9000", "me:secret@minio": ""} {
		if got := envVar(&corev1.EnvVar{Name: facts.EnvEndpoint, Value: value}, facts.KeepValue); got.Value != want || !got.IsSet() {
			t.Errorf("%s: got %+v", value, got)
		}
	}
}
