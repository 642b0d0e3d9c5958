package golden

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/lab"
)

// AddSibling adds a second workload on the first service account in payments.
func AddSibling(w *lab.World, node string) {
	at := slices.IndexFunc(w.Objects, func(o client.Object) bool {
		_, is := o.(*corev1.ServiceAccount)
		return is && o.GetNamespace() == "payments"
	})
	if at < 0 {
		return
	}
	account := w.Objects[at].(*corev1.ServiceAccount)
	app := w.AddApp("payments", "sibling", "")
	lab.Remove[*corev1.ServiceAccount](w, "sibling")
	app.Account, app.Template().ServiceAccountName = account, account.Name
	app.Run(node)
}

// ServiceAccount returns the object of NAMESPACE/NAME, whether it was added as a struct or as YAML.
func ServiceAccount(w *lab.World, key string) client.Object {
	return w.Objects[slices.IndexFunc(w.Objects, func(o client.Object) bool {
		_, is := o.(*corev1.ServiceAccount)
		is = is || o.GetObjectKind().GroupVersionKind().Kind == facts.ServiceAccountKind
		return is && o.GetNamespace()+"/"+o.GetName() == key
	})]
}

// Restart replaces a Deployment's pods, as admission would make them now.
func Restart(w *lab.World, name string) {
	for _, object := range w.Objects {
		deployment, is := object.(*appsv1.Deployment)
		if !is || deployment.Name != name {
			continue
		}
		found := ServiceAccount(w, deployment.Namespace+"/"+deployment.Spec.Template.Spec.ServiceAccountName)
		account := &corev1.ServiceAccount{}
		account.Namespace, account.Name, account.Annotations = found.GetNamespace(), found.GetName(), found.GetAnnotations()
		for i, other := range w.Objects {
			if pod, is := other.(*corev1.Pod); is && pod.Labels["app"] == name {
				w.Objects[i] = lab.NewPod(deployment, account, w.Cluster, pod.Spec.NodeName, 100+i)
			}
		}
	}
}
