package diagnose

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// noteGaps says what the verdicts are not about.
func noteGaps(b *assemble.ReportBuilder, scope index.Scope, accounts []*index.ServiceAccountUsers) {
	b.NoteCoverage()
	b.NoteUnjudged(scope, accounts)
	if len(scope.Targets) == 0 {
		noteRemovals(b)
	}
	failed := func(kind facts.Kind) bool {
		return slices.ContainsFunc(b.Index.Coverage, func(c facts.Coverage) bool { return c.Kind == kind && c.Gap != "" })
	}
	if !b.Index.SawPods() && !failed(facts.KindPods) && slices.ContainsFunc(accounts, mayHavePods) {
		b.LeaveUnchecked(assemble.KindName(facts.KindPods), "they are not in the input, so the verdicts are about the pods that would be created")
	}
	if !failed(facts.KindAssociations) {
		noteUnseenAssociations(b, accounts)
	}
	for _, s := range accounts {
		if s.Key.Namespace == "" && scope.Namespace == "" {
			b.LeaveUnchecked("the namespace", "some manifests name none; give it with -n")
			break
		}
	}
	if len(scope.Targets) == 0 {
		noteOutOfScope(b, scope)
	}
	for i := range b.Index.Roles {
		if role := &b.Index.Roles[i]; role.ARN == "" {
			b.LeaveUnchecked(role.Origin.File, "a bare policy names no role; judge it with `irsactl trust`, or give the output of `aws iam get-role`")
		}
	}
	noteOutsideTheChain(b)
}

// mayHavePods is false for what only manifests or a plan describe, whose pods are yet to be created.
func mayHavePods(s *index.ServiceAccountUsers) bool {
	return s.ServiceAccount != nil && !s.ServiceAccount.Proposed ||
		slices.ContainsFunc(s.Pods, func(p index.PodOrTemplate) bool { return p.Workload != nil && !p.Workload.Proposed })
}

// noteUnseenAssociations is silent where every workload has a role and nothing speaks of Pod Identity.
func noteUnseenAssociations(b *assemble.ReportBuilder, accounts []*index.ServiceAccountUsers) {
	ix := b.Index
	hasPodIdentity := len(ix.Associations)+len(ix.VagueAssociations) > 0 || ix.AgentDeployed ||
		slices.ContainsFunc(ix.Roles, func(role facts.Role) bool { return strings.Contains(role.Trust, facts.PodIdentityService) })
	for _, s := range accounts {
		mayHaveOne := hasPodIdentity || !s.IsBound() && (len(s.Pods) > 0 || len(b.Report.Identities) == 0)
		if record, known := ix.AssociationsKnown(s.Key); !known && s.Association == nil && mayHaveOne {
			b.LeaveUnchecked(assemble.KindName(facts.KindAssociations), record.Gap)
			return
		}
	}
}

// noteOutOfScope names the bindings in saved output that -n leaves out.
func noteOutOfScope(b *assemble.ReportBuilder, scope index.Scope) {
	note := func(key facts.Key, origin facts.Origin) {
		if origin.File != "" && !scope.Includes(key.Namespace, key.Name) {
			b.LeaveUnchecked("the chains", "-n limits the run to "+scope.Namespace+"; add -A to judge every namespace", key)
		}
	}
	for i := range b.Index.ServiceAccounts {
		if account := &b.Index.ServiceAccounts[i]; account.Annotations[facts.RoleAnnotation] != "" {
			note(account.Key, account.Origin)
		}
	}
	for i := range b.Index.Associations {
		note(b.Index.Associations[i].Key, b.Index.Associations[i].Origin)
	}
}

// noteOutsideTheChain names what no chain shows, less what was learnt of it anyway.
func noteOutsideTheChain(b *assemble.ReportBuilder) {
	anyChain := func(is func(finding.Chain) bool) bool {
		return slices.ContainsFunc(b.Report.Identities, func(i finding.Identity) bool { return slices.ContainsFunc(i.Chains, is) })
	}
	wasRead := func(kind facts.Kind) bool {
		return slices.ContainsFunc(b.Index.Coverage, func(c facts.Coverage) bool { return c.Kind == kind && c.Gap == "" && !c.Deleted })
	}
	what, why := "the network, organisation policies and the node's role", "they lie outside the chain"
	if wasRead(facts.KindNetworkPolicies) || anyChain(hasNetworkLink) {
		what = "the rest of " + what
	}
	var flags []string
	switch {
	case len(b.Index.Images) > 0:
		// An image that was read in vain has an entry of its own.
		if len(b.Report.UnreadImages) > 0 || anyChain(lacksWorkload) {
			what = "other SDKs, " + what
		}
	case len(b.Report.Identities) == 0 || anyChain(func(c finding.Chain) bool { return !c.SDKSeen }):
		what, flags = "SDKs, "+what, append(flags, "--images")
	}
	if !wasRead(facts.KindLogs) {
		flags = append(flags, "--log")
	}
	if len(flags) > 0 {
		why += "; doctor looks further with " + strings.Join(flags, " or ")
	}
	b.LeaveUnchecked(what, why).Everywhere = true
}

func hasNetworkLink(c finding.Chain) bool {
	return slices.ContainsFunc(c.Links, func(link finding.Link) bool { return link.Name == chain.LinkNetwork })
}

func lacksWorkload(c finding.Chain) bool { return c.Workload.Name == "" }
