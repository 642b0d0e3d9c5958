package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Kube is a real kube-apiserver and etcd. No controller or kubelet runs.
type Kube struct {
	*envtest.Environment
	client.Client
	loaded  []client.Object
	kubelet *httptest.Server
	// defined are the definitions that are installed, and annotated the namespaces that have annotations or labels.
	defined   []*apiextensionsv1.CustomResourceDefinition
	annotated []string
}

// StartKube starts an API server whose tokens have the given issuer.
func StartKube(issuer string) (*Kube, error) {
	apiServer, missingServer := Program("kube-apiserver")
	etcd, missingEtcd := Program("etcd")
	if err := errors.Join(missingServer, missingEtcd); err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard())
	k := &Kube{Environment: &envtest.Environment{ControlPlaneStartTimeout: 2 * time.Minute, UseExistingCluster: new(false)}}
	k.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
	server := k.ControlPlane.GetAPIServer()
	server.Path = apiServer
	server.Configure().Set("service-account-issuer", issuer).Set("api-audiences", "https://kubernetes.default.svc").
		Set("bind-address", "127.0.0.1").Set("disable-admission-plugins", "ServiceAccount,MutatingAdmissionWebhook,StorageObjectInUseProtection")
	config, err := k.Start()
	if err == nil {
		config.QPS = -1
		k.Client, err = client.New(config, client.Options{})
	}
	return k, err
}

func inParallel(objects []client.Object, do func(client.Object) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, object := range objects {
		group.Go(func() error { return do(object) })
	}
	return group.Wait()
}

// Load replaces what was loaded before. Namespaces stay, since only a
// controller can finish deleting one.
func (k *Kube) Load(ctx context.Context, objects []client.Object) error {
	err := inParallel(k.loaded, func(o client.Object) error {
		return client.IgnoreNotFound(k.Delete(ctx, o, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	})
	k.loaded = nil
	k.stopKubelet()
	namespaces := map[string]bool{"": true}
	for _, object := range objects {
		if name := object.GetNamespace(); !namespaces[name] && err == nil {
			namespaces[name], err = true, client.IgnoreAlreadyExists(k.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		}
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(k.annotate(ctx, objects), k.undefine(ctx, objects)); err != nil {
		return err
	}
	return k.Add(ctx, slices.DeleteFunc(slices.Clone(objects), func(o client.Object) bool { _, is := o.(*corev1.Namespace); return is })...)
}

// annotate gives namespaces the annotations and labels of the Namespace objects, and takes away earlier ones.
func (k *Kube) annotate(ctx context.Context, objects []client.Object) error {
	wanted := map[string]metav1.ObjectMeta{}
	for _, name := range k.annotated {
		wanted[name] = metav1.ObjectMeta{}
	}
	k.annotated = nil
	for _, object := range objects {
		if namespace, is := object.(*corev1.Namespace); is && len(namespace.Annotations)+len(namespace.Labels) > 0 {
			wanted[namespace.Name] = namespace.ObjectMeta
			k.annotated = append(k.annotated, namespace.Name)
		}
	}
	for name, meta := range wanted {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err := controllerutil.CreateOrUpdate(ctx, k.Client, namespace, func() error {
			namespace.Annotations, namespace.Labels = meta.Annotations, maps.Clone(meta.Labels)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Add creates objects, and gives pods their status.
func (k *Kube) Add(ctx context.Context, objects ...client.Object) error {
	if err := k.define(ctx, objects); err != nil {
		return err
	}
	k.loaded = append(k.loaded, objects...)
	return inParallel(objects, func(object client.Object) error {
		created := object.DeepCopyObject().(client.Object)
		// A saved object has what only the server may set.
		created.SetResourceVersion("")
		created.SetUID("")
		if node, is := created.(*corev1.Node); is {
			// The API server would dial these for a log.
			node.Status.Addresses = nil
		}
		if err := k.Create(ctx, created); err != nil {
			return fmt.Errorf("%T %s: %w", object, object.GetName(), err)
		}
		if pod, is := object.(*corev1.Pod); is && pod.Status.Phase != "" {
			created.(*corev1.Pod).Status = pod.Status
			return k.Status().Update(ctx, created)
		}
		return nil
	})
}

// Context is one entry of a kubeconfig.
type Context struct {
	Name, ClusterEntry, Namespace string
	Config                        *rest.Config
}

// WriteKubeconfig writes contexts, the first as the current one.
func WriteKubeconfig(path string, contexts ...Context) error {
	config := clientcmdapi.NewConfig()
	config.CurrentContext = contexts[0].Name
	for _, c := range contexts {
		config.Clusters[c.ClusterEntry] = &clientcmdapi.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}
		config.AuthInfos[c.Name] = &clientcmdapi.AuthInfo{ClientCertificateData: c.Config.CertData, ClientKeyData: c.Config.KeyData, Exec: c.Config.ExecProvider}
		config.Contexts[c.Name] = &clientcmdapi.Context{Cluster: c.ClusterEntry, AuthInfo: c.Name, Namespace: c.Namespace}
	}
	return clientcmd.WriteToFile(*config, path)
}
