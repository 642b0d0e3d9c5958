package controller

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
)

const namespaceKind = "Namespace"

func (j *judge) ack(resource *facts.Resource) {
	if resource.Kind == facts.ConfigMapKind {
		return
	}
	installations := slices.DeleteFunc(slices.Clone(j.installationsOf(facts.ACK)), func(i *Installation) bool {
		if resource.Kind == namespaceKind {
			return !slices.Contains(strings.Split(i.flag("watch-namespace", resource.Name), ","), resource.Name)
		}
		return len(resource.Services) > 0 && !slices.Contains(resource.Services, i.settings.Service)
	})
	// EKS can run ACK outside the cluster, with a role that no pod has.
	if _, isAbsent := j.whyUnseen(facts.ACK); isAbsent && len(installations) == 0 {
		j.start(resource).LeaveUnchecked("ACK's roles", "no pod of an ACK controller serves them; EKS may run it outside the cluster")
		return
	}
	j.forEach(installations, []*facts.Resource{resource}, func(r *request) {
		if resource.Kind == namespaceKind {
			r.roleMap()
		} else {
			r.roleSelector(&resource.Requests[0])
		}
	})
}

func (r *request) roleSelector(asked *facts.CredentialRequest) {
	switch {
	case r.Controller.hasGate("IAMRoleSelector"):
		r.ambient(asked)
	case facts.IsUnresolved(r.Controller.flag("feature-gates", "")):
		r.Unknown(chain.LinkResource, "the controller's --feature-gates are not known")
	default:
		r.misconfigured(asked.Setting, "is never used, since "+r.Controller.String()+" lacks its feature gate",
			"start the controller with --feature-gates=IAMRoleSelector=true and --enable-carm=false")
	}
}

// roleMap follows a namespace's annotation to a role in one of ACK's ConfigMaps.
func (r *request) roleMap() {
	ack := r.Controller
	annotation, mapName := "owner-account-id", "ack-role-account-map"
	if ack.hasGate("TeamLevelCARM") && r.resource.RoleMap["team-id"] != "" {
		annotation, mapName = "team-id", "ack-role-team-map"
	}
	id := r.resource.RoleMap[annotation]
	if id == "" || ack.flag("enable-carm", "true") == "false" {
		r.needsNoRole = true
		return
	}
	roles := r.ix.Resource(ack.flag("system-namespace", "ack-system"), facts.Ref{Kind: facts.ConfigMapKind, Name: mapName})
	if roles == nil {
		r.Unknown(chain.LinkResource, "the ConfigMap "+mapName+" in "+ack.flag("system-namespace", "ack-system")+" was not seen")
		return
	}
	key := id
	if byService := ack.settings.Service + "." + id; ack.hasGate("ServiceLevelCARM") && roles.RoleMap[byService] != "" {
		key = byService
	}
	setting := facts.Field{Path: "metadata.annotations.services.k8s.aws/" + annotation}
	if roles.RoleMap[key] == "" {
		r.misconfigured(setting, "names "+id+", for which "+nameOf(roles)+" has no role", "add the key "+id+" to the ConfigMap, with a role's ARN")
		return
	}
	r.OK(chain.LinkResource, "takes its role from "+nameOf(roles))
	if own, has := r.ownCredentials(setting); has {
		r.resource = roles
		r.followOn(own, r.hops(facts.Hop{RoleARN: roles.RoleMap[key], Field: facts.Field{Path: "data." + key}})...)
	}
}
