package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/irsactl/irsactl/internal/cli"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

// servers are started once for each issuer, and shared by the tests, which run in turn.
var servers = map[string]*lab.Kube{}

// These are shared with the tests beside the code.
var (
	must    = golden.Must
	saved   = golden.Saved
	restart = golden.Restart
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "KUBE") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range offlineEnv() {
		_ = os.Setenv(name, value)
	}
	code := s.M.Run()
	if missing := neverFound(); code == 0 && ranEverything() && len(missing) > 0 {
		fmt.Println("FAIL: no run of any test found", missing)
		code = 1
	}
	for _, server := range servers {
		if err := server.Stop(); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	return code
}

// offlineEnv has no cluster, and an AWS endpoint on which nothing listens.
func offlineEnv() map[string]string {
	env := lab.AWSEnv("http://127.0.0.1:1", lab.AccountID)
	env["KUBECONFIG"] = os.DevNull
	return env
}

func TestMain(m *testing.M) {
	program := func() { os.Exit(cli.Run(context.Background(), cli.System(), os.Args)) }
	testscript.Main(suite{m}, map[string]func(){"irsactl": program, "kubectl-irsactl": program, "kubectl_complete-irsactl": program})
}

type outcome struct {
	t        testing.TB
	args     []string
	exit     int
	out, err string
}

func runWith(ctx context.Context, t testing.TB, env cli.Environment, args ...string) outcome {
	var out, stderr strings.Builder
	env.Out, env.Err, env.Now = &out, &stderr, time.Now
	if env.In == nil {
		env.In = strings.NewReader("")
	}
	exit := cli.Run(ctx, env, append([]string{"irsactl"}, args...))
	noteFindings(args, out.String())
	return outcome{t, args, exit, out.String(), stderr.String()}
}

func run(t testing.TB, args ...string) outcome {
	return runWith(t.Context(), t, cli.Environment{}, args...)
}

func (o outcome) String() string {
	return fmt.Sprintf("irsactl %s\nexit %d\n%s%s", strings.Join(o.args, " "), o.exit, o.out, o.err)
}

// want requires an exit code, and each text on stdout or stderr.
func (o outcome) want(exit int, texts ...string) outcome {
	o.t.Helper()
	if o.exit != exit {
		o.t.Fatalf("want exit %d from %s", exit, o)
	}
	for _, text := range texts {
		if !strings.Contains(o.out+o.err, text) {
			o.t.Fatalf("want %q from %s", text, o)
		}
	}
	return o
}

func (o outcome) lacks(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.out+o.err, text) {
			o.t.Fatalf("do not want %q from %s", text, o)
		}
	}
	return o
}

func parse[T any](o outcome) *T {
	o.t.Helper()
	var result T
	if err := json.Unmarshal([]byte(o.out), &result); err != nil {
		o.t.Fatalf("%v in %s", err, o)
	}
	return &result
}

func doctor(t testing.TB, args ...string) (outcome, *finding.Report) {
	t.Helper()
	o := run(t, append([]string{"doctor", "-o", "json"}, args...)...)
	return o, parse[finding.Report](o)
}

func verdictOf(r *finding.Report, who string) finding.Verdict {
	if at := slices.IndexFunc(r.Identities, func(i finding.Identity) bool { return i.Key().String() == who }); at >= 0 {
		return r.Identities[at].Verdict
	}
	return ""
}

func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// addProfile gives the AWS config one profile, with an account's dummy key.
func addProfile(t testing.TB, name, account string) {
	t.Setenv("AWS_CONFIG_FILE", write(t, "config", "[profile "+name+"]\naws_access_key_id="+lab.AccessKey(account)+"\naws_secret_access_key=dummy\n"))
}

// bench is a setup that is live.
type bench struct {
	*lab.World
	t       *testing.T
	kube    *lab.Kube
	aws     *lab.AWS
	context lab.Context
}

func server(t *testing.T, issuer string) *lab.Kube {
	t.Helper()
	lab.Need(t, "kube-apiserver", "etcd")
	if servers[issuer] == nil {
		started, err := lab.StartKube(issuer)
		must(t, err)
		servers[issuer] = started
	}
	return servers[issuer]
}

func start(t *testing.T, w *lab.World, more ...*lab.Cluster) *bench {
	t.Helper()
	b := &bench{World: w, t: t, kube: server(t, w.Cluster.Issuer)}
	must(t, b.kube.LoadWorld(t.Context(), w))
	b.aws = lab.StartAWS(w, more...)
	t.Cleanup(b.aws.Close)
	for name, value := range lab.AWSEnv(b.aws.URL, w.Cluster.Account) {
		t.Setenv(name, value)
	}
	b.context = lab.Context{Name: "prod", ClusterEntry: "self-hosted", Config: b.kube.Config}
	if w.Cluster.Name != "" {
		b.context.ClusterEntry = w.Cluster.ARN("cluster")
	}
	b.use(b.context)
	return b
}

func (b *bench) use(contexts ...lab.Context) {
	path := filepath.Join(b.t.TempDir(), "kubeconfig")
	must(b.t, lab.WriteKubeconfig(path, contexts...))
	b.t.Setenv("KUBECONFIG", path)
}
