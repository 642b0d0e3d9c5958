package container

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// lostRole returns the chain by which a run that now has no role had one before the change, or nil.
func lostRole(ix *index.Index, s *index.ServiceAccountUsers, r index.PodOrTemplate) *finding.Chain {
	before := ix.BeforeChange()
	if before == nil {
		return nil
	}
	var traces []*chain.Trace
	for _, was := range before.UsersOfWorkload(s.Key.Namespace, r.Owner) {
		at := slices.IndexFunc(was.Pods, func(old index.PodOrTemplate) bool { return old.Owner == r.Owner })
		traces = append(traces, CheckPod(before.Index, was, was.Pods[at])...)
	}
	// With no workload in a whole listing, the binding is only being cleared away.
	isIdle := len(s.Pods)+len(s.Unread) == 0 && ix.UnlistedWorkloads(s.Key.Namespace) == ""
	if was := before.ByKey[s.Key]; len(traces) == 0 && was != nil && was.IsBound() && !isIdle {
		traces = CheckPod(before.Index, was, index.PodOrTemplate{})
	}
	for _, trace := range traces {
		if trace.Chain.Effective != assume.NoMechanism && trace.Chain.Verdict != finding.Broken {
			return &trace.Chain
		}
	}
	return nil
}

func (check *containerCheck) reportLost(lost *finding.Chain) {
	s, who := check.users, check.place()
	if check.pod.Owner.Name == "" {
		who = s.Key.String()
	}
	fault := finding.Finding{
		Check:   finding.IdentityRemoved,
		Message: fmt.Sprintf("%s has role %s now, and none after the change", who, facts.RoleName(cmp.Or(lost.RoleARN, "(not seen)"))),
		RoleARN: lost.RoleARN,
		Origin:  check.bindingOrigin(),
		Help:    "keep the binding; if the removal is meant, pass --ignore " + string(finding.IdentityRemoved) + "=" + s.Key.String(),
	}
	record, associationsKnown := check.ix.AssociationsKnown(s.Key)
	switch was := check.ix.BeforeChange().ByKey[s.Key]; {
	case record.Deleted:
		fault.Origin, fault.Notes = record.Origin, []string{"the plan deletes its association"}
	case was == nil || !was.IsBound():
		fault.Origin, fault.Notes = check.pod.Origin(), []string{"it would run as " + s.Key.String() + ", which has no binding"}
	case s.EmptyAnnotation() != "":
		fault.Notes = []string{s.EmptyAnnotation() + ", as when a chart's value is not set"}
	default:
		fault.Notes = []string{"the role annotation is gone"}
	}
	doubt := ""
	switch {
	case !associationsKnown:
		doubt = "an association could give it another, and the associations were not seen"
	case lost.Verdict != finding.OK:
		doubt = "whether the role works now is not known"
	case check.pod.Owner.Name == "":
		doubt = "no workload that runs as it was seen"
	}
	if doubt == "" {
		check.Fail(chain.LinkBinding, fault)
		return
	}
	fault.Notes = append(fault.Notes, doubt)
	check.Warn(chain.LinkBinding, fault)
}
