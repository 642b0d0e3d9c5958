package kube

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/irsactl/irsactl/internal/collect/custom"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

var (
	persistentVolume    = facts.Ref{Kind: "PersistentVolume"}
	csiDriver           = facts.Ref{Kind: "CSIDriver"}
	secretProviderClass = facts.Ref{Kind: "SecretProviderClass", Group: "secrets-store.csi.x-k8s.io"}
)

// following reads what the objects read so far lead to. Its steps run in turn,
// and each looks at the facts only before it starts any read.
type following struct {
	*Reading
	// namespace is the one that was read, or "" for the cluster.
	namespace string
	// named is told of each ServiceAccount, or namespace, whose associations matter.
	named func(facts.Key)
}

// Follow completes the chains of resources and volumes, after All or Targets of a
// namespace or of the cluster. It asks for nothing where there are none. No other
// read may be under way.
func (r *Reading) Follow(namespace string, named func(facts.Key)) {
	f := following{Reading: r, namespace: cmp.Or(namespace, r.confinedTo), named: named}
	f.targetedResources()
	f.mountedVolumes()
	f.consumersAndDrivers()
	if f.namespace != "" {
		f.mountingNamespaces()
		f.controllers()
		f.scaleTargets()
	}
	f.templateSources()
	if len(r.found.Resources) > 0 {
		links := Link(&r.found)
		f.roleMaps(links)
		f.accountsAndRights(links)
	}
	f.dropRepeats()
}

func (f *following) list(ref facts.Ref, namespace string) {
	if kind, known := kinds.Of(ref); known {
		f.listKind(kind, namespace)
	}
}

func (f *following) anyResource(holds func(*facts.Resource) bool) bool {
	for i := range f.found.Resources {
		if holds(&f.found.Resources[i]) {
			return true
		}
	}
	return false
}

// targetedResources reads the targets' own kinds, and all that a target serves or is shared by.
func (f *following) targetedResources() {
	for _, target := range f.targets {
		kind, _ := kinds.Of(target)
		if kind.IsResource() && kind.ClusterScoped {
			f.everywhere[kind.Controller] = true
		}
		if kind.IsResource() || kind.Category == kinds.CustomWorkload {
			f.listKind(kind, f.namespace)
		}
	}
	if f.namespace == "" {
		return
	}
	note := func(spec *facts.PodSpec, names ...facts.Ref) {
		names = append(names, facts.Ref{Kind: facts.ServiceAccountKind, Name: spec.ServiceAccount})
		if spec.Controller != nil && slices.ContainsFunc(names, func(name facts.Ref) bool { return slices.Contains(f.targets, name) }) {
			f.everywhere[spec.Controller.Name] = true
		}
	}
	for i := range f.found.Pods {
		note(&f.found.Pods[i].Spec, facts.Ref{Kind: facts.PodKind, Name: f.found.Pods[i].Name})
	}
	for i := range f.found.Workloads {
		note(&f.found.Workloads[i].Template, f.found.Workloads[i].Ref())
	}
	f.listKinds("", func(kind kinds.Kind) bool { return f.everywhere[kind.Controller] && !usesStores(kind) })
	if f.everywhere[facts.ACK] {
		found, err := f.listNamespaces()
		f.keep(found, facts.Coverage{Kind: facts.KindNamespaces}, "list namespaces", err)
	}
}

func (f *following) mountedVolumes() {
	var hasClaim, hasClass bool
	f.eachSpec(func(_ string, spec *facts.PodSpec) {
		for i := range spec.Volumes {
			hasClaim = hasClaim || spec.Volumes[i].Claim != ""
			hasClass = hasClass || spec.Volumes[i].SecretProviderClass != ""
		}
	})
	if hasClaim {
		f.list(persistentVolume, "")
	}
	if hasClass {
		f.list(secretProviderClass, f.namespace)
	}
}

// consumersAndDrivers reads the secrets that use a shared store, and the drivers that hand on a pod's token.
func (f *following) consumersAndDrivers() {
	where := f.namespace
	if f.everywhere[facts.ExternalSecrets] {
		where = ""
	}
	// Within a namespace, its secrets also tell which of the shared stores concern it.
	needsConsumers := f.anyResource(func(resource *facts.Resource) bool {
		isShared := resource.Controller == facts.ExternalSecrets && resource.ClusterScoped && asksForRole(resource)
		return isShared && (where != "" || slices.ContainsFunc(resource.Requests, func(request facts.CredentialRequest) bool {
			return request.Source == facts.FromMintedToken && (request.ServiceAccount.Namespace == "" || resource.Kind != "ClusterSecretStore")
		}))
	})
	needsDrivers := f.anyResource(func(resource *facts.Resource) bool { return isVolume(resource) && asksForRole(resource) })
	f.listKinds(where, func(kind kinds.Kind) bool {
		return needsConsumers && usesStores(kind) || needsDrivers && kind.Ref("") == csiDriver
	})
}

func isVolume(resource *facts.Resource) bool {
	return resource.Controller == facts.SecretsStoreCSI || resource.Controller == facts.MountpointS3
}

// mountingNamespaces reads the namespaces whose pods may mount a target, or a volume that a target serves.
func (f *following) mountingNamespaces() {
	wanted := map[string]bool{}
	for i := range f.found.Resources {
		if resource := &f.found.Resources[i]; isVolume(resource) && f.everywhere[resource.Controller] && asksForRole(resource) {
			wanted[resource.Namespace] = true
			for _, claim := range resource.References {
				wanted[claim.Namespace] = true
			}
		}
	}
	delete(wanted, "")
	if len(wanted) > fanOut {
		wanted = map[string]bool{"": true}
	}
	for namespace := range wanted {
		f.named(facts.Key{Namespace: namespace})
		f.All(namespace)
	}
}

// scaleTargets reads the workloads that KEDA scales in namespaces that were not read.
func (f *following) scaleTargets() {
	wanted := map[facts.Reference]bool{}
	for i := range f.found.Resources {
		if target, scales := scaleTarget(&f.found.Resources[i]); scales {
			wanted[target] = true
		}
	}
	f.workloads(wanted)
}

// templateSources reads the workloads whose templates a Rollout uses.
func (f *following) templateSources() {
	wanted := map[facts.Reference]bool{}
	for i := range f.found.Workloads {
		if workload := &f.found.Workloads[i]; workload.TemplateFrom.Name != "" {
			wanted[facts.Reference{Ref: workload.TemplateFrom, Namespace: workload.Namespace}] = true
		}
	}
	f.workloads(wanted)
}

func (f *following) workloads(wanted map[facts.Reference]bool) {
	if len(wanted) == 0 {
		return
	}
	coverage := facts.IndexCoverage(f.found.Coverage)
	inParallel(slices.Collect(maps.Keys(wanted)), func(target facts.Reference) {
		kind, isBuiltIn := workloadKinds[target.Kind]
		if target.Group != "" {
			f.list(target.Ref, target.Namespace)
			return
		}
		_, inNamespace := coverage.Covers(facts.Scope{Kind: facts.KindWorkloads, Namespace: target.Namespace, Name: target.Kind})
		_, inCluster := coverage.Covers(facts.Scope{Kind: facts.KindWorkloads, Name: target.Kind})
		if !isBuiltIn || inNamespace || inCluster || !isName(target.Name) {
			return
		}
		found, _, err := kind.get(f.ctx, f.client, target.Namespace, target.Name)
		record := facts.Coverage{Kind: facts.KindWorkloads, Namespace: target.Namespace, Name: target.String()}
		f.keepOptional(found, record, "get "+kind.name, unlessNotFound(err))
	})
}

// roleMaps reads ACK's ConfigMaps, if a namespace asks for a role in them.
func (f *following) roleMaps(links Links) {
	if !f.anyResource(func(resource *facts.Resource) bool { return len(resource.RoleMap) > 0 }) {
		return
	}
	for _, namespace := range links.flagValues(facts.ACK, "system-namespace", "ack-system") {
		found, origin := &facts.Snapshot{}, facts.Origin{Call: "get configmaps"}
		var failed error
		for _, name := range custom.ACKRoleMaps {
			object, err := get[corev1.ConfigMap](f.ctx, f.client, configMaps, namespace, name)
			failed = cmp.Or(failed, unlessNotFound(err))
			if roles, isMap := custom.ACKRoleMap(facts.Key{Namespace: namespace, Name: name}, object.Data, origin); isMap && err == nil {
				found.Resources = append(found.Resources, roles)
			}
		}
		f.keep(found, facts.Coverage{Kind: facts.KindResources, Namespace: namespace, Name: configMaps.name}, origin.Call, failed)
	}
}

// accountsAndRights reads the ServiceAccounts on resources' chains, and who may mint their tokens.
func (f *following) accountsAndRights(links Links) {
	wanted, mintedIn, minters := map[facts.Key]bool{}, map[string]bool{}, map[facts.Controller]bool{}
	for i := range f.found.Resources {
		resource := &f.found.Resources[i]
		for j := range resource.Requests {
			for _, key := range links.Borrowed(resource, &resource.Requests[j]) {
				wanted[key] = true
				mintedIn[key.Namespace] = true
				minters[resource.Controller] = true
			}
		}
		for _, key := range links.Scaled(resource) {
			wanted[key] = true
		}
	}
	subjects := map[string]bool{}
	for controller, pods := range links.Controllers {
		for _, pod := range pods {
			wanted[pod.ServiceAccount] = true
			if minters[controller] {
				addSubjects(pod.ServiceAccount, subjects)
			}
		}
	}
	maps.DeleteFunc(wanted, func(key facts.Key, _ bool) bool { return !isName(key.Namespace) || !isName(key.Name) })
	maps.DeleteFunc(mintedIn, func(namespace string, _ bool) bool { return !isName(namespace) })
	unseen := f.unseen(wanted)

	var reads sync.WaitGroup
	if len(subjects) > 0 {
		reads.Go(func() { f.tokenRights(mintedIn, subjects) })
	}
	if f.namespace != "" {
		f.nameAll(wanted)
	}
	f.accounts(unseen)
	reads.Wait()
}

// nameAll asks for the associations of a few ServiceAccounts one by one, and else for all.
func (f *following) nameAll(keys map[facts.Key]bool) {
	const few = 3 * fanOut
	elsewhere := 0
	for key := range keys {
		if key.Namespace != f.namespace {
			elsewhere++
		}
	}
	switch {
	case elsewhere > few:
		f.named(facts.Key{})
	case len(keys) > few:
		f.named(facts.Key{Namespace: f.namespace})
	}
	for key := range keys {
		f.named(key)
	}
}

// unseen returns the ServiceAccounts that were neither listed nor looked up.
func (f *following) unseen(wanted map[facts.Key]bool) []facts.Key {
	coverage := facts.IndexCoverage(f.found.Coverage)
	return slices.DeleteFunc(slices.Collect(maps.Keys(wanted)), func(key facts.Key) bool {
		record, seen := coverage.Covers(facts.Scope{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name})
		return seen || record.Name != ""
	})
}

func (f *following) accounts(keys []facts.Key) {
	if len(keys) > maxLookUps {
		found, err := f.listAccounts(query{})
		f.keepOptional(found, facts.Coverage{Kind: facts.KindServiceAccounts}, "list serviceaccounts", err)
		return
	}
	inParallel(keys, func(key facts.Key) {
		found, err := f.getAccount(key)
		record := facts.Coverage{Kind: facts.KindServiceAccounts, Namespace: key.Namespace, Name: key.Name}
		f.keepOptional(found, record, "get serviceaccounts", unlessNotFound(err))
	})
}

// dropRepeats keeps one of each object that was reached in two ways, and no
// generated ServiceAccount whose real one was read.
func (f *following) dropRepeats() {
	s := &f.found
	exists := make(map[facts.Key]bool, len(s.ServiceAccounts))
	for i := range s.ServiceAccounts {
		if account := &s.ServiceAccounts[i]; account.GeneratedBy.Name == "" {
			exists[account.Key] = true
		}
	}
	s.ServiceAccounts = slices.DeleteFunc(s.ServiceAccounts, func(a facts.ServiceAccount) bool {
		return a.GeneratedBy.Name != "" && exists[a.Key]
	})
	if f.namespace != "" {
		dropRepeatedObjects(s)
	}
}

func dropRepeatedObjects(s *facts.Snapshot) {
	s.Namespaces = distinct(s.Namespaces, func(n *facts.Namespace) objectName { return objectName{name: n.Name} })
	s.ServiceAccounts = distinct(s.ServiceAccounts, func(a *facts.ServiceAccount) objectName { return objectName{name: a.String()} })
	s.Pods = distinct(s.Pods, func(p *facts.Pod) objectName { return objectName{name: p.String()} })
	s.FinishedPods = distinct(s.FinishedPods, func(p *facts.Pod) objectName { return objectName{name: p.String()} })
	s.Workloads = distinct(s.Workloads, func(w *facts.Workload) objectName { return objectName{w.Ref(), w.String(), w.Part} })
	s.Resources = distinct(s.Resources, func(r *facts.Resource) objectName { return objectName{ref: r.Ref(), name: r.String()} })
}

type objectName struct {
	ref        facts.Ref
	name, part string
}

type clusterFact interface {
	facts.Namespace | facts.ServiceAccount | facts.Pod | facts.Workload | facts.Resource | facts.NetworkPolicy
}

func distinct[T clusterFact](items []T, nameOf func(*T) objectName) []T {
	seen := map[objectName]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		name := nameOf(&item)
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// isName reports whether text, which a resource's author wrote, can stand in a request's path.
func isName(text string) bool { return text != "" && len(rest.IsValidPathSegmentName(text)) == 0 }
