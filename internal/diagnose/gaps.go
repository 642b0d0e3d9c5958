package diagnose

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// OutsideTheChain is the What of the entry that every diagnosis has.
const OutsideTheChain = "the SDK's version, the network, organisation policies and the node's role"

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
	for _, unchecked := range b.report.Unchecked {
		told[unchecked.Why] = true
	}
	for _, record := range b.Coverage {
		if record.Gap == "" || len(kinds) > 0 && !slices.Contains(kinds, record.Kind) && !record.Essential {
			continue
		}
		b.report.Summary.Incomplete = b.report.Summary.Incomplete || record.Essential
		if !told[record.Gap] || record.Essential {
			b.leaveUnchecked(kindName(record.Kind), record.Gap)
		}
	}
}

// noteGaps says what the verdicts are not about.
func (b *builder) noteGaps(scope Scope, subjects []*subject) {
	b.noteCoverage()
	b.noteUnjudged(scope, subjects)
	if len(scope.Targets) == 0 {
		b.noteRemovals()
	}
	failed := func(kind facts.Kind) bool {
		return slices.ContainsFunc(b.Coverage, func(c facts.Coverage) bool { return c.Kind == kind && c.Gap != "" })
	}
	if !b.SawPods() && !failed(facts.KindPods) {
		b.leaveUnchecked(kindName(facts.KindPods), "they are not in the input, so the verdicts are about the pods that would be created")
	}
	if !failed(facts.KindAssociations) {
		for _, s := range subjects {
			if record, known := b.AssociationsKnown(s.key); !known && s.association == nil {
				b.leaveUnchecked(kindName(facts.KindAssociations), record.Gap)
				break
			}
		}
	}
	for _, s := range subjects {
		if s.key.Namespace == "" && scope.Namespace == "" {
			b.leaveUnchecked("the namespace", "some manifests name none; give it with -n")
			break
		}
	}
	if len(scope.Targets) == 0 {
		b.noteOutOfScope(scope)
	}
	for i := range b.Roles {
		if role := &b.Roles[i]; role.ARN == "" {
			b.leaveUnchecked(role.Origin.File, "a bare policy names no role; judge it with `irsactl trust`, or give the output of `aws iam get-role`")
		}
	}
	b.leaveUnchecked(OutsideTheChain, "they lie outside the chain; if a pod still fails, give its error to `irsactl explain`, or run `irsactl probe`")
}

// noteOutOfScope names the bindings in saved output that -n leaves out.
func (b *builder) noteOutOfScope(scope Scope) {
	note := func(key facts.Key, origin facts.Origin) {
		if origin.File != "" && !scope.includes(key.Namespace, key.Name) {
			b.leaveUnchecked("the chains", "-n limits the run to "+scope.Namespace+"; add -A to judge every namespace", key)
		}
	}
	for i := range b.ServiceAccounts {
		if account := &b.ServiceAccounts[i]; account.Annotations[facts.RoleAnnotation] != "" {
			note(account.Key, account.Origin)
		}
	}
	for i := range b.Associations {
		note(b.Associations[i].Key, b.Associations[i].Origin)
	}
}

// noteUnlisted says which of the account's listings are not whole, and counts
// those that were tried and failed. Files answer for what they hold.
func (b *builder) noteUnlisted(kinds ...facts.Kind) (failed int) {
	for _, kind := range kinds {
		scope := facts.Scope{Kind: kind}
		if kind == facts.KindRoles || kind == facts.KindProviders {
			scope.Account = b.Cluster.Account
		}
		record, complete := b.coverage.Covers(scope)
		switch {
		case complete:
		case record.Gap != "":
			failed++
			b.leaveUnchecked(kindName(kind), record.Gap)
		default:
			b.leaveUnchecked("other "+kindName(kind), "the input is not a whole listing")
		}
	}
	return failed
}

// SawPods reports whether the facts hold pods, or a listing that found none.
func (f *Facts) SawPods() bool {
	return len(f.Pods) > 0 || slices.ContainsFunc(f.Coverage, func(c facts.Coverage) bool { return c.Kind == facts.KindPods && c.Gap == "" })
}
