// Package facts holds what the collectors saw, as plain data. The JSON form of
// these types is the body of a saved snapshot, so a field may only hold what is
// safe to attach to a ticket.
package facts

import (
	"fmt"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/secret"
)

// Snapshot is everything known about one cluster and the accounts that its
// roles live in. An object's absence means nothing unless Coverage says so.
type Snapshot struct {
	TakenAt time.Time `json:"takenAt,omitzero"`
	Cluster Cluster   `json:"cluster"`
	// Namespace is the only one that a saved snapshot speaks for, if it was taken with -n.
	Namespace string `json:"namespace,omitempty"`
	// PoliciesAdded marks permission policies laid over a saved snapshot. They may lead to roles that it leaves out.
	PoliciesAdded bool `json:"policiesAdded,omitzero"`

	Namespaces      []Namespace      `json:"namespaces,omitempty"`
	ServiceAccounts []ServiceAccount `json:"serviceAccounts,omitempty"`
	Workloads       []Workload       `json:"workloads,omitempty"`
	Pods            []Pod            `json:"pods,omitempty"`
	Nodes           []Node           `json:"nodes,omitempty"`
	Webhooks        []Webhook        `json:"webhooks,omitempty"`
	EnvSources      []EnvSource      `json:"envSources,omitempty"`
	// FinishedPods have failed or succeeded, and are judged only as targets.
	FinishedPods    []Pod              `json:"finishedPods,omitempty"`
	Resources       []Resource         `json:"resources,omitempty"`
	TokenRoles      []TokenRole        `json:"tokenRoles,omitempty"`
	RoleBindings    []RoleBinding      `json:"roleBindings,omitempty"`
	NetworkPolicies []NetworkPolicy    `json:"networkPolicies,omitempty"`
	Images          []Image            `json:"images,omitempty"`
	Evidence        []Evidence         `json:"evidence,omitempty"`
	Associations    []Association      `json:"associations,omitempty"`
	Addons          []Addon            `json:"addons,omitempty"`
	AddonVersions   []AddonVersion     `json:"addonVersions,omitempty"`
	FargateProfiles []FargateProfile   `json:"fargateProfiles,omitempty"`
	Roles           []Role             `json:"roles,omitempty"`
	RolePolicies    []RolePolicies     `json:"rolePolicies,omitempty"`
	ManagedPolicies []PermissionPolicy `json:"managedPolicies,omitempty"`
	Providers       []Provider         `json:"providers,omitempty"`
	Quotas          []Quotas           `json:"quotas,omitempty"`
	Permissions     []Permission       `json:"permissions,omitempty"`

	// OtherClusters are the account's EKS clusters, for `provider --all`.
	OtherClusters []Cluster `json:"otherClusters,omitempty"`

	// Profiles are what a printed aws command needs to reach each account.
	Profiles map[Account]string `json:"profiles,omitempty"`

	// AssumedAccounts were read through a role, which a printed command cannot use.
	AssumedAccounts []Account `json:"assumedAccounts,omitempty"`

	Coverage []Coverage `json:"coverage,omitempty"`
	Unread   []Unread   `json:"unread,omitempty"`
	Flaws    []Flaw     `json:"flaws,omitempty"`
	Skipped  Skipped    `json:"skipped,omitzero"`

	// Before is how things stand without the manifests and plans, if there are any.
	Before *Snapshot `json:"before,omitempty"`
	Flags  Flags     `json:"-"`
}

// Flags are what a printed command needs in order to see the same facts.
type Flags struct {
	Kubeconfig string
	// Cluster are irsactl's flags that choose a live cluster, Accounts those that reach
	// its accounts, and Source all that choose the facts.
	Cluster, Accounts, Source []string
}

// Cluster identifies the cluster. Every field is empty when it is not known.
type Cluster struct {
	Name   string `json:"name,omitempty"`
	ARN    string `json:"arn,omitempty"`
	Region string `json:"region,omitempty"`
	// Account is the EKS cluster's or, outside EKS, that of the credentials.
	Account Account `json:"account,omitempty"`
	// Issuer is the tokens' iss claim, scheme included. It is read, never built.
	Issuer string `json:"issuer,omitempty"`
	// Endpoint is the API server's URL.
	Endpoint string `json:"endpoint,omitempty"`
	// CA is the SHA-256 fingerprint of the cluster's active certificate authority, if that is known.
	CA string `json:"ca,omitempty"`
	// Version is the Kubernetes minor version, such as "1.34".
	Version  string `json:"version,omitempty"`
	AutoMode *bool  `json:"autoMode,omitempty"`
	// MayExist marks a cluster that is new only if nothing gives the issuer of a namesake, as a template's is.
	MayExist bool `json:"-"`
	// AuditLog says whether audit events go to CloudWatch Logs.
	AuditLog *bool `json:"auditLog,omitempty"`
	// Context is what a printed kubectl command needs to reach the same cluster.
	Context string `json:"context,omitempty"`
	Origin  Origin `json:"origin,omitzero"`
}

// Skipped counts input that has nothing to do with workload identity.
type Skipped struct {
	Files   int `json:"files,omitzero"`
	Objects int `json:"objects,omitzero"`
}

// Origin says where a fact came from: a place in a file, or an API call.
type Origin struct {
	// File is the path as the user gave it, or "-" for standard input.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
	// Address is the resource's address, when the file is Terraform output.
	Address string `json:"address,omitempty"`
	// Attribute is the path within that resource, as JoinAttribute writes it.
	Attribute string `json:"-"`
	// Template is the one from which Helm rendered the object, as Helm names it, and TemplateFile is its file, if that was found.
	Template     string `json:"template,omitempty"`
	TemplateFile string `json:"templateFile,omitempty"`
	// Call names the request, such as "iam:ListRoles" or "list pods".
	Call string `json:"call,omitempty"`
}

// Stdin is the File of facts that were piped in.
const Stdin = "-"

func (o Origin) String() string {
	place := o.File
	switch o.File {
	case "":
		return o.Call
	case Stdin:
		place = "<stdin>"
	}
	if o.Line > 0 {
		place = fmt.Sprintf("%s:%d", place, o.Line)
	}
	if o.Address != "" {
		place += " " + o.Address
	}
	switch {
	case o.TemplateFile != "":
		return o.TemplateFile + ", rendered at " + place
	case o.Template != "":
		return place + ", rendered from " + o.Template
	}
	return place
}

// AfterApply stands for a value, or a part of one, that is not known until a change
// is applied. Whatever depends on a string that contains it is unknown.
const AfterApply = "(known after apply)"

// HasAfterApply reports whether any part of text is AfterApply.
func HasAfterApply(text string) bool { return strings.Contains(text, AfterApply) }

// IsUnresolved reports whether text holds a value that is not known yet, is masked, or is a Placeholder.
func IsUnresolved(text string) bool {
	return HasAfterApply(text) || strings.Contains(text, secret.Mask) || HasPlaceholder(text)
}

// Add appends another snapshot's objects and coverage.
func (s *Snapshot) Add(other *Snapshot) {
	s.Namespaces = append(s.Namespaces, other.Namespaces...)
	s.ServiceAccounts = append(s.ServiceAccounts, other.ServiceAccounts...)
	s.Workloads = append(s.Workloads, other.Workloads...)
	s.Pods = append(s.Pods, other.Pods...)
	s.Nodes = append(s.Nodes, other.Nodes...)
	s.Webhooks = append(s.Webhooks, other.Webhooks...)
	s.EnvSources = append(s.EnvSources, other.EnvSources...)
	s.FinishedPods = append(s.FinishedPods, other.FinishedPods...)
	s.Resources = append(s.Resources, other.Resources...)
	s.TokenRoles = append(s.TokenRoles, other.TokenRoles...)
	s.RoleBindings = append(s.RoleBindings, other.RoleBindings...)
	s.NetworkPolicies = append(s.NetworkPolicies, other.NetworkPolicies...)
	s.Images = append(s.Images, other.Images...)
	s.Evidence = append(s.Evidence, other.Evidence...)
	s.Associations = append(s.Associations, other.Associations...)
	s.Addons = append(s.Addons, other.Addons...)
	s.FargateProfiles = append(s.FargateProfiles, other.FargateProfiles...)
	s.AddonVersions = append(s.AddonVersions, other.AddonVersions...)
	s.AssumedAccounts = append(s.AssumedAccounts, other.AssumedAccounts...)
	s.Unread = append(s.Unread, other.Unread...)
	s.Flaws = append(s.Flaws, other.Flaws...)
	s.Roles = append(s.Roles, other.Roles...)
	s.RolePolicies = append(s.RolePolicies, other.RolePolicies...)
	s.ManagedPolicies = append(s.ManagedPolicies, other.ManagedPolicies...)
	s.Providers = append(s.Providers, other.Providers...)
	s.Quotas = append(s.Quotas, other.Quotas...)
	s.Permissions = append(s.Permissions, other.Permissions...)
	s.OtherClusters = append(s.OtherClusters, other.OtherClusters...)
	s.Coverage = append(s.Coverage, other.Coverage...)
	s.Skipped.Files += other.Skipped.Files
	s.Skipped.Objects += other.Skipped.Objects
}

// RolesInUse returns the ARNs that bindings, variables and resources name, or were meant to
// name, and whether each is reached through IRSA.
func (s *Snapshot) RolesInUse() map[string]bool {
	arns := map[string]bool{}
	for i := range s.Associations {
		arns[s.Associations[i].RoleARN], arns[s.Associations[i].TargetRoleARN] = false, false
	}
	inStrays := func(strays []Stray) {
		for _, stray := range strays {
			arns[Tidied(stray.Value)] = true
		}
	}
	inSpec := func(spec *PodSpec) {
		inStrays(spec.Strays)
		for i := range spec.Containers {
			if v, set := spec.Containers[i].Var(EnvRoleARN); set && !arns[v.Value] {
				arns[Tidied(v.Value)] = true
			}
		}
	}
	for i := range s.ServiceAccounts {
		arns[Tidied(s.ServiceAccounts[i].Annotations[RoleAnnotation])] = true
		inStrays(s.ServiceAccounts[i].Strays)
	}
	for i := range s.Pods {
		inSpec(&s.Pods[i].Spec)
	}
	for i := range s.FinishedPods {
		inSpec(&s.FinishedPods[i].Spec)
	}
	for i := range s.Resources {
		s.Resources[i].addRoles(arns)
	}
	for i := range s.Workloads {
		inSpec(&s.Workloads[i].Template)
		inStrays(s.Workloads[i].Strays)
	}
	delete(arns, "")
	return arns
}
