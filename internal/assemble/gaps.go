package assemble

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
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
	facts.KindPolicies:        "permission policies",
	facts.KindProviders:       "OIDC providers",
	facts.KindNetworkPolicies: "network policies",
	facts.KindNetwork:         "the cluster's DNS and CNI",
	facts.KindCloudTrail:      "CloudTrail",
	facts.KindRBAC:            "RBAC",
	facts.KindVolumes:         "persistent volumes",
	facts.KindResources:       "resources that borrow a token",
}

// KindName names a kind of fact in a report.
func KindName(kind facts.Kind) string { return cmp.Or(kindNames[kind], string(kind)) }

// NoteCoverage lists the reads of the given kinds, or of any, that failed.
func (b *ReportBuilder) NoteCoverage(kinds ...facts.Kind) {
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
			b.LeaveUnchecked(KindName(record.Kind), record.Gap)
		}
	}
}

// markNotGiven marks what one look at the cluster and its account would settle.
func (b *ReportBuilder) markNotGiven() {
	b.Report.LacksIAM = len(b.Index.Roles) == 0
	for i := range b.Report.Unchecked {
		entry := &b.Report.Unchecked[i]
		entry.NotGiven = !entry.NotJudged && strings.Contains(entry.Why, index.NotInInput)
	}
}

// NoteUnlisted says which of the account's listings are not whole, and counts
// those that were tried and failed. Files answer for what they hold.
func (b *ReportBuilder) NoteUnlisted(kinds ...facts.Kind) (failed int) {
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
			b.LeaveUnchecked(KindName(kind), record.Gap)
		default:
			b.LeaveUnchecked("other "+KindName(kind), "the input is not a whole listing")
		}
	}
	return failed
}
