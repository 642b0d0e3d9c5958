package diagnose

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/quota"
)

// checkUnboundRole reports whom a role admits that no ServiceAccount is bound to.
// Any pod can project a token and name it, for any audience that the provider takes.
func checkUnboundRole(b *assemble.ReportBuilder, role *facts.Role) {
	parsed, err := b.Index.Policy(role)
	switch {
	case b.IrsaUsers[role] != nil:
		return
	case err != nil && (role.Federated || role.Trust != ""):
		entry := b.LeaveUnchecked("whom a role admits", err.Error())
		entry.HidesWarning, entry.Items = true, append(entry.Items, strings.TrimPrefix(chain.RoleLabel(role), "role "))
		return
	case err != nil || !parsed.MayTrustTokens():
		return
	// A repeated key is the one cause, where a chain has reported it.
	case len(parsed.Duplicates) > 0 && slices.ContainsFunc(b.Report.Findings, func(fault finding.Finding) bool {
		return fault.Check == finding.TrustDuplicateKey && fault.RoleARN == role.ARN
	}):
		return
	}
	for _, token := range chain.ClusterTokens(b.Index, role, parsed) {
		audiences, _ := chain.AcceptedAudiences(b.Index, token, parsed)
		if fault := chain.TooBroad(role, chain.GrantsFor(parsed, token, audiences), token.Issuer); fault.Check != "" {
			b.Add(fault)
		}
	}
}

// judgeRoles finds what is wrong with roles and providers that no identity leads to.
func judgeRoles(b *assemble.ReportBuilder, scope index.Scope) {
	for _, target := range scope.Targets {
		if target.Kind == facts.RoleKind {
			for _, role := range b.Index.RolesNamed(target) {
				checkUnboundRole(b, role)
			}
		}
	}
	if len(scope.Targets) > 0 {
		return
	}
	for i := range b.Index.Roles {
		role := &b.Index.Roles[i]
		// IAM stores no policy with a repeated key, so only those of files are checked for one.
		fromFile := role.Planned || role.ARN == ""
		if fromFile {
			parsed, err := b.Index.Policy(role)
			if fault, isFault := chain.PolicyFault(role, parsed, err); isFault {
				b.Add(fault)
				continue
			}
			if err == nil && role.Origin.Address != "" {
				checkLiteralKey(b, role, parsed)
			}
		}
		if fromFile || scope.Namespace == "" {
			checkUnboundRole(b, role)
		}
	}
	judgeDestroyedProviders(b)
}

// checkLiteralKey reports a ${…} in a key of a plan or a template, unless a chain has.
func checkLiteralKey(b *assemble.ReportBuilder, role *facts.Role, parsed *policy.Policy) {
	fault, found := chain.LiteralKey(role, parsed)
	if found && !slices.ContainsFunc(b.Report.Findings, func(other finding.Finding) bool {
		return other.Check == fault.Check && other.RoleARN == role.ARN
	}) {
		b.Add(fault)
	}
}

// judgeDestroyedProviders covers the ServiceAccounts that a plan would cut off
// and that the input does not show.
func judgeDestroyedProviders(b *assemble.ReportBuilder) {
	if _, allSeen := b.Index.Covers(facts.Scope{Kind: facts.KindServiceAccounts}); allSeen {
		return
	}
	for _, record := range b.Index.Coverage {
		if record.Deleted && record.Kind == facts.KindProviders && record.Name == facts.IssuerKey(b.Index.Cluster.Issuer) && b.Index.Provider(record.Account, record.Name) == nil {
			for _, fault := range chain.CheckProvider(b.Index, record.Account, facts.STSAudience).Findings {
				b.Add(fault)
			}
		}
	}
}

// judgeQuotas reports on the roles that identities use, and on what a plan changes.
func judgeQuotas(b *assemble.ReportBuilder, scope index.Scope) {
	statementSize := quota.StatementSize(b.Index)
	for i := range b.Index.Roles {
		role := &b.Index.Roles[i]
		users := b.IrsaUsers[role]
		if users == nil && (!role.Planned || len(scope.Targets) > 0) {
			continue
		}
		// Measuring tries to merge the statements, which is slow, and most policies have room.
		if role.Size()+statementSize <= quota.TrustSize(b.Index, facts.AccountOf(role.ARN)).Quota {
			continue
		}
		if fault, found := quota.TrustSizeFinding(role, quota.MeasureTrust(b.Index, role, statementSize)); found && (users != nil || fault.Severity == finding.Error) {
			b.Add(fault, users...)
		}
	}
	if len(scope.Targets) > 0 {
		return
	}
	for account := range b.Index.AccountsWithProviders() {
		if fault, found := quota.ProviderQuotaFinding(b.Index, account); found {
			b.Add(fault)
		}
	}
}
