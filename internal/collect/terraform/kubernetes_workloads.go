package terraform

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/facts"
)

// tfWorkloads are the workload resources, without their _v1.
var tfWorkloads = map[string]struct{ apiVersion, kind string }{
	"kubernetes_pod":                    {"v1", facts.PodKind},
	"kubernetes_replication_controller": {"v1", facts.ReplicationController},
	"kubernetes_deployment":             {"apps/v1", facts.Deployment},
	"kubernetes_stateful_set":           {"apps/v1", facts.StatefulSet},
	"kubernetes_daemonset":              {"apps/v1", facts.DaemonSet},
	"kubernetes_daemon_set":             {"apps/v1", facts.DaemonSet},
	"kubernetes_job":                    {"batch/v1", facts.Job},
	"kubernetes_cron_job":               {"batch/v1", facts.CronJob},
}

// The provider writes every part of an object as a list of blocks. These are the parts that are read.
var (
	singleBlocks = []string{
		"metadata", "spec", "template", "job_template", "value_from", "secret_key_ref", "config_map_key_ref", "field_ref", "resource_field_ref",
		"secret_ref", "config_map_ref", "projected", "service_account_token", "secret", "config_map", "empty_dir", "csi", "persistent_volume_claim",
		"affinity", "node_affinity", "required_during_scheduling_ignored_during_execution", "os",
	}
	repeatedBlocks = map[string]string{
		"container": "containers", "init_container": "initContainers", "env": "env", "env_from": "envFrom", "volume": "volumes",
		"volume_mount": "volumeMounts", "sources": "sources", "node_selector_term": "nodeSelectorTerms", "match_expressions": "matchExpressions",
	}
	textAttributes = []string{
		"name", "generate_name", "namespace", "service_account_name", "image", "value", "key", "prefix", "mount_path", "sub_path", "path", "audience",
		"driver", "claim_name", "operator", "dns_policy",
	}
	plainAttributes = []string{
		"labels", "annotations", "node_selector", "volume_attributes", "command", "args", "values", "optional", "host_network", "expiration_seconds",
	}
	// decisiveParts can choose the pods' credentials, so that nothing can be said while one is unknown.
	decisiveParts = []string{"annotations", "metadata", "spec", "template", "job_template", "container", "init_container", "env", "env_from"}
)

// workloadObject turns the provider's blocks into the Kubernetes object that they stand for.
type workloadObject struct {
	// unknown is a decisive part that is not known.
	unknown string
}

func (t *plan) workload(r *resource, into *facts.Snapshot) {
	t.settle(r, "metadata", "spec")
	var config map[string]*tfjson.Expression
	if own := t.configOf(r.instance); own != nil {
		config = own.Expressions
	}
	var object workloadObject
	fields := object.fields(block{r.values, r.unknown}, config)
	if object.unknown != "" {
		why := "what it has under " + object.unknown + " is not known until apply"
		into.Unread = append(into.Unread, facts.Unread{What: r.kind, Why: why, NamesIdentity: true, Origin: r.origin("spec")})
		return
	}
	fields["apiVersion"], fields["kind"] = document.Quoted(tfWorkloads[r.kind].apiVersion).Raw, document.Quoted(tfWorkloads[r.kind].kind).Raw
	manifest.Reader{Namespace: "default"}.ReadEmbedded(fields.json(), r.origin(), into)
}

// fields converts a block. config is nil where the plan does not show how the block is written.
func (w *workloadObject) fields(b block, config map[string]*tfjson.Expression) jsonFields {
	fields := jsonFields{}
	for name, member := range b.members() {
		isText := slices.Contains(textAttributes, name)
		switch {
		case member.isUnknown() && slices.Contains(decisiveParts, name):
			w.unknown = max(w.unknown, name)
		// The provider leaves unknown what is not set and the cluster will fill in, as service_account_name.
		case member.isUnknown() && (!isText || config != nil && config[name] == nil):
		case !member.isUnknown() && isEmpty(member.values) && !member.unknown.Is('{'):
		case isText, slices.Contains(plainAttributes, name):
			fields[camelCase(name)] = member.json(name)
		case repeatedBlocks[name] != "":
			fields[repeatedBlocks[name]] = jsonList(w.objects(member, config[name]))
		case slices.Contains(singleBlocks, name):
			if objects := w.objects(member, config[name]); len(objects) > 0 {
				fields[camelCase(name)] = objects[0]
			}
		}
	}
	return fields
}

func (w *workloadObject) objects(list block, config *tfjson.Expression) []jsontext.Value {
	items, configs := list.items(), nestedBlocks(config)
	var objects []jsontext.Value
	for i, item := range items {
		// The plan's configuration leaves dynamic blocks out.
		var own map[string]*tfjson.Expression
		if len(configs) == len(items) {
			own = configs[i]
		}
		objects = append(objects, w.fields(item, own).json())
	}
	return objects
}

func camelCase(name string) string {
	words := strings.Split(name, "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}
