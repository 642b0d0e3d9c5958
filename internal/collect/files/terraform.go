package files

import (
	"cmp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// The resource types that are read.
const (
	tfRole           = "aws_iam_role"
	tfProvider       = "aws_iam_openid_connect_provider"
	tfPolicyDocument = "aws_iam_policy_document"
	tfAssociation    = "aws_eks_pod_identity_association"
	tfCluster        = "aws_eks_cluster"
	tfAddon          = "aws_eks_addon"
	tfCaller         = "aws_caller_identity"
	tfServiceAccount = "kubernetes_service_account"
)

var tfTypes = []string{tfRole, tfProvider, tfPolicyDocument, tfAssociation, tfCluster, tfAddon, tfCaller, tfServiceAccount}

// tfOpaqueTypes can change a chain too, and are not read.
var tfOpaqueTypes = []string{
	"helm_release", "kubectl_manifest", "kubernetes_manifest", "kubernetes_annotations", "kubernetes_env", "kubernetes_default_service_account",
	"kubernetes_pod", "kubernetes_deployment", "kubernetes_stateful_set", "kubernetes_daemonset", "kubernetes_daemon_set", "kubernetes_job", "kubernetes_cron_job",
	"aws_cloudformation_stack", "aws_eks_fargate_profile", "awscc_iam_role", "awscc_iam_oidc_provider", "awscc_eks_pod_identity_association",
}

// terraform is a plan or a state, as `show -json` prints it.
type terraform struct {
	resources []*resource
	config    *tfjson.Config
	configs   map[*tfjson.ConfigModule]map[string]*tfjson.ConfigResource
	// instances are the resources by their address without its final key.
	instances map[string][]*resource
	// moduleKeys are the keys of each module call's instances.
	moduleKeys map[string][]string
	// accounts are those of the provider configurations, where the file shows them.
	accounts map[string]facts.Account
	home     home
	// opaque are those of tfOpaqueTypes that the plan changes.
	opaque []string
}

// resource is one instance of a resource or data source.
type resource struct {
	address, module, kind string
	// local is the address within the module, without the key, which is as in `["a"]`.
	local, key string
	data       bool
	layer      layer
	actions    tfjson.Actions
	// values are as they will be, unknown marks which are not known, and before is
	// how they were.
	values, unknown, before value
}

func (r *resource) origin(path ...string) facts.Origin {
	at := r.values.get(path...)
	if !at.present() {
		at = r.values
	}
	origin := at.origin()
	origin.Address = r.address
	return origin
}

func (r *resource) isUnknown(path ...string) bool {
	for i := range path {
		if r.unknown.get(path[:i+1]...).is('t') {
			return true
		}
	}
	return false
}

// text returns a string attribute, or AfterApply.
func (r *resource) text(path ...string) string {
	if r.isUnknown(path...) {
		return facts.AfterApply
	}
	return r.values.get(path...).text()
}

func (r *resource) changes() bool { return len(r.actions) > 0 && !r.actions.NoOp() && !r.data }

func (c *contents) terraform(doc document) error {
	header := tfjson.Plan{FormatVersion: doc.object["format_version"].text()}
	if err := header.Validate(); err != nil {
		return doc.start.fault("cannot read the Terraform output: " + err.Error())
	}
	if doc.object["errored"].is('t') {
		return hint.With(doc.start.fault("the plan failed, so it is not whole"), "mend what `terraform plan` complains of, and plan again")
	}
	t := &terraform{instances: map[string][]*resource{}, moduleKeys: map[string][]string{}, configs: map[*tfjson.ConfigModule]map[string]*tfjson.ConfigResource{}}
	for _, change := range doc.object["resource_changes"].items() {
		if err := t.addChange(change); err != nil {
			return err
		}
	}
	if len(t.opaque) > 0 {
		gap := doc.start.file + " changes resources that irsactl does not read: " + strings.Join(slices.Sorted(slices.Values(t.opaque)), ", ")
		c.layers[proposed].Coverage = append(c.layers[proposed].Coverage, facts.Coverage{Kind: facts.KindFiles, Name: doc.start.file, Gap: gap})
	}
	t.addModule(doc.object["values"].get("root_module"), false)
	t.addModule(doc.object["prior_state"].get("values", "root_module"), true)
	if len(t.resources) > 0 {
		if err := decode(doc.object["configuration"], "configuration", &t.config); err != nil {
			return err
		}
	}
	c.plans = append(c.plans, t)
	return nil
}

// newResource returns nil for a type that is not read.
func (t *terraform) newResource(members object, module string) *resource {
	r := &resource{
		address: members["address"].text(), module: module, data: members["mode"].text() == string(tfjson.DataResourceMode),
		kind: strings.TrimSuffix(members["type"].text(), "_v1"), local: members["type"].text() + "." + members["name"].text(),
	}
	if !slices.Contains(tfTypes, r.kind) || members["deposed"].present() || members["deposed_key"].present() {
		return nil
	}
	if r.data {
		r.local = "data." + r.local
	}
	if index := members["index"]; index.present() {
		r.key = "[" + string(index.raw) + "]"
	}
	return r
}

func (t *terraform) add(r *resource) {
	t.resources = append(t.resources, r)
	if !r.values.present() {
		return
	}
	name := joinAddress(r.module, r.local)
	t.instances[name] = append(t.instances[name], r)
	for module := r.module; module != ""; {
		parent, call, key := splitModule(module)
		if name := joinAddress(parent, "module."+call); !slices.Contains(t.moduleKeys[name], key) {
			t.moduleKeys[name] = append(t.moduleKeys[name], key)
		}
		module = parent
	}
}

func (t *terraform) addChange(v value) error {
	members := v.members()
	if kind := strings.TrimSuffix(members["type"].text(), "_v1"); slices.Contains(tfOpaqueTypes, kind) && !slices.Contains(t.opaque, kind) {
		var actions tfjson.Actions
		err := decode(members["change"].get("actions"), "actions", &actions)
		if !actions.NoOp() && !actions.Read() && !actions.Forget() {
			t.opaque = append(t.opaque, kind)
		}
		return err
	}
	r := t.newResource(members, members["module_address"].text())
	if r == nil {
		return nil
	}
	change := members["change"].members()
	r.layer, r.values, r.unknown, r.before = proposed, change["after"], change["after_unknown"], change["before"]
	if err := decode(change["actions"], "actions", &r.actions); err != nil {
		return err
	}
	// What Terraform forgets stays in the account.
	if r.actions.Forget() {
		r.values, r.actions = r.before, nil
	}
	t.add(r)
	return nil
}

// addModule reads state. A plan's prior state adds only the data sources that
// were read while planning, since every resource has a change.
func (t *terraform) addModule(module value, dataOnly bool) {
	members := module.members()
	for _, item := range members["resources"].items() {
		fields := item.members()
		r := t.newResource(fields, members["address"].text())
		if r == nil || dataOnly && !r.data || slices.ContainsFunc(t.instances[joinAddress(r.module, r.local)], func(other *resource) bool { return other.key == r.key }) {
			continue
		}
		r.layer, r.values = recorded, fields["values"]
		t.add(r)
	}
	for _, child := range members["child_modules"].items() {
		t.addModule(child, dataOnly)
	}
}

// clusters returns the clusters that the file describes or names.
func (t *terraform) clusters() []clusterFacts {
	var found []clusterFacts
	for _, r := range t.resources {
		switch {
		case !r.values.present():
		case r.kind == tfCluster && r.data && r.isUnknown("identity"):
		case r.kind == tfCluster:
			cluster, _ := facts.ClusterFromARN(r.values.get("arn").text())
			cluster = cluster.Or(facts.Cluster{
				Name: r.values.get("name").text(), Issuer: r.text("identity", "oidc", "issuer"), Version: r.values.get("version").text(),
				Region: r.values.get("region").text(), Origin: r.origin(),
			})
			if !r.isUnknown("compute_config", "enabled") {
				cluster.AutoMode = new(r.values.get("compute_config", "enabled").is('t'))
			}
			found = append(found, clusterFacts{cluster: cluster, layer: r.layer})
		case r.kind == tfAssociation, r.kind == tfAddon:
			found = append(found, clusterFacts{cluster: t.clusterOf(r), layer: r.layer})
		}
	}
	return found
}

func (t *terraform) clusterOf(r *resource) facts.Cluster {
	name := r.values.get("cluster_name").text()
	if name == "" {
		if cluster := t.referenced(r, tfCluster, t.expression(r, "cluster_name")); cluster != nil {
			name = cluster.values.get("name").text()
		}
	}
	cluster, _ := facts.ClusterFromARN(cmp.Or(r.values.get("association_arn").text(), r.values.get("arn").text()))
	return cluster.Or(facts.Cluster{Name: name, Region: r.values.get("region").text()})
}

// read adds the file's IAM and Kubernetes objects to their layers, and returns
// its EKS objects.
func (t *terraform) read(h home, layers *[layerCount]facts.Snapshot) []clusterFacts {
	t.home = h
	t.findAccounts()
	var perCluster []clusterFacts
	for _, r := range t.resources {
		found := clusterFacts{layer: r.layer}
		if r.changes() && r.before.present() {
			// What is changed is deleted and made again, so that a new name frees the old.
			old := *r
			old.values, old.unknown, old.actions = r.before, value{}, nil
			t.convert(&old, &found.Snapshot)
			if r.kind == tfAddon {
				// Its ServiceAccount outlives a change, and goes only together with its pods.
				found.ServiceAccounts = nil
			}
			found.Snapshot = facts.Snapshot{Coverage: deletionsOf(&found.Snapshot, old.origin())}
			found.cluster = t.clusterOf(&old)
		}
		if r.values.present() && (!r.data || !r.unknown.present()) {
			t.convert(r, &found.Snapshot)
			found.cluster = t.clusterOf(r)
		}
		if r.kind == tfAssociation || r.kind == tfAddon {
			perCluster = append(perCluster, found)
		} else {
			layers[r.layer].Add(&found.Snapshot)
		}
	}
	return perCluster
}

func deletionsOf(s *facts.Snapshot, origin facts.Origin) []facts.Coverage {
	var records []facts.Coverage
	add := func(kind facts.Kind, account facts.Account, namespace, name string) {
		records = append(records, facts.Coverage{Kind: kind, Account: account, Namespace: namespace, Name: name, Deleted: true, Origin: origin})
	}
	for _, role := range s.Roles {
		key := facts.KeyOfRole(role.ARN)
		add(facts.KindRoles, key.Account, "", key.Name)
	}
	for _, provider := range s.Providers {
		add(facts.KindProviders, provider.Account, "", provider.URL)
	}
	for _, association := range s.Associations {
		add(facts.KindAssociations, "", association.Namespace, association.Name)
	}
	for _, account := range s.ServiceAccounts {
		add(facts.KindServiceAccounts, "", account.Namespace, account.Name)
	}
	for _, addon := range s.Addons {
		add(facts.KindAddons, "", "", addon.Name)
	}
	return records
}
