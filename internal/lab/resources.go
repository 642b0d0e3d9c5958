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
	"k8s.io/client-go/rest"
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

// definitionsOf returns one definition for each custom kind among the objects.
func definitionsOf(objects []client.Object) []*apiextensionsv1.CustomResourceDefinition {
	var definitions []*apiextensionsv1.CustomResourceDefinition
	seen := map[schema.GroupKind]bool{}
	for _, object := range objects {
		_, isCustom := object.(*unstructured.Unstructured)
		if kind := object.GetObjectKind().GroupVersionKind(); isCustom && !seen[kind.GroupKind()] {
			seen[kind.GroupKind()] = true
			definitions = append(definitions, definitionOf(kind))
		}
	}
	return definitions
}

func (k *Kube) installed(name string) *apiextensionsv1.CustomResourceDefinition {
	if at := slices.IndexFunc(k.defined, func(d *apiextensionsv1.CustomResourceDefinition) bool { return d.Name == name }); at >= 0 {
		return k.defined[at]
	}
	return nil
}

// define makes the server serve the custom kinds of the objects.
func (k *Kube) define(ctx context.Context, objects []client.Object) error {
	missing := slices.DeleteFunc(definitionsOf(objects), func(d *apiextensionsv1.CustomResourceDefinition) bool {
		return k.installed(d.Name) != nil
	})
	if len(missing) == 0 {
		return nil
	}
	k.defined = append(k.defined, missing...)
	if _, err := envtest.InstallCRDs(k.Config, envtest.CRDInstallOptions{CRDs: missing, MaxTime: time.Minute}); err != nil {
		return err
	}
	return k.awaitDiscovery(ctx, missing, true)
}

// undefine removes every definition before a setup that has no custom objects, or has
// other versions. They stay otherwise, since the first objects of a new kind take two seconds.
func (k *Kube) undefine(ctx context.Context, objects []client.Object) error {
	wanted := definitionsOf(objects)
	differs := slices.ContainsFunc(wanted, func(d *apiextensionsv1.CustomResourceDefinition) bool {
		installed := k.installed(d.Name)
		return installed != nil && installed.Spec.Versions[0].Name != d.Spec.Versions[0].Name
	})
	if len(k.defined) == 0 || len(wanted) > 0 && !differs {
		return nil
	}
	removed := k.defined
	k.defined = nil
	if err := envtest.UninstallCRDs(k.Config, envtest.CRDInstallOptions{CRDs: removed}); err != nil {
		return err
	}
	return k.awaitDiscovery(ctx, removed, false)
}

// awaitDiscovery waits for aggregated discovery, which learns of a change a moment after the group's own.
func (k *Kube) awaitDiscovery(ctx context.Context, definitions []*apiextensionsv1.CustomResourceDefinition, served bool) error {
	config := rest.CopyConfig(k.Config)
	config.QPS = -1
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, lists, _, err := server.GroupsAndMaybeResources()
		return !slices.ContainsFunc(definitions, func(d *apiextensionsv1.CustomResourceDefinition) bool {
			list := lists[schema.GroupVersion{Group: d.Spec.Group, Version: d.Spec.Versions[0].Name}]
			listed := list != nil && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool {
				return r.Name == d.Spec.Names.Plural
			})
			exists := k.Get(ctx, client.ObjectKeyFromObject(d), &apiextensionsv1.CustomResourceDefinition{}) == nil
			return listed != served || exists != served
		}), err
	})
}

// definitionOf has no schema. It serves the versions that irsactl knows or, for
// an object of another version or kind, only that object's.
func definitionOf(of schema.GroupVersionKind) *apiextensionsv1.CustomResourceDefinition {
	kind, known := kinds.Find(of.Group, of.Kind)
	if policy, isPolicy := kinds.FindPolicy(of.Group, of.Kind); isPolicy {
		kind, known = policy, true
	}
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
	approval := map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a test"}
	meta := metav1.ObjectMeta{Name: kind.Resource(), Annotations: approval}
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
