package program

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// roleAction is an action of a role, in lower case.
type roleAction struct {
	role   facts.RoleKey
	action string
}

func refusedAction(roleARN, action string) roleAction {
	return roleAction{facts.KeyOfRole(roleARN), strings.ToLower(action)}
}

// addon warns of a well-known add-on whose role is known to lack what it needs.
func (j *judge) addon(trace *chain.Trace) {
	needs := facts.AddonNeeds(trace.ServiceAccount.Name)
	if len(needs) == 0 || trace.Chain.Use.LastRole() == "" || !j.runsAddon(trace, needs[0]) {
		return
	}
	session := j.lastSession(trace)
	isAllowed := func(action string) bool { return session.Allows(policy.Call{Action: action}) != policy.No }
	isReported := func(action string) bool { return j.refused[refusedAction(session.ARN, action)] }
	// A role that may assume another may be there only to reach it.
	if !session.AllSeen() || isAllowed(policy.AssumeRole) {
		return
	}
	var missing []string
	var first policy.Call
	for _, need := range needs {
		if slices.ContainsFunc(need.Actions, isAllowed) {
			continue
		}
		if slices.ContainsFunc(need.Actions, isReported) {
			return
		}
		if missing = append(missing, strings.Join(need.Actions, " or ")); len(missing) == 1 {
			first.Action = need.Actions[0]
		}
	}
	if len(missing) == 0 {
		return
	}
	fault := finding.Finding{
		Check: finding.AddonPermissionMissing, Severity: finding.Warning, RoleARN: session.ARN,
		Message: "role " + facts.RoleName(session.ARN) + " lacks what " + needs[0].Addon + " cannot work without: " + strings.Join(missing, ", "),
		Help:    "attach the policy that the documentation of " + needs[0].Addon + " gives",
	}
	if decision := session.Evaluate(first); decision.Denied || decision.Layer != facts.IdentityPolicy {
		chain.Explain(&fault, first, decision)
	} else if seen := j.ix.PoliciesOf(session.ARN); seen != nil {
		fault.Origin = seen.Origin
	}
	trace.Report(fault)
}

// runsAddon tells the add-on from a namesake by its image or, where no workload was seen, by its namespace.
func (j *judge) runsAddon(trace *chain.Trace, need facts.AddonNeed) bool {
	switch {
	case trace.Chain.Resource != "", need.OtherClouds && j.ix.Cluster.OutsideEKS():
		return false
	case trace.Program == nil:
		return trace.Chain.Workload.Name == "" && trace.ServiceAccount.Namespace == "kube-system"
	}
	repository := facts.Repository(trace.Program.Container.Image)
	return slices.ContainsFunc(need.Images, func(name string) bool { return strings.HasSuffix("/"+repository, "/"+name) })
}
