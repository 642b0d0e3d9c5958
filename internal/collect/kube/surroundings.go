package kube

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
)

const (
	agentNamespace = "kube-system"
	agentSelector  = facts.AppNameLabel + " in (" + facts.AgentName + "," + facts.AgentName + "-hybrid," + facts.AgentName + "-hybrid-bottlerocket)"
)

// NodesInUse returns the nodes of the pods read so far.
func (r *Reading) NodesInUse() []string {
	inUse := map[string]bool{}
	r.eachSpec(func(_ string, spec *facts.PodSpec) { inUse[spec.Node] = true })
	delete(inUse, "")
	return slices.Sorted(maps.Keys(inUse))
}

// Nodes reads the named nodes if they are few, and otherwise all.
func (r *Reading) Nodes(names []string) {
	if len(names) > 0 && len(names) <= fanOut {
		inParallel(names, func(name string) {
			found := &facts.Snapshot{}
			object, err := get[metav1.PartialObjectMetadata](r.ctx, r.client, nodes, "", name)
			if err == nil {
				found.Nodes = []facts.Node{convert.Node(&object.ObjectMeta, facts.Origin{Call: "get nodes"})}
			}
			r.keep(found, facts.Coverage{Kind: facts.KindNodes, Name: name}, "get nodes", unlessNotFound(err))
		})
		return
	}
	found, err := list(r.ctx, r.client, nodes, query{}, func(page *metav1.PartialObjectMetadataList, into *facts.Snapshot) {
		for i := range page.Items {
			into.Nodes = append(into.Nodes, convert.Node(&page.Items[i].ObjectMeta, facts.Origin{Call: "list nodes"}))
		}
	})
	r.keep(found, facts.Coverage{Kind: facts.KindNodes}, "list nodes", err)
}

// Agents reads the Pod Identity agent's DaemonSets, and its pods on the named nodes.
func (r *Reading) Agents(on []string) {
	r.mu.Lock()
	_, allPods := facts.IndexCoverage(r.found.Coverage).Covers(facts.Scope{Kind: facts.KindPods})
	r.mu.Unlock()
	if allPods {
		r.keep(&facts.Snapshot{}, facts.Coverage{Kind: facts.KindAgents}, "list pods", nil)
		return
	}
	queries := []query{{namespace: agentNamespace, labels: agentSelector}}
	if len(on) > 0 && len(on) <= fanOut {
		queries = nil
		for _, node := range on {
			queries = append(queries, query{namespace: agentNamespace, fields: "spec.nodeName=" + node})
		}
	}
	var mu sync.Mutex
	var failed error
	agents := &facts.Snapshot{}
	gather := func(found *facts.Snapshot, err error) {
		mu.Lock()
		defer mu.Unlock()
		found.Pods = slices.DeleteFunc(found.Pods, func(p facts.Pod) bool { return !p.Spec.IsAgent() })
		found.Workloads = slices.DeleteFunc(found.Workloads, func(w facts.Workload) bool { return !w.Template.IsAgent() })
		agents.Add(found)
		failed = cmp.Or(failed, err)
	}
	inParallel(queries, func(q query) { gather(r.listPods(q)) })
	served := map[string]bool{}
	for i := range agents.Pods {
		served[agents.Pods[i].Spec.Node] = true
	}
	// Before calling it missing, look for a DaemonSet, and for pods elsewhere.
	if failed == nil && (len(served) == 0 || slices.ContainsFunc(on, func(node string) bool { return !served[node] })) {
		gather(workloadKinds[facts.DaemonSet].list(r.ctx, r.client, query{namespace: agentNamespace}))
		if elsewhere, err := r.listPods(query{labels: agentSelector}); !apierrors.IsForbidden(err) {
			gather(elsewhere, err)
		}
	}
	record := facts.Coverage{Kind: facts.KindAgents}
	if failed != nil {
		record.Gap = Why("list pods and daemonsets", agentNamespace, failed)
	}
	agents.Coverage = []facts.Coverage{record}
	r.keep(agents, facts.Coverage{}, "", failed)
}

// OptionalSecrets finds out whether the Secrets behind optional static keys
// exist. It asks for a table row without the object, so no value is ever sent,
// not even in the annotation that `kubectl apply` leaves.
func (r *Reading) OptionalSecrets() {
	wanted := map[facts.Key]bool{}
	r.eachSpec(func(namespace string, spec *facts.PodSpec) {
		for _, c := range spec.Containers {
			for _, v := range c.Env {
				if v.Optional && v.From.Kind == facts.SecretKind && slices.Contains(facts.AccessKeyVars, v.Name) {
					wanted[facts.Key{Namespace: namespace, Name: v.From.Name}] = true
				}
			}
		}
	})
	inParallel(slices.Collect(maps.Keys(wanted)), func(key facts.Key) {
		_, err := r.client.send(r.ctx, r.client.request(secrets, key.Namespace, key.Name).
			SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Param("includeObject", string(metav1.IncludeNone)))
		found := &facts.Snapshot{}
		if err == nil {
			found.EnvSources = []facts.EnvSource{{Key: key, Kind: facts.SecretKind, Origin: facts.Origin{Call: "get secrets"}}}
		}
		// The right is optional, and the judge says what its lack leaves open.
		if unlessNotFound(err) == nil {
			r.keep(found, facts.Coverage{Kind: facts.KindSecrets, Namespace: key.Namespace, Name: key.Name}, "get secrets", nil)
		}
	})
}
