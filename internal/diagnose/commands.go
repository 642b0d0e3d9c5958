package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/shell"
)

// Kubectl returns a kubectl command for the cluster that was examined.
func (f *Facts) Kubectl(namespace string, args ...string) string {
	return shell.Command(slices.Concat([]string{"kubectl"}, f.KubectlFlags(namespace), args)...)
}

// KubectlFlags choose the cluster that was examined, and a namespace if one is given.
func (f *Facts) KubectlFlags(namespace string) []string {
	var flags []string
	if f.Flags.Kubeconfig != "" {
		flags = append(flags, "--kubeconfig", f.Flags.Kubeconfig)
	}
	if f.Cluster.Context != "" {
		flags = append(flags, "--context", f.Cluster.Context)
	}
	if namespace != "" {
		flags = append(flags, "-n", namespace)
	}
	return flags
}

// AWS returns an aws command with the profile that reached the account.
func (f *Facts) AWS(account facts.Account, args ...string) string {
	return shell.Command(slices.Concat([]string{"aws"}, args, f.ProfileFlag(account))...)
}

// ProfileFlag names the profile that reached the account, if one was chosen.
func (f *Facts) ProfileFlag(account facts.Account) []string {
	if profile := f.Profiles[account]; profile != "" {
		return []string{"--profile", profile}
	}
	return nil
}

// UpdateTrust returns the command that replaces a role's trust policy.
func (f *Facts) UpdateTrust(roleARN, document string) string {
	return f.AWS(facts.AccountOf(roleARN), "iam", "update-assume-role-policy", "--role-name", facts.RoleName(roleARN), "--policy-document", document)
}

// EKS returns an `aws eks` command for the cluster.
func (f *Facts) EKS(operation string, args ...string) string {
	name := f.Cluster.Name
	if name == "" {
		name = "CLUSTER_NAME"
	}
	words := slices.Concat([]string{"eks"}, strings.Fields(operation), []string{"--cluster-name", name}, args)
	if f.Cluster.Region != "" {
		words = append(words, "--region", f.Cluster.Region)
	}
	return f.AWS(f.Cluster.Account, words...)
}

// CreateProvider returns the command that registers an issuer in an account.
func (f *Facts) CreateProvider(account facts.Account, issuer string, audiences ...string) string {
	return f.AWS(account, slices.Concat([]string{"iam", "create-open-id-connect-provider", "--url", issuer, "--client-id-list"}, audiences)...)
}

// AddClientID returns the command that lets a provider take another audience.
func (f *Facts) AddClientID(account facts.Account, issuer, audience string) string {
	return f.AWS(account, "iam", "add-client-id-to-open-id-connect-provider", "--open-id-connect-provider-arn", account.ProviderARN(issuer), "--client-id", audience)
}

// Annotate returns the command that binds a ServiceAccount to a role.
func (f *Facts) Annotate(account facts.Key, roleARN string) string {
	return f.Kubectl(account.Namespace, "annotate", "serviceaccount", account.Name, facts.RoleAnnotation+"="+roleARN, "--overwrite")
}

// InstallAgent returns the command that installs the Pod Identity agent.
func (f *Facts) InstallAgent() string { return f.EKS("create-addon", "--addon-name", facts.AgentName) }

// RollsOut reports whether `kubectl rollout` can restart a workload and wait for it.
func RollsOut(owner facts.Ref) bool {
	return owner.Group == "" && (owner.Kind == facts.Deployment || owner.Kind == facts.StatefulSet || owner.Kind == facts.DaemonSet)
}

// Recreate returns the command that replaces a workload's pods one by one. There
// is none that deletes pods, which would lose a bare one, a Job's work, or every replica at once.
func (f *Facts) Recreate(namespace string, owner facts.Ref) (string, bool) {
	switch {
	case RollsOut(owner):
		return f.Kubectl(namespace, "rollout", "restart", owner.Kubectl()), true
	case owner.Group == "argoproj.io" && owner.Kind == "Rollout":
		// A plugin takes its flags after its name.
		return shell.Command(append([]string{"kubectl", "argo", "rollouts", "restart", owner.Name}, f.KubectlFlags(namespace)...)...), true
	}
	return "", false
}

// Irsactl returns an irsactl command that sees the same facts.
func (f *Facts) Irsactl(args ...string) string {
	return shell.Command(slices.Concat([]string{"irsactl"}, args, f.Flags.Source)...)
}

// IrsactlAbout returns an irsactl command about a ServiceAccount.
func (f *Facts) IrsactlAbout(command string, account facts.Key) string {
	if account.Namespace == "" {
		return f.Irsactl(command, "sa/"+account.Name)
	}
	return f.Irsactl(command, "sa/"+account.Name, "-n", account.Namespace)
}

// AllowChaining returns the command that lets one role assume another.
func (f *Facts) AllowChaining(first, target string) string {
	// Role ARNs are printable ASCII, which Go and JSON quote alike.
	document := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["sts:AssumeRole","sts:TagSession"],"Resource":%q}]}`, target)
	return f.AWS(facts.AccountOf(first), "iam", "put-role-policy", "--role-name", facts.RoleName(first),
		"--policy-name", ChainingPolicy(target), "--policy-document", document)
}

// ChainingPolicy names the inline policy that AllowChaining writes.
func ChainingPolicy(target string) string {
	return "assume-" + facts.AccountOf(target).ID() + "-" + facts.RoleName(target)
}

// EnableAuditLog returns the command that sends audit events to CloudWatch Logs.
func (f *Facts) EnableAuditLog() string {
	return f.AWS(f.Cluster.Account, "eks", "update-cluster-config", "--name", f.Cluster.Name, "--region", f.Cluster.Region,
		"--logging", `{"clusterLogging":[{"types":["audit"],"enabled":true}]}`)
}
