package lab

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Reconcile does what the controller and the webhook would after `kubectl
// rollout restart`: it replaces that Deployment's pods, on their nodes, and
// reports the rollout as complete.
func (k *Kube) Reconcile(ctx context.Context, cluster *Cluster) error {
	var deployments appsv1.DeploymentList
	if err := k.List(ctx, &deployments); err != nil {
		return err
	}
	for _, d := range deployments.Items {
		if d.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"] == "" || d.Status.ObservedGeneration == d.Generation {
			continue
		}
		if err := k.roll(ctx, &d, cluster); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kube) roll(ctx context.Context, d *appsv1.Deployment, cluster *Cluster) error {
	var account corev1.ServiceAccount
	var pods corev1.PodList
	err := errors.Join(k.Get(ctx, client.ObjectKey{Namespace: d.Namespace, Name: d.Spec.Template.Spec.ServiceAccountName}, &account),
		k.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabels(d.Spec.Selector.MatchLabels)))
	for _, old := range pods.Items {
		err = errors.Join(err, k.Delete(ctx, &old, client.GracePeriodSeconds(0)), k.Add(ctx, NewPod(d, &account, cluster, old.Spec.NodeName, 1000+len(k.loaded))))
	}
	replicas := *d.Spec.Replicas
	d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas}
	return errors.Join(err, k.Status().Update(ctx, d))
}
