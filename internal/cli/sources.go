package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/files"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/demo"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/shell"
)

// sources are the flags that say where the facts come from.
type sources struct {
	kubeconfig, namespace            string
	contexts, accounts, files        []string
	cluster, region, profile, issuer string
	allNamespaces, live, demo        bool
	timeout                          time.Duration
}

const defaultTimeout = 3 * time.Minute

func (a *app) addClusterFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "`PATH` of the kubeconfig")
	flags.StringArrayVar(&a.contexts, "context", nil, "`NAME` of the kubeconfig context")
	flags.StringVar(&a.cluster, "cluster", "", "`NAME` or ARN of the EKS cluster (default: from the kubeconfig)")
	flags.StringVar(&a.region, "region", "", "AWS `REGION` (default: from the kubeconfig)")
	flags.StringVar(&a.profile, "profile", "", "AWS `PROFILE` (default: from the kubeconfig)")
	flags.DurationVar(&a.timeout, "timeout", defaultTimeout, "report what is known after this `TIME`; 0 waits for ever")
	completeFlag(cmd, "context", a.completeContexts)
}

func (a *app) addAccountFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&a.accounts, "account", nil, "read another account, as `ID=PROFILE` or ID=ROLE_ARN; repeatable")
	cmd.Flags().StringVar(&a.issuer, "issuer", "", "the cluster's issuer `URL`, outside EKS or with files that name none")
}

func (a *app) addNamespaceFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&a.namespace, "namespace", "n", "", "only this `NAMESPACE`, which is also that of manifests that name none")
	cmd.Flags().BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "look for the targets in every namespace")
	completeFlag(cmd, "namespace", func(string) []string { return a.completeNames("Namespace", "") })
}

func (a *app) addSourceFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&a.files, "filename", "f", nil, "read a `PATH` (a file, a folder or -) and no network; repeatable")
	flags.BoolVar(&a.live, "live", false, "lay the files over the live cluster and account")
	flags.BoolVar(&a.demo, "demo", false, "read a built-in example cluster")
	a.addClusterFlags(cmd)
	a.addAccountFlags(cmd)
}

func (s *sources) check() error {
	s.issuer = strings.TrimSpace(s.issuer)
	switch {
	case s.demo && s.live:
		return errors.New("--demo cannot be used with --live")
	case s.allNamespaces && s.namespace != "" && len(s.files) == 0:
		// As in kubectl, -A wins.
		s.namespace = ""
	case s.namespace != "" && !regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`).MatchString(s.namespace):
		return hint.With(fmt.Errorf("%q cannot be a namespace", s.namespace), "a namespace has only lower-case letters, digits and hyphens")
	}
	if s.issuer != "" && !strings.Contains(s.issuer, "://") {
		s.issuer = "https://" + s.issuer
	}
	if s.issuer != "" && !regexp.MustCompile(`^https?://[\w.:\[\]-]*[.:][^\s?#]+$`).MatchString(s.issuer) {
		return hint.With(fmt.Errorf("--issuer %q is not an issuer's URL", s.issuer), "`aws eks describe-cluster --name CLUSTER --query cluster.identity.oidc.issuer` prints it")
	}
	if _, ok := facts.ClusterFromARN(s.cluster); !ok && strings.HasPrefix(s.cluster, "arn:") {
		return fmt.Errorf("--cluster %q is not the ARN of an EKS cluster", s.cluster)
	}
	for _, account := range s.accounts {
		if id, way, _ := strings.Cut(account, "="); !facts.IsAccountID(id) || way == "" || strings.HasPrefix(way, "arn:") && !facts.IsRoleARN(way) {
			return hint.With(fmt.Errorf("cannot read --account %q", account), "write ID=PROFILE or ID=ROLE_ARN, where ID is twelve digits")
		}
	}
	return nil
}

func (s *sources) offline() bool { return s.demo || len(s.files) > 0 && !s.live }

// given is what the flags say of the cluster.
func (s *sources) given() facts.Cluster {
	cluster, isARN := facts.ClusterFromARN(s.cluster)
	if !isARN {
		cluster.Name = s.cluster
	}
	return cluster.Or(facts.Cluster{Region: s.region, Issuer: s.issuer})
}

// sourceFlags repeats the flags that a suggested irsactl command needs in order
// to see the same facts.
func (s *sources) sourceFlags() string {
	var words []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	add("-f", s.files...)
	add("--kubeconfig", s.kubeconfig)
	if len(s.contexts) == 1 {
		add("--context", s.contexts...)
	}
	add("--cluster", s.cluster)
	add("--region", s.region)
	add("--profile", s.profile)
	add("--account", s.accounts...)
	add("--issuer", s.issuer)
	if s.live {
		words = append(words, "--live")
	}
	if s.demo {
		words = append(words, "--demo")
	}
	return shell.Command(words...)
}

func (a *app) collector(given facts.Cluster) *live.Collector {
	accounts := map[string]string{}
	for _, account := range a.accounts {
		id, way, _ := strings.Cut(account, "=")
		accounts[id] = way
	}
	return live.New(a.ctx, live.Options{Kubeconfig: a.kubeconfig, Cluster: given, Profile: a.profile, Accounts: accounts, Progress: a.progress.set})
}

// reading is the facts for one run. Its clients are nil for files alone.
type reading struct {
	*live.Result
	scope diagnose.Scope
	set   *files.Set
}

func parseTargets(args []string) ([]facts.Ref, error) {
	// kubectl also takes the kind and the name as two words.
	if len(args) > 1 && facts.TargetKinds[strings.ToLower(args[0])] != "" {
		kind := args[0]
		for args = slices.Clone(args[1:]); !strings.Contains(args[0], "/"); {
			args = append(args[1:], kind+"/"+args[0])
		}
	}
	var targets []facts.Ref
	for _, arg := range args {
		target, err := facts.ParseTarget(arg)
		if _, statErr := os.Stat(arg); err != nil && statErr == nil {
			return nil, hint.With(err, "to read that file, put -f before it")
		}
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// chainsOf reads what is needed to follow the targets' chains.
func (a *app) chainsOf(args []string, request live.Request) (*reading, error) {
	var err error
	if request.Targets, err = parseTargets(args); err != nil {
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
		r.scope = a.scope(request.Targets, a.namespace)
		return r, nil
	}
	return a.readLive(a.collector(a.given()), request, r.set)
}

func (a *app) scope(targets []facts.Ref, namespace string) diagnose.Scope {
	if a.allNamespaces {
		namespace = ""
	}
	return diagnose.Scope{Namespace: namespace, Targets: targets}
}

func (a *app) readLive(collector *live.Collector, request live.Request, set *files.Set) (*reading, error) {
	request.Namespace, request.AllNamespaces = a.namespace, a.allNamespaces
	if set != nil {
		return a.readChange(collector, request, set)
	}
	result, err := collector.Collect(request)
	if missing, ok := errors.AsType[*live.MissingNamespaceError](err); ok {
		if similar, found := diagnose.Similar(missing.Name, missing.Existing); found {
			return nil, hint.With(err, "a namespace with a similar name exists: "+similar)
		}
		return nil, hint.With(err, "`kubectl get namespaces` lists them")
	}
	if err != nil {
		return nil, err
	}
	return &reading{Result: result, scope: a.scope(request.Targets, result.Scope)}, nil
}

// readChange lays files over the live facts. A change to AWS can break workloads
// that it does not mention, in any namespace, and those join the report.
func (a *app) readChange(collector *live.Collector, request live.Request, set *files.Set) (*reading, error) {
	r := &reading{scope: a.scope(request.Targets, a.namespace), set: set}
	// A target, or the namespace, may be only in the files.
	request.Targets, request.Namespace, request.NewNamespace, request.Placement = nil, r.scope.Namespace, true, request.Chains
	request.Roles, request.Quotas = set.RolesInUse(request.Roles), request.Quotas || set.ChangesAWS()
	var err error
	reaches := request.Chains && set.ChangesAWS() && r.scope.Namespace != "" && len(r.scope.Targets) == 0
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
			r.Coverage = append(r.Coverage, facts.Coverage{Kind: facts.KindNamespaces, Name: "*", Gap: "the others could not be read, and the change may break workloads there"})
		}
	}
	before := r.Snapshot
	if r.Snapshot, err = set.Over(before, files.Choice{}); err != nil {
		return nil, err
	}
	if reaches {
		r.scope.Also = diagnose.Worsened(diagnose.Index(before, a.Now()), a.index(r))
	}
	return r, nil
}

func (a *app) index(r *reading) *diagnose.Facts { return diagnose.Index(r.Snapshot, a.Now()) }

// open opens a file, or standard input for "-", and returns the name for errors.
func (a *app) open(path string) (io.ReadCloser, string, error) {
	if path == facts.Stdin {
		return io.NopCloser(a.In), "standard input", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, "", fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	return file, path, nil
}

func (a *app) readText(path string, limit int64) ([]byte, error) {
	file, name, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return input.ReadAll(file, name, limit)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return path == facts.Stdin || err == nil && !info.IsDir()
}

func parseKey(flag, text, namespace string) (facts.Key, error) {
	key, isSubject := facts.ParseSubject(text)
	if !isSubject {
		key = facts.Key{Namespace: namespace, Name: text}
		if at := strings.IndexAny(text, "/:"); at >= 0 {
			key = facts.Key{Namespace: text[:at], Name: text[at+1:]}
		}
	}
	if !regexp.MustCompile(`^[a-z0-9-]+/[a-z0-9.-]+$`).MatchString(key.String()) {
		return key, hint.With(fmt.Errorf("cannot read %s %q", flag, text), "write NAMESPACE/NAME, in lower case and without wildcards")
	}
	return key, nil
}
