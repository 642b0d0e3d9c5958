package diagnose

import (
	"slices"

	"github.com/irsactl/irsactl/internal/assemble"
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
	if !b.Index.SawPods() && !failed(facts.KindPods) {
		b.LeaveUnchecked(assemble.KindName(facts.KindPods), "they are not in the input, so the verdicts are about the pods that would be created")
	}
	if !failed(facts.KindAssociations) {
		for _, s := range accounts {
			if record, known := b.Index.AssociationsKnown(s.Key); !known && s.Association == nil {
				b.LeaveUnchecked(assemble.KindName(facts.KindAssociations), record.Gap)
				break
			}
		}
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

// noteOutsideTheChain names what no chain shows, and what was done to learn of it anyway.
func noteOutsideTheChain(b *assemble.ReportBuilder) {
	what := "the network beyond the cluster, organisation policies and the node's role"
	sawEverySDK := len(b.Report.Identities) > 0 && !slices.ContainsFunc(b.Report.Identities, func(i finding.Identity) bool {
		return slices.ContainsFunc(i.Chains, func(c finding.Chain) bool { return !c.SDKSeen })
	})
	why := "they lie outside the chain"
	if !sawEverySDK {
		what = "the SDK's version, the network, organisation policies and the node's role"
		if len(b.Index.Images) == 0 {
			why += "; --images reads the SDKs"
		}
	}
	if !slices.ContainsFunc(b.Index.Coverage, func(c facts.Coverage) bool { return c.Kind == facts.KindLogs && c.Gap == "" }) {
		why += "; if a pod still fails, name it as a live target or give its log with --log"
	}
	b.LeaveUnchecked(what, why).Everywhere = true
}
