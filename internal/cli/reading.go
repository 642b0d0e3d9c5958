package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/files"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/demo"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/index"
)

func (a *app) collector(given facts.Cluster) *live.Collector {
	accounts := map[string]string{}
	for _, account := range a.accounts {
		id, way, _ := strings.Cut(account, "=")
		accounts[id] = way
	}
	return live.New(a.ctx, live.Options{Kubeconfig: a.kubeconfig, Cluster: given, Profile: a.profile, Accounts: accounts, Progress: a.progress.set, Ask: a.asker()})
}

// reading is the facts for one run. Its clients are nil for files alone.
type reading struct {
	*live.Result
	scope index.Scope
	set   *files.Set
}

// chainsOf reads what is needed to follow the targets' chains.
func (a *app) chainsOf(args []string, request live.Request) (*reading, error) {
	var err error
	if request.Targets, err = a.targets(args); err != nil {
		return nil, err
	}
	request.Chains = true
	return a.read(request)
}

func (a *app) context() (string, error) {
	if len(a.contexts) > 1 {
		return "", errors.New("only `doctor` takes more than one --context")
	}
	return strings.Join(a.contexts, ""), nil
}

func (a *app) readFiles() (*files.Set, error) {
	if a.InTerminal && slices.Contains(a.files, facts.Stdin) {
		return nil, hint.With(errors.New("-f - reads standard input, and nothing is piped to it"), "pipe a command's output, or name a file")
	}
	a.progress.set("reading the files")
	defer a.watchdog.pause()()
	set, err := files.Read(a.files, a.In, a.namespace)
	if err == nil && a.demo {
		err = set.ReadFS(demo.Cluster)
	}
	return set, err
}

// read gathers the facts from the files, the live cluster, or the one over the other.
func (a *app) read(request live.Request) (*reading, error) {
	var err error
	if request.Context, err = a.context(); err != nil {
		return nil, err
	}
	r := &reading{Result: &live.Result{}}
	if a.demo || len(a.files) > 0 {
		if r.set, err = a.readFiles(); err != nil {
			return nil, err
		}
	}
	if a.offline() {
		r.Snapshot, err = r.set.Over(nil, files.Choice{Cluster: a.given(), AnyCluster: request.OtherClusters || request.Quotas})
		if err != nil {
			return nil, err
		}
		if only := r.Namespace; only != "" && !r.set.HasMoreThanSnapshot() {
			a.namespace = cmp.Or(a.namespace, only)
		}
		r.scope, r.Flags = a.scope(request.Targets, a.namespace), a.flags(request.Context)
		a.aim(r.Snapshot, request.Context)
		a.widen(r)
		return r, nil
	}
	return a.readLive(a.collector(a.given()), request, r.set)
}

// widen adds to a namespace's scope whatever the manifests and plans describe or break elsewhere.
func (a *app) widen(r *reading) {
	if r.scope.Namespace != "" && len(r.scope.Targets) == 0 && r.set.HasMoreThanSnapshot() {
		r.scope.Also = diagnose.Affected(a.index(r))
	}
}

// scopeOfScript is only what was asked for: a script changes nothing outside -n.
func (r *reading) scopeOfScript() index.Scope {
	return index.Scope{Namespace: r.scope.Namespace, Targets: r.scope.Targets}
}

func (a *app) scope(targets []facts.Ref, namespace string) index.Scope {
	if a.allNamespaces {
		namespace = ""
	}
	return index.Scope{Namespace: namespace, Targets: targets}
}

func (a *app) readLive(collector *live.Collector, request live.Request, set *files.Set) (*reading, error) {
	request.Namespace, request.AllNamespaces = a.namespace, a.allNamespaces
	if set != nil {
		return a.readChange(collector, request, set)
	}
	targets := request.Targets
	// Labels are matched among everything that the namespace has.
	if a.selector != "" {
		request.Targets = nil
	}
	result, err := collector.Collect(request)
	if missing, ok := errors.AsType[*live.MissingNamespaceError](err); ok {
		if similar, found := hint.Similar(missing.Name, missing.Existing); found {
			return nil, hint.With(err, "a namespace with a similar name exists: "+similar)
		}
		return nil, hint.With(err, "`kubectl get namespaces` lists them")
	}
	if err != nil {
		return nil, err
	}
	result.Flags = a.flags(request.Context)
	return &reading{Result: result, scope: a.scope(targets, result.Scope)}, nil
}

// readChange lays files over the live facts. A change to AWS can break workloads
// that it does not mention, in any namespace, and those join the report.
func (a *app) readChange(collector *live.Collector, request live.Request, set *files.Set) (*reading, error) {
	r := &reading{scope: a.scope(request.Targets, a.namespace), set: set}
	// A target, or the namespace, may be only in the files.
	request.Targets, request.Namespace, request.NewNamespace, request.Placement = nil, r.scope.Namespace, true, request.Chains
	request.Roles, request.Quotas = set.RolesInUse(request.Roles), request.Quotas || set.ChangesAWS()
	var err error
	reaches := request.Chains && r.scope.Namespace != "" && len(r.scope.Targets) == 0 && (set.ChangesAWS() || set.NamesOtherNamespaces(r.scope.Namespace))
	if reaches {
		everywhere := request
		everywhere.Namespace = ""
		if r.Result, err = collector.Collect(everywhere); err != nil {
			return nil, err
		}
	}
	if !reaches || r.Incomplete() {
		if r.Result, err = collector.Collect(request); err != nil {
			return nil, err
		}
		if reaches {
			r.Coverage = append(r.Coverage, facts.Coverage{Kind: facts.KindWorkloads, Name: "*", Gap: "those of other namespaces could not be read, and the change may break workloads there"})
		}
	}
	if r.Snapshot, err = set.Over(r.Snapshot, files.Choice{}); err != nil {
		return nil, err
	}
	r.Flags = a.flags(request.Context)
	a.widen(r)
	return r, nil
}

func (a *app) index(r *reading) *index.Index { return index.New(r.Snapshot, a.Now()) }
