package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// Hints are what a kubeconfig says of the EKS cluster behind a context.
type Hints struct {
	Cluster facts.Cluster
	Profile string
	// ProfileYields is whether the profile is only the login command's AWS_PROFILE,
	// which keys in the environment beat.
	ProfileYields bool
	// Guessed is whether the name comes from a tool that is also used outside EKS.
	Guessed bool
	// EKSHost is the API server's host, when it is one of EKS's own.
	EKSHost string
}

// ErrNoKubeconfig is returned when there is neither a kubeconfig nor a pod to be in.
var ErrNoKubeconfig = errors.New("no kubeconfig was found")

func loader(kubeconfig, context string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// Migration would write to the home folder.
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = kubeconfig, nil, false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
}

// Contexts returns the names of a kubeconfig's contexts.
func Contexts(kubeconfig string) ([]string, error) {
	raw, err := loader(kubeconfig, "").RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	return slices.Sorted(maps.Keys(raw.Contexts)), nil
}

// Connect loads a context, the current one, or the credentials of the pod that
// it runs in. It makes no request.
func Connect(kubeconfig, context string) (*Client, error) {
	config := loader(kubeconfig, context)
	raw, err := config.RawConfig()
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the kubeconfig: %w", err), "check --kubeconfig and KUBECONFIG")
	}
	if context != "" && raw.Contexts[context] == nil {
		return nil, hint.With(fmt.Errorf("the kubeconfig has no context %q", context), "`kubectl config get-contexts` lists them")
	}
	rest, err := config.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err) && len(raw.Contexts) > 0:
		return nil, hint.With(errors.New("the kubeconfig has no current context"), "choose one with --context")
	case clientcmd.IsEmptyConfig(err):
		return nil, hint.With(ErrNoKubeconfig, "make one with `aws eks update-kubeconfig --name CLUSTER`", "or read saved files with -f, or try `irsactl doctor --demo`")
	case err != nil:
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	client, err := newClient(rest)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	if client.Namespace, _, err = config.Namespace(); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	context = cmp.Or(context, raw.CurrentContext)
	var entry string
	if current := raw.Contexts[context]; current != nil {
		entry = current.Cluster
	}
	client.Hints = hintsFrom(entry, rest.Host, rest.ExecProvider)
	client.Hints.Cluster.Context = context
	if server, err := url.Parse(rest.Host); err == nil && server.User == nil && server.RawQuery == "" {
		client.Hints.Cluster.Endpoint = rest.Host
	}
	return client, nil
}

// hintsFrom reads the forms that the AWS CLI, eksctl, aws-iam-authenticator and
// the Terraform EKS module write.
func hintsFrom(entry, server string, exec *clientcmdapi.ExecConfig) Hints {
	var hints Hints
	named, _ := facts.ClusterFromARN(entry)
	if match := regexp.MustCompile(`^(.+)\.([a-z]+(?:-[a-z]+)+-\d+)\.eksctl\.io$`).FindStringSubmatch(entry); match != nil {
		named = facts.Cluster{Name: match[1], Region: match[2]}
	}
	if address, err := url.Parse(server); err == nil {
		host := strings.ToLower(address.Hostname())
		if match := regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:eks\.[a-z0-9.-]+|api\.aws|api\.amazonwebservices\.[a-z.]+)$`).FindStringSubmatch(host); match != nil {
			hints.EKSHost, named.Region = host, cmp.Or(named.Region, match[1])
		}
	}
	if exec == nil {
		exec = &clientcmdapi.ExecConfig{}
	}
	env := map[string]string{}
	for _, variable := range exec.Env {
		env[variable.Name] = variable.Value
	}
	// Splitting again finds the flags inside a wrapper such as `sh -c "aws eks …"`.
	args := strings.Fields(strings.Join(exec.Args, " "))
	login := facts.Cluster{Region: cmp.Or(flagValue(args, "--region"), env["AWS_REGION"], env["AWS_DEFAULT_REGION"])}
	switch {
	case slices.Contains(args, "get-token"):
		login.Name = flagValue(args, "--cluster-name")
	case slices.Contains(args, "token"):
		login.Name = cmp.Or(flagValue(args, "-i", "--cluster-id"), env["KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID"])
		hints.Guessed = named.Name == ""
	}
	hints.Cluster = named.Or(login)
	if name, ok := strings.CutPrefix(entry, "eks_"); ok && hints.Cluster.Name == "" {
		hints.Cluster.Name, hints.Guessed = name, true
	}
	if login.Name != "" {
		hints.Profile = flagValue(args, "--profile")
	}
	if hints.Profile == "" {
		hints.Profile, hints.ProfileYields = env["AWS_PROFILE"], true
	}
	return hints
}

func flagValue(args []string, names ...string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if slices.Contains(names, name) {
			return strings.Trim(value, `"'`)
		}
	}
	return ""
}
