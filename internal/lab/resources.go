package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/irsactl/irsactl/internal/kinds"
)

// AddResource adds objects of any kind, given as YAML documents. It panics on
// text that is not one, which is a mistake in a test.
func (w *World) AddResource(yamlText string) {
	for document := range strings.SplitSeq(yamlText, "\n---\n") {
		text, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			panic(err)
		}
		object, err := decodeObject(text)
		if err != nil {
			panic(err)
		}
		w.Add(object)
	}
}

// decodeObject gives a built-in kind its Go type, and leaves any other unstructured.
func decodeObject(text []byte) (client.Object, error) {
	typed, err := runtime.Decode(scheme.Codecs.UniversalDeserializer(), text)
	if runtime.IsNotRegisteredError(err) {
		object := &unstructured.Unstructured{}
		return object, object.UnmarshalJSON(text)
	}
	if err != nil {
		return nil, err
	}
	return typed.(client.Object), nil
}

// define makes the server serve the custom kinds of the objects. A definition stays once it is made.
func (k *Kube) define(ctx context.Context, objects []client.Object) error {
	var definitions []*apiextensionsv1.CustomResourceDefinition
	for _, object := range objects {
		_, isCustom := object.(*unstructured.Unstructured)
		if kind := object.GetObjectKind().GroupVersionKind(); isCustom && !k.defined[kind.GroupKind()] {
			k.defined[kind.GroupKind()] = true
			definitions = append(definitions, definitionOf(kind))
		}
	}
	if len(definitions) == 0 {
		return nil
	}
	if _, err := envtest.InstallCRDs(k.Config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: time.Minute}); err != nil {
		return err
	}
	// Aggregated discovery learns of a definition a moment after the group's own does.
	server, err := discovery.NewDiscoveryClientForConfig(k.Config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, served, _, err := server.GroupsAndMaybeResources()
		return !slices.ContainsFunc(definitions, func(d *apiextensionsv1.CustomResourceDefinition) bool {
			list := served[schema.GroupVersion{Group: d.Spec.Group, Version: d.Spec.Versions[0].Name}]
			return list == nil || !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == d.Spec.Names.Plural })
		}), err
	})
}

// definitionOf has no schema. It serves the versions that irsactl knows or, for
// an object of another version or kind, only that object's.
func definitionOf(of schema.GroupVersionKind) *apiextensionsv1.CustomResourceDefinition {
	kind, known := kinds.Find(of.Group, of.Kind)
	if !known {
		kind = kinds.Kind{Group: of.Group, Name: of.Kind, Plural: strings.ToLower(of.Kind) + "s"}
	}
	if !slices.Contains(kind.Versions, of.Version) {
		kind.Versions = []string{of.Version}
	}
	spec := apiextensionsv1.CustomResourceDefinitionSpec{
		Group: kind.Group, Scope: apiextensionsv1.NamespaceScoped,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Name, Plural: kind.Plural},
	}
	if kind.ClusterScoped {
		spec.Scope = apiextensionsv1.ClusterScoped
	}
	anything := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	for i, version := range kind.Versions {
		spec.Versions = append(spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: anything},
		})
	}
	// A group under k8s.io is refused without this annotation.
	meta := metav1.ObjectMeta{Name: kind.Resource(), Annotations: map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a test"}}
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: meta, Spec: spec}
}

// AddController adds a controller's Deployment and ServiceAccount, named as its namespace.
func (w *World) AddController(namespace, image, roleARN string, args ...string) *App {
	app := w.AddApp(namespace, namespace, roleARN)
	app.Template().Containers[0].Image = image
	app.Template().Containers[0].Args = args
	return app
}

// AllowMinting lets a ServiceAccount mint the token of any other.
func (w *World) AllowMinting(namespace, name string) {
	w.AddResource(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[2]s-mints},
  rules: [{apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[2]s-mints},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s-mints},
  subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[2]s}]}`, namespace, name))
}
