package facts

import (
	"slices"
	"strings"
)

// RoleKind is the Kind of a target that is an IAM role, by name or by ARN.
const RoleKind = "Role"

// bareKinds are what a target's kind means when it is given with no group.
var bareKinds = []string{
	PodKind, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, CronJob, Job, ServiceAccountKind, RoleKind,
}

// Kubectl spells the reference as kubectl takes it. The group is given where
// kubectl would otherwise take the name for a built-in kind's.
func (r Ref) Kubectl() string {
	kind := strings.ToLower(r.Kind)
	if r.Group != "" && slices.ContainsFunc(bareKinds, func(bare string) bool { return strings.EqualFold(bare, kind) }) {
		kind += "." + r.Group
	}
	return kind + "/" + r.Name
}
