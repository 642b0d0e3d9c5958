// Package audit is the security review: who wrongly can get a role, and what is left lying about.
package audit

import (
	"errors"
	"slices"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// Review adds to a diagnosis who can assume what, and the findings of a security review.
func Review(ix *index.Index, scope index.Scope) (*finding.Report, error) {
	reach, err := access.ListForAudit(ix, scope)
	if err != nil {
		return nil, err
	}
	report, err := diagnose.Doctor(ix, scope)
	// An account's roles can be reviewed with none of the cluster's objects.
	if errors.Is(err, assemble.ErrNothingToExamine) && len(ix.Roles) > 0 {
		report, err = &finding.Report{}, nil
	}
	if err != nil {
		return nil, err
	}
	b := assemble.New(ix)
	judgePrivilege(b, reach)
	judgeDangling(b, scope, reach)
	judgeUnused(b, scope, report.Identities, reach)
	judgeStaticKeys(b, scope, report.Findings)
	if scope.IsWholeCluster() {
		judgeProviders(b)
	}
	own := b.Finish()
	report.Findings = append(withoutRepeats(report.Findings, own.Findings), own.Findings...)
	report.Unchecked = join(report.Unchecked, reach.Unchecked, own.Unchecked)
	report.Grants, report.Issuer = append([]finding.Grant{}, reach.Grants...), ix.Cluster.Issuer
	report.Summary.Incomplete = report.Summary.Incomplete || reach.Summary.Incomplete
	for i := range report.Findings {
		if fault := &report.Findings[i]; fault.Check == finding.ProviderQuota {
			fault.AccountWide = true
		}
	}
	report.Finish()
	return report, nil
}

// withoutRepeats drops the unused associations that the review reports as dangling.
func withoutRepeats(diagnosed, own []finding.Finding) []finding.Finding {
	dangling := map[[2]string]bool{}
	for i := range own {
		if fault := &own[i]; fault.Check == finding.TrustDangling && len(fault.ServiceAccounts) > 0 {
			dangling[[2]string{fault.RoleARN, fault.ServiceAccounts[0]}] = true
		}
	}
	return slices.DeleteFunc(diagnosed, func(fault finding.Finding) bool {
		return fault.Check == finding.AssociationUnused && dangling[[2]string{fault.RoleARN, fault.ServiceAccounts[0]}]
	})
}

// join has each entry once, as not judged if it is so in any of the lists.
func join(lists ...[]finding.Unchecked) []finding.Unchecked {
	var joined []finding.Unchecked
	position := map[[2]string]int{}
	for _, entry := range slices.Concat(lists...) {
		at, seen := position[[2]string{entry.What, entry.Why}]
		if !seen {
			position[[2]string{entry.What, entry.Why}], joined = len(joined), append(joined, entry)
			continue
		}
		joined[at].NotJudged = joined[at].NotJudged || entry.NotJudged
		joined[at].HidesWarning = joined[at].HidesWarning || entry.HidesWarning
		if len(joined[at].Items) == 0 {
			joined[at].Items = entry.Items
		}
	}
	return joined
}

func keyOf(grant *finding.Grant) facts.Key {
	return facts.Key{Namespace: grant.Namespace, Name: grant.ServiceAccount}
}
