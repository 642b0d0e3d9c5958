package audit

import (
	"fmt"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// judgeDangling finds trust in what is proven not to exist. The patterns are
// only this cluster's, so another's service accounts are never judged.
func judgeDangling(b *assemble.ReportBuilder, scope index.Scope, reach *access.Report) {
	for i := range reach.Patterns {
		if grant := &reach.Patterns[i]; grant.Via == "" && !policy.Subjects(keyOf(grant)).IsPattern() {
			judgeTrustedAccount(b, grant)
		}
	}
	if !scope.IsWholeCluster() {
		return
	}
	for i := range b.Index.Roles {
		judgeTrustedProviders(b, &b.Index.Roles[i])
	}
}

func judgeTrustedAccount(b *assemble.ReportBuilder, grant *finding.Grant) {
	key, role := keyOf(grant), b.Index.Role(grant.RoleARN)
	switch users := b.Index.UsersOf(key); {
	case users.ServiceAccount != nil:
	case !users.Missing:
		entry := b.LeaveUnchecked("whether a trusted service account exists", "the input is not a whole listing; add the output of `kubectl get sa -A -o json`", key)
		entry.HidesWarning = true
	case grant.Mechanism == assume.PodIdentity:
		b.Add(finding.Finding{
			Check: finding.TrustDangling, RoleARN: grant.RoleARN, Origin: users.Association.Origin,
			Message: fmt.Sprintf("an association gives role %s to %s, which does not exist", facts.RoleName(grant.RoleARN), key),
			Notes:   []string{"whoever creates it gets the role"}, Help: "delete the association",
		}, key)
	default:
		b.Add(finding.Finding{
			Check: finding.TrustDangling, RoleARN: role.ARN, Origin: role.Origin,
			Message: chain.RoleLabel(role) + " trusts a service account that does not exist",
			Notes:   []string{"whoever creates it gets the role"}, Help: "take the subject out of the trust policy, or delete the role",
		}, key)
	}
}

func judgeTrustedProviders(b *assemble.ReportBuilder, role *facts.Role) {
	trust, err := b.Index.Policy(role)
	if err != nil || role.ARN == "" {
		return
	}
	for _, arn := range trust.Providers() {
		account, url, ok := facts.ParseProviderARN(arn)
		if !ok || !facts.IsLiteral(arn) || !trust.IsKubernetesIssuer(url) || b.Index.Provider(account, url) != nil {
			continue
		}
		if _, absent := b.Index.Covers(facts.Scope{Kind: facts.KindProviders, Account: account, Name: url}); absent {
			b.Add(finding.Finding{
				Check: finding.TrustDangling, RoleARN: role.ARN, Origin: role.Origin, AccountWide: true,
				Message: fmt.Sprintf("%s trusts the provider %s, which does not exist", chain.RoleLabel(role), url),
				Help:    "take the statement out of the trust policy, or delete the role",
			})
		}
	}
}
