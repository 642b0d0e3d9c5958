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
	// secrets are the values that Terraform marks sensitive in the resources that are read.
	secrets []string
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
		members := change.members()
		if r := t.newResource(members, members["module_address"].text()); r == nil {
			c.unreadResource(change, members)
		} else if err := t.addChange(r, members["change"].members()); err != nil {
			return err
		}
	}
	t.addModule(doc.object["values"].get("root_module"), false)
	t.addModule(doc.object["prior_state"].get("values", "root_module"), true)
	if len(t.resources) > 0 {
		if err := decode(doc.object["configuration"], "configuration", &t.config); err != nil {
			return err
		}
	}
	t.maskSecrets(doc.object["variables"])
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

func (t *terraform) addChange(r *resource, change object) error {
	r.layer, r.unknown = proposed, change["after_unknown"]
	r.values, r.before = t.withoutSensitive(change["after"], change["after_sensitive"]), t.withoutSensitive(change["before"], change["before_sensitive"])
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
		r.layer, r.values = recorded, t.withoutSensitive(fields["values"], fields["sensitive_values"])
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
		found, was := clusterFacts{layer: r.layer}, clusterFacts{layer: prior}
		if r.before.present() && !r.data {
			old := *r
			old.values, old.unknown, old.actions = r.before, value{}, nil
			t.convert(&old, &was.Snapshot)
			was.cluster = t.clusterOf(&old)
			if r.changes() {
				// What is changed is deleted and made again, so that a new name frees the old.
				gone := was.Snapshot
				if r.kind == tfAddon {
					// Its ServiceAccount outlives a change, and goes only together with its pods.
					gone.ServiceAccounts = nil
				}
				found.Coverage, found.cluster = deletionsOf(&gone, old.origin()), was.cluster
			}
		}
		if r.values.present() && (!r.data || !r.unknown.present()) {
			t.convert(r, &found.Snapshot)
			found.cluster = t.clusterOf(r)
		}
		for i := range found.ServiceAccounts {
			found.ServiceAccounts[i].Proposed = r.layer == proposed
		}
		for i := range found.Associations {
			found.Associations[i].Proposed = r.layer == proposed
		}
		if r.kind == tfAssociation || r.kind == tfAddon {
			perCluster = append(perCluster, found, was)
		} else {
			layers[r.layer].Add(&found.Snapshot)
			layers[prior].Add(&was.Snapshot)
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
