package diagnose

import (
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/sets"
)

// AllowedSubjects is a set of ServiceAccounts that a policy admits.
type AllowedSubjects struct {
	Mechanism assume.Mechanism `json:"mechanism"`
	// Provider is the OIDC provider's ARN, under IRSA.
	Provider       string          `json:"provider,omitempty"`
	Namespace      string          `json:"namespace"`
	ServiceAccount string          `json:"serviceAccount"`
	Verdict        finding.Verdict `json:"verdict"`
	// Caveat says what an unknown verdict depends on, or that some are left out.
	Caveat string `json:"caveat,omitempty"`
}

// TrustReport is the answer of `trust`.
type TrustReport struct {
	*finding.Report
	RoleARN string            `json:"roleArn"`
	Admits  []AllowedSubjects `json:"admits"`
	// OtherPrincipals are trusted too, and are not Kubernetes's.
	OtherPrincipals []string `json:"otherPrincipals"`
}

// CheckTrust judges one trust policy, and nothing else of the chain.
func CheckTrust(ix *index.Index, query chain.TrustQuery) *TrustReport {
	b, trace := assemble.New(ix), chain.FollowQuery(ix, query)
	if query.ServiceAccount == (facts.Key{}) {
		for _, fault := range trace.Findings {
			b.Add(fault)
		}
		for _, unchecked := range trace.Unchecked {
			b.LeaveUnchecked(unchecked.What, unchecked.Why).NotJudged = true
		}
	} else {
		b.AddIdentity(&index.ServiceAccountUsers{Key: query.ServiceAccount}, []*chain.Trace{trace})
	}
	b.LeaveUnchecked("the provider, the binding and the pods", "only the policy is on trial; `irsactl doctor` follows the whole chain")
	report := &TrustReport{Report: b.Finish(), RoleARN: query.Role.ARN}
	if parsed, err := ix.Policy(query.Role); err == nil {
		report.Admits, report.OtherPrincipals = describe(ix, parsed)
	}
	return report
}

// describe says whom a policy admits, of any cluster.
func describe(ix *index.Index, parsed *policy.Policy) (admits []AllowedSubjects, others []string) {
	described := map[string]bool{facts.PodIdentityService: true}
	for _, arn := range parsed.Providers() {
		account, issuer, ok := facts.ParseProviderARN(arn)
		if !ok || !parsed.IsKubernetesIssuer(issuer) && issuer != facts.IssuerKey(ix.Cluster.Issuer) {
			continue
		}
		described[arn] = true
		for _, grant := range chain.GrantsFor(parsed, policy.WebIdentity{Account: account, Issuer: issuer, Now: ix.Now}, chain.AudiencesIn(parsed)) {
			verdict, caveat := chain.JudgeGrant(grant)
			admits = append(admits, AllowedSubjects{assume.IRSA, arn, grant.Namespace, grant.Name, verdict, caveat})
		}
	}
	for _, s := range parsed.Statements {
		for _, principal := range s.Principals {
			if !s.Deny && !described[principal.Text] {
				others = append(others, strings.TrimSpace(principal.Type+" "+principal.Text))
			}
		}
	}
	return append(admits, podIdentityAdmissions(ix, parsed)...), sets.Sorted(others)
}

// podIdentityAdmissions returns whom an association could give the role to.
func podIdentityAdmissions(ix *index.Index, parsed *policy.Policy) []AllowedSubjects {
	var admits []AllowedSubjects
	for _, grant := range parsed.PodIdentityGrants(policy.PodIdentity{Cluster: ix.Cluster, Now: ix.Now}) {
		verdict, caveat := chain.JudgeGrant(grant)
		admits = append(admits, AllowedSubjects{Mechanism: assume.PodIdentity, Namespace: grant.Namespace, ServiceAccount: grant.Name, Verdict: verdict, Caveat: caveat})
	}
	return admits
}
