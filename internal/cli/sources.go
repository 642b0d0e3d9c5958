package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/policy"
)

// sources are the flags that say where the facts come from. A command that reads
// from elsewhere changes a copy.
type sources struct {
	kubeconfig, namespace            string
	contexts, accounts, files, vars  []string
	cluster, region, profile, issuer string
	allNamespaces, live, demo        bool
	selector                         string
	timeout                          time.Duration
	// inline is an argument's text, which is read in place of standard input.
	inline string
	// calls are those of --action and --resource.
	calls []policy.Call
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
	cmd.Flags().BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
	completeFlag(cmd, "namespace", func(string) []string { return a.completeNames(facts.Ref{Kind: "Namespace"}, "") })
}

func (a *app) addSelectorFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&a.selector, "selector", "l", "", "also take as targets the pods whose labels match a `SELECTOR`")
}

func (a *app) addSourceFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&a.files, "filename", "f", nil, "read a `PATH` (a file, a folder or -) and no network; repeatable")
	flags.StringArrayVar(&a.vars, "var", nil, "fill ${NAME} in manifests, or a CloudFormation parameter, as `NAME=VALUE`; repeatable")
	flags.BoolVar(&a.live, "live", false, "lay the files over the live cluster and account")
	flags.BoolVar(&a.demo, "demo", false, "read a built-in example cluster")
	a.addClusterFlags(cmd)
	flags.Lookup("context").Usage += " or, with -f, of an environment's folder"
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
	return s.checkVars()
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

// flags repeats those that a printed command needs in order to see the same facts.
// The context is one cluster's of a fleet, or the one that was given.
func (s *sources) flags(context string) facts.Flags {
	var flags facts.Flags
	if s.kubeconfig != "" {
		// A script may be run from another folder.
		flags.Kubeconfig, _ = filepath.Abs(s.kubeconfig)
	}
	pairs := func(flag string, values ...string) (words []string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
		return words
	}
	flags.Cluster = slices.Concat(pairs("--kubeconfig", s.kubeconfig), pairs("--context", context),
		pairs("--cluster", s.cluster), pairs("--region", s.region), pairs("--profile", s.profile))
	flags.Accounts = slices.Concat(pairs("--account", s.accounts...), pairs("--issuer", s.issuer))
	flags.Source = slices.Concat(pairs("-f", s.files...), pairs("--var", s.vars...), flags.Cluster, flags.Accounts)
	if s.live {
		flags.Source = append(flags.Source, "--live")
	}
	if s.demo {
		flags.Source = append(flags.Source, "--demo")
	}
	return flags
}

// aim points the commands that are printed from files at the context and the profiles that the flags name.
func (s *sources) aim(snapshot *facts.Snapshot, context string) {
	snapshot.Cluster.Context = cmp.Or(context, snapshot.Cluster.Context)
	profiles := map[facts.Account]string{}
	maps.Copy(profiles, snapshot.Profiles)
	if s.profile != "" {
		profiles[snapshot.Cluster.Account] = s.profile
	}
	for _, given := range s.accounts {
		id, way, _ := strings.Cut(given, "=")
		account := facts.NewAccount(cmp.Or(snapshot.Cluster.Account.Partition(), "aws"), id)
		if facts.IsRoleARN(way) {
			snapshot.AssumedAccounts = append(snapshot.AssumedAccounts, account)
		} else {
			profiles[account] = way
			snapshot.AssumedAccounts = slices.DeleteFunc(snapshot.AssumedAccounts, func(a facts.Account) bool { return a == account })
		}
	}
	snapshot.Profiles = profiles
}
