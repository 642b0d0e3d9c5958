package kube

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
)

// workloadKind reads the workloads of one kind.
type workloadKind struct {
	resource
	list func(context.Context, *Client, query) (*facts.Snapshot, error)
	// get also returns the selector of the workload's pods, if it has one.
	get func(ctx context.Context, c *Client, namespace, name string) (*facts.Snapshot, *metav1.LabelSelector, error)
}

// parts are what every kind of workload has, under its own field names.
type parts struct {
	meta     *metav1.ObjectMeta
	template *corev1.PodTemplateSpec
	selector *metav1.LabelSelector
	finished bool
	hold     string
}

func newWorkloadKind[T, L any, PT interface {
	*T
	runtime.Object
}, PL interface {
	*L
	runtime.Object
	GetContinue() string
}](kind string, items func(PL) []T, partsOf func(PT) parts) workloadKind {
	r := builtIn(kind)
	add := func(object PT, verb string, into *facts.Snapshot) {
		p := partsOf(object)
		if workload, counts := convert.Workload(kind, p.meta, p.template, facts.Origin{Call: verb + r.name}); counts {
			workload.Finished, workload.RolloutHold = p.finished, p.hold
			into.Workloads = append(into.Workloads, workload)
		}
	}
	return workloadKind{
		resource: r,
		list: func(ctx context.Context, c *Client, q query) (*facts.Snapshot, error) {
			return list(ctx, c, r, q, func(page PL, into *facts.Snapshot) {
				for all, i := items(page), 0; i < len(all); i++ {
					add(&all[i], "list ", into)
				}
			})
		},
		get: func(ctx context.Context, c *Client, namespace, name string) (*facts.Snapshot, *metav1.LabelSelector, error) {
			found := &facts.Snapshot{}
			object, err := get[T, PT](ctx, c, r, namespace, name)
			if err == nil {
				add(object, "get ", found)
			}
			return found, partsOf(object).selector, err
		},
	}
}

var workloadKinds = map[string]workloadKind{
	facts.Deployment: newWorkloadKind(facts.Deployment,
		func(l *appsv1.DeploymentList) []appsv1.Deployment { return l.Items },
		func(w *appsv1.Deployment) parts {
			hold := convert.RolloutHold(w.Spec.Paused, "", 0)
			return parts{meta: &w.ObjectMeta, template: &w.Spec.Template, selector: w.Spec.Selector, hold: hold}
		}),
	facts.StatefulSet: newWorkloadKind(facts.StatefulSet,
		func(l *appsv1.StatefulSetList) []appsv1.StatefulSet { return l.Items },
		func(w *appsv1.StatefulSet) parts {
			strategy, partition := w.Spec.UpdateStrategy, int32(0)
			if strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
				partition = *strategy.RollingUpdate.Partition
			}
			hold := convert.RolloutHold(false, string(strategy.Type), partition)
			return parts{meta: &w.ObjectMeta, template: &w.Spec.Template, selector: w.Spec.Selector, hold: hold}
		}),
	facts.DaemonSet: newWorkloadKind(facts.DaemonSet,
		func(l *appsv1.DaemonSetList) []appsv1.DaemonSet { return l.Items },
		func(w *appsv1.DaemonSet) parts {
			hold := convert.RolloutHold(false, string(w.Spec.UpdateStrategy.Type), 0)
			return parts{meta: &w.ObjectMeta, template: &w.Spec.Template, selector: w.Spec.Selector, hold: hold}
		}),
	facts.ReplicaSet: newWorkloadKind(facts.ReplicaSet,
		func(l *appsv1.ReplicaSetList) []appsv1.ReplicaSet { return l.Items },
		func(w *appsv1.ReplicaSet) parts {
			return parts{meta: &w.ObjectMeta, template: &w.Spec.Template, selector: w.Spec.Selector}
		}),
	facts.ReplicationController: newWorkloadKind(facts.ReplicationController,
		func(l *corev1.ReplicationControllerList) []corev1.ReplicationController { return l.Items },
		func(w *corev1.ReplicationController) parts {
			return parts{meta: &w.ObjectMeta, template: w.Spec.Template, selector: &metav1.LabelSelector{MatchLabels: w.Spec.Selector}}
		}),
	facts.Job: newWorkloadKind(facts.Job,
		func(l *batchv1.JobList) []batchv1.Job { return l.Items },
		func(w *batchv1.Job) parts {
			finished := convert.Finished(w.Status.Conditions)
			return parts{meta: &w.ObjectMeta, template: &w.Spec.Template, selector: w.Spec.Selector, finished: finished}
		}),
	facts.CronJob: newWorkloadKind(facts.CronJob,
		func(l *batchv1.CronJobList) []batchv1.CronJob { return l.Items },
		func(w *batchv1.CronJob) parts {
			return parts{meta: &w.ObjectMeta, template: &w.Spec.JobTemplate.Spec.Template}
		}),
}
