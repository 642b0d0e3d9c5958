package diagnose

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

var kindNames = map[facts.Kind]string{
	facts.KindIssuer:          "the cluster's issuer",
	facts.KindCluster:         "the EKS cluster",
	facts.KindClusters:        "other clusters",
	facts.KindServiceAccounts: "service accounts",
	facts.KindAgents:          "the Pod Identity agent",
	facts.KindAssociations:    "Pod Identity associations",
	facts.KindAddons:          "add-ons",
	facts.KindFargateProfiles: "Fargate profiles",
	facts.KindRoles:           "IAM roles",
	facts.KindProviders:       "OIDC providers",
	facts.KindVolumes:         "persistent volumes",
	facts.KindResources:       "resources that borrow a token",
}

func kindName(kind facts.Kind) string { return cmp.Or(kindNames[kind], string(kind)) }

// noteCoverage lists the reads of the given kinds, or of any, that failed.
func (b *builder) noteCoverage(kinds ...facts.Kind) {
	told := map[string]bool{}
	for _, unchecked := range b.Report.Unchecked {
		told[unchecked.Why] = true
	}
	for _, record := range b.Index.Coverage {
		if record.Gap == "" || len(kinds) > 0 && !slices.Contains(kinds, record.Kind) && !record.Essential {
			continue
		}
		b.Report.Summary.Incomplete = b.Report.Summary.Incomplete || record.Essential
		if !told[record.Gap] || record.Essential {
			b.LeaveUnchecked(kindName(record.Kind), record.Gap)
		}
	}
}

// noteGaps says what the verdicts are not about.
func noteGaps(b *builder, scope Scope, subjects []*ServiceAccountUsers) {
	b.noteCoverage()
	b.noteUnjudged(scope, subjects)
	if len(scope.Targets) == 0 {
		noteRemovals(b)
	}
	failed := func(kind facts.Kind) bool {
		return slices.ContainsFunc(b.Index.Coverage, func(c facts.Coverage) bool { return c.Kind == kind && c.Gap != "" })
	}
	if !b.Index.SawPods() && !failed(facts.KindPods) {
		b.LeaveUnchecked(kindName(facts.KindPods), "they are not in the input, so the verdicts are about the pods that would be created")
	}
	if !failed(facts.KindAssociations) {
		for _, s := range subjects {
			if record, known := b.Index.AssociationsKnown(s.Key); !known && s.association == nil {
				b.LeaveUnchecked(kindName(facts.KindAssociations), record.Gap)
				break
			}
		}
	}
	for _, s := range subjects {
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
	b.LeaveUnchecked("the SDK's version, the network, organisation policies and the node's role",
		"they lie outside the chain; if a pod still fails, give its error to `irsactl explain`, or run `irsactl probe`").Everywhere = true
}

// noteOutOfScope names the bindings in saved output that -n leaves out.
func noteOutOfScope(b *builder, scope Scope) {
	note := func(key facts.Key, origin facts.Origin) {
		if origin.File != "" && !scope.includes(key.Namespace, key.Name) {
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

// noteUnlisted says which of the account's listings are not whole, and counts
// those that were tried and failed. Files answer for what they hold.
func (b *builder) noteUnlisted(kinds ...facts.Kind) (failed int) {
	for _, kind := range kinds {
		scope := facts.Scope{Kind: kind}
		if kind == facts.KindRoles || kind == facts.KindProviders {
			scope.Account = b.Index.Cluster.Account
		}
		record, complete := b.Index.Recorded(scope)
		switch {
		case complete:
		case record.Gap != "":
			failed++
			b.LeaveUnchecked(kindName(kind), record.Gap)
		default:
			b.LeaveUnchecked("other "+kindName(kind), "the input is not a whole listing")
		}
	}
	return failed
}

// SawPods reports whether the facts hold pods, or a listing that found none.
func (ix *Index) SawPods() bool {
	return len(ix.Pods) > 0 || slices.ContainsFunc(ix.Coverage, func(c facts.Coverage) bool { return c.Kind == facts.KindPods && c.Gap == "" })
}
