package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// AllowedSubjects is a set of ServiceAccounts that a policy admits.
type AllowedSubjects struct {
	Mechanism Mechanism `json:"mechanism"`
	// Provider is the OIDC provider's ARN, under IRSA.
	Provider       string  `json:"provider,omitempty"`
	Namespace      string  `json:"namespace"`
	ServiceAccount string  `json:"serviceAccount"`
	Verdict        Verdict `json:"verdict"`
	// Caveat says what an unknown verdict depends on, or that some are left out.
	Caveat string `json:"caveat,omitempty"`
}

// TrustReport is the answer of `trust`.
type TrustReport struct {
	*Report
	RoleARN string            `json:"roleArn"`
	Admits  []AllowedSubjects `json:"admits"`
	// OtherPrincipals are trusted too, and are not Kubernetes's.
	OtherPrincipals []string `json:"otherPrincipals"`
}

// CheckTrust judges one trust policy, and nothing else of the chain.
func CheckTrust(ix *Index, query TrustQuery) *TrustReport {
	b, trace := newBuilder(ix), FollowQuery(ix, query)
	if query.ServiceAccount == (facts.Key{}) {
		for _, fault := range trace.Findings {
			b.Add(fault)
		}
		for _, unchecked := range trace.Unchecked {
			b.LeaveUnchecked(unchecked.What, unchecked.Why).NotJudged = true
		}
	} else {
		b.addIdentity(&ServiceAccountUsers{Key: query.ServiceAccount}, []*Trace{trace})
	}
	b.LeaveUnchecked("the provider, the binding and the pods", "only the policy is on trial; `irsactl doctor` follows the whole chain")
	report := &TrustReport{Report: b.Finish(), RoleARN: query.Role.ARN}
	if parsed, err := ix.Policy(query.Role); err == nil {
		report.Admits, report.OtherPrincipals = describe(ix, parsed)
	}
	return report
}

// describe says whom a policy admits, of any cluster.
func describe(ix *Index, parsed *policy.Policy) (admits []AllowedSubjects, others []string) {
	described := map[string]bool{facts.PodIdentityService: true}
	for _, arn := range parsed.Providers() {
		account, issuer, ok := facts.ParseProviderARN(arn)
		if !ok || !parsed.IsKubernetesIssuer(issuer) && issuer != facts.IssuerKey(ix.Cluster.Issuer) {
			continue
		}
		described[arn] = true
		for _, grant := range grantsFor(parsed, policy.WebIdentity{Account: account, Issuer: issuer, Now: ix.now}, audiencesIn(parsed)) {
			verdict, caveat := judgeGrant(grant)
			admits = append(admits, AllowedSubjects{IRSA, arn, grant.Namespace, grant.Name, verdict, caveat})
		}
	}
	for _, s := range parsed.Statements {
		for _, principal := range s.Principals {
			if !s.Deny && !described[principal.Text] {
				others = append(others, strings.TrimSpace(principal.Type+" "+principal.Text))
			}
		}
	}
	return append(admits, podIdentityAdmissions(ix, parsed)...), sortedSet(others)
}

// audiencesIn returns the usual audience and those that the policy asks for.
func audiencesIn(parsed *policy.Policy) []string {
	audiences := []string{facts.STSAudience}
	for _, s := range parsed.Statements {
		for _, c := range s.Conditions {
			if strings.HasSuffix(strings.ToLower(c.Key), ":aud") {
				audiences = append(audiences, policy.Texts(c.Values)...)
			}
		}
	}
	return sortedSet(audiences)
}

// grantsFor joins the grants for each audience, since a pod chooses its own.
func grantsFor(parsed *policy.Policy, token policy.WebIdentity, audiences []string) []policy.Grant {
	best := map[policy.Subjects]policy.Grant{}
	for _, token.Audience = range audiences {
		for _, grant := range parsed.Grants(token) {
			if grant.Allowed > best[grant.Subjects].Allowed {
				best[grant.Subjects] = grant
			}
		}
	}
	return slices.SortedFunc(maps.Values(best), func(a, b policy.Grant) int { return cmp.Compare(a.String(), b.String()) })
}

func judgeGrant(grant policy.Grant) (Verdict, string) {
	switch {
	case grant.Allowed == policy.Maybe:
		return Unknown, grant.Doubt
	case grant.Excepting:
		return OK, "a Deny or a negated condition leaves some out"
	}
	return OK, ""
}

// podIdentityAdmissions returns whom an association could give the role to.
func podIdentityAdmissions(ix *Index, parsed *policy.Policy) []AllowedSubjects {
	var admits []AllowedSubjects
	for _, grant := range parsed.PodIdentityGrants(policy.PodIdentity{Cluster: ix.Cluster, Now: ix.now}) {
		verdict, caveat := judgeGrant(grant)
		admits = append(admits, AllowedSubjects{Mechanism: PodIdentity, Namespace: grant.Namespace, ServiceAccount: grant.Name, Verdict: verdict, Caveat: caveat})
	}
	return admits
}
