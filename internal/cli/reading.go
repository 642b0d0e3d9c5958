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

func (a *app) collector(from sources, given facts.Cluster) *live.Collector {
	accounts := map[string]string{}
	for _, account := range from.accounts {
		id, way, _ := strings.Cut(account, "=")
		accounts[id] = way
	}
	options := live.Options{Kubeconfig: from.kubeconfig, Cluster: given, Profile: from.profile, Accounts: accounts, Progress: a.progress.set}
	if from.inline == "" {
		options.Ask = a.asker()
	}
	return live.New(a.ctx, options)
}

// reading is the facts for one run. Its clients are nil for files alone.
type reading struct {
	*live.Result
	scope index.Scope
	set   *files.Set
}

// locate is the step after judging, which finds the place to edit.
func (r *reading) locate(origin facts.Origin, clue facts.Clue) facts.Origin {
	if r.set == nil {
		return origin
	}
	return r.set.Locate(origin, clue)
}

// chainsOf reads what a request needs of the targets in args.
func (a *app) chainsOf(args []string, request live.Request) (*reading, error) {
	var err error
	if request.Targets, err = a.targets(args); err != nil {
		return nil, err
	}
	return a.read(a.sources, request)
}

func (s *sources) context() (string, error) {
	if len(s.contexts) > 1 {
		return "", errors.New("only `doctor` and `audit` take more than one --context")
	}
	return strings.Join(s.contexts, ""), nil
}

func (a *app) readFiles(from sources) (*files.Set, error) {
	stdin := a.In
	if from.inline != "" {
		stdin = strings.NewReader(from.inline)
	} else if a.InTerminal && slices.Contains(from.files, facts.Stdin) {
		return nil, hint.With(errors.New("-f - reads standard input, and nothing is piped to it"), "pipe a command's output, or name a file")
	}
	a.progress.set("reading the files")
	defer a.watchdog.pause()()
	set, err := files.Read(from.files, stdin, from.fileOptions())
	if err == nil && from.demo {
		err = set.ReadFS(demo.Cluster)
	}
	return set, err
}

// read gathers the facts from the files, the live cluster, or the one over the other.
func (a *app) read(from sources, request live.Request) (*reading, error) {
	var err error
	if request.Context, err = from.context(); err != nil {
		return nil, err
	}
	r := &reading{Result: &live.Result{}}
	if from.demo || len(from.files) > 0 {
		if r.set, err = a.readFiles(from); err != nil {
			return nil, err
		}
	}
	if from.offline() {
		accountWide := request.Needs.Has(facts.KindClusters) || request.Needs.Has(facts.KindQuotas)
		r.Snapshot, err = r.set.Over(nil, files.Choice{Cluster: from.given(), AnyCluster: accountWide})
		if err != nil {
			return nil, err
		}
		if only := r.Namespace; only != "" && !r.set.HasMoreThanSnapshot() {
			from.namespace = cmp.Or(from.namespace, only)
		}
		r.scope, r.Flags = from.scope(request.Targets, from.namespace), from.flags(request.Context)
		from.aim(r.Snapshot, request.Context)
		a.widen(r)
		return r, nil
	}
	return a.readLive(from, a.collector(from, from.given()), request, r.set)
}

// widen adds to a namespace's scope whatever the manifests and plans describe or break elsewhere.
func (a *app) widen(r *reading) {
	if r.scope.Namespace != "" && len(r.scope.Targets) == 0 && r.set.HasMoreThanSnapshot() {
		r.scope.Also = diagnose.Affected(a.index(r))
	}
}

// scopeOfScript is only what was asked for: a script changes nothing outside -n.
func (r *reading) scopeOfScript() index.Scope {
	return index.Scope{Namespace: r.scope.Namespace, Targets: r.scope.Targets, Calls: r.scope.Calls}
}

func (s *sources) scope(targets []facts.Ref, namespace string) index.Scope {
	if s.allNamespaces {
		namespace = ""
	}
	return index.Scope{Namespace: namespace, Targets: targets, Calls: s.calls}
}

func (a *app) readLive(from sources, collector *live.Collector, request live.Request, set *files.Set) (*reading, error) {
	request.Namespace, request.AllNamespaces = from.namespace, from.allNamespaces
	request.BoundPolicies = request.BoundPolicies || len(from.calls) > 0
	if set != nil {
		return a.readChange(from, collector, request, set)
	}
	targets := request.Targets
	// Labels are matched among everything that the namespace has.
	if from.selector != "" {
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
	result.Flags = from.flags(request.Context)
	return &reading{Result: result, scope: from.scope(targets, result.Scope)}, nil
}

// readChange lays files over the live facts. A change to AWS can break workloads
// that it does not mention, in any namespace, and those join the report.
func (a *app) readChange(from sources, collector *live.Collector, request live.Request, set *files.Set) (*reading, error) {
	r := &reading{scope: from.scope(request.Targets, from.namespace), set: set}
	// A target, or the namespace, may be only in the files.
	request.Targets = nil
	request.Namespace = r.scope.Namespace
	request.NewNamespace = true
	request.Roles = set.RolesInUse(request.Roles)
	if request.Needs.Has(facts.KindNodes) {
		// The files may be the first to use Pod Identity.
		request.Needs = request.Needs.With(live.Placement...)
	}
	if set.ChangesAWS() {
		request.Needs = request.Needs.With(facts.KindQuotas)
	}
	var err error
	wholeNamespace := request.Needs.HasObjects() && r.scope.Namespace != "" && len(r.scope.Targets) == 0
	reaches := wholeNamespace && (set.ChangesAWS() || set.NamesOtherNamespaces(r.scope.Namespace))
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
	r.Flags = from.flags(request.Context)
	a.widen(r)
	return r, nil
}

func (a *app) index(r *reading) *index.Index { return index.New(r.Snapshot, a.Now()) }
