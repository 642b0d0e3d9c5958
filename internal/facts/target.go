package facts

import (
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/hint"
)

// RoleKind is the Kind of a target that is an IAM role, by name or by ARN.
const RoleKind = "Role"

// TargetKinds maps each spelling of a target's kind to the kind.
var TargetKinds = map[string]string{
	"po": PodKind, "pod": PodKind, "pods": PodKind,
	"deploy": Deployment, "deployment": Deployment, "deployments": Deployment,
	"sts": StatefulSet, "statefulset": StatefulSet, "statefulsets": StatefulSet,
	"ds": DaemonSet, "daemonset": DaemonSet, "daemonsets": DaemonSet,
	"rs": ReplicaSet, "replicaset": ReplicaSet, "replicasets": ReplicaSet,
	"rc": ReplicationController, "replicationcontroller": ReplicationController, "replicationcontrollers": ReplicationController,
	"cj": CronJob, "cronjob": CronJob, "cronjobs": CronJob,
	"job": Job, "jobs": Job,
	"sa": ServiceAccountKind, "serviceaccount": ServiceAccountKind, "serviceaccounts": ServiceAccountKind,
	"role": RoleKind, "roles": RoleKind,
}

// ParseTarget reads a target as kubectl spells it, role/NAME, or a role ARN.
func ParseTarget(text string) (Ref, error) {
	const forms = "a target is pod/NAME, deploy/NAME, sts/NAME, ds/NAME, cronjob/NAME, job/NAME, sa/NAME, role/NAME or a role ARN"
	if strings.HasPrefix(text, "arn:") {
		if !IsRoleARN(text) {
			return Ref{}, hint.With(fmt.Errorf("%q is not a role ARN", text), "a role ARN looks like arn:aws:iam::111122223333:role/NAME")
		}
		return Ref{Kind: RoleKind, Name: text}, nil
	}
	spelling, name, _ := strings.Cut(text, "/")
	// `kubectl get -o name` adds the API group, as in deployment.apps/api.
	spelling, _, _ = strings.Cut(strings.ToLower(spelling), ".")
	kind, known := TargetKinds[spelling]
	switch {
	case !known || name == "":
		return Ref{}, hint.With(fmt.Errorf("cannot read target %q", text), forms)
	case kind == RoleKind:
		return Ref{Kind: kind, Name: RoleName(name)}, nil
	case strings.Contains(name, "/"):
		return Ref{}, hint.With(fmt.Errorf("cannot read target %q", text), "give the namespace with -n")
	}
	return Ref{Kind: kind, Name: name}, nil
}

// Kubectl spells the reference as kubectl takes it. The group is given where
// kubectl would otherwise take the name for a built-in kind's.
func (r Ref) Kubectl() string {
	kind := strings.ToLower(r.Kind)
	if r.Group != "" && TargetKinds[kind] != "" {
		kind += "." + r.Group
	}
	return kind + "/" + r.Name
}
