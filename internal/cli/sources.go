package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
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
