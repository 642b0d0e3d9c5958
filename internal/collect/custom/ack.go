package custom

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

const ackGroup = "services.k8s.aws"

// ACKRoleMaps are the names of the ConfigMaps from which ACK takes roles.
var ACKRoleMaps = []string{"ack-role-account-map", "ack-role-team-map"}

func readRoleSelector(o *object, r *facts.Resource) {
	role := o.spec().key("arn")
	asked := request(facts.FromController, role)
	asked.Hops = []facts.Hop{{RoleARN: role.required(), Field: role.field()}}
	r.Requests = append(r.Requests, asked)
	for _, selector := range o.spec().key("resourceTypeSelector").items() {
		r.Services = append(r.Services, strings.TrimSuffix(selector.key("group").text(), "."+ackGroup))
	}
	slices.Sort(r.Services)
	r.Services = slices.Compact(r.Services)
	// A selector with no group matches every service.
	if slices.Contains(r.Services, "") {
		r.Services = nil
	}
}

// ACKNamespace returns false for a Namespace whose annotations choose no role for ACK.
func ACKNamespace(name string, annotations map[string]string, at facts.Origin) (facts.Resource, bool) {
	ids := map[string]string{}
	for _, key := range []string{"owner-account-id", "team-id"} {
		if id := annotations[ackGroup+"/"+key]; id != "" {
			ids[key] = secret.Redact(id)
		}
	}
	if len(ids) == 0 {
		return facts.Resource{}, false
	}
	key := facts.Key{Name: name}
	return facts.Resource{Key: key, Kind: "Namespace", ClusterScoped: true, Controller: facts.ACK, RoleMap: ids, Origin: at}, true
}

// ACKRoleMap returns false for a ConfigMap that is not one of ACKRoleMaps.
func ACKRoleMap(key facts.Key, data map[string]string, at facts.Origin) (facts.Resource, bool) {
	if !slices.Contains(ACKRoleMaps, key.Name) {
		return facts.Resource{}, false
	}
	roles := map[string]string{}
	for id, role := range data {
		if strings.HasPrefix(role, "arn:") {
			roles[id] = secret.Redact(role)
		}
	}
	return facts.Resource{Key: key, Kind: facts.ConfigMapKind, Controller: facts.ACK, RoleMap: roles, Origin: at}, true
}
