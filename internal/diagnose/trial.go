package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Trial is a question put to one trust policy.
type Trial struct {
	Role *facts.Role
	// ServiceAccount need not exist. Without one, the policy is only described.
	ServiceAccount facts.Key
	PodIdentity    bool
	// Token has the audience and, for a real token, the issuer and subject.
	Token policy.WebIdentity
}

// Admission is a set of ServiceAccounts that a policy admits.
type Admission struct {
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
	RoleARN string      `json:"roleArn"`
	Admits  []Admission `json:"admits"`
	// OtherPrincipals are trusted too, and are not Kubernetes's.
	OtherPrincipals []string `json:"otherPrincipals"`
}

// Try judges one trust policy. The rest of the chain is not on trial.
func (f *Facts) Try(trial Trial) *TrustReport {
	b := f.newBuilder()
	s := &subject{key: trial.ServiceAccount, association: f.associations[trial.ServiceAccount]}
	w := f.newWalk(s, run{})
	w.policyOnly = true
	token := trial.Token
	token.Issuer = cmp.Or(token.Issuer, f.Cluster.Issuer)
	if token.Subject == "" {
		token = token.For(s.key)
	}
	switch {
	case s.key == facts.Key{}:
		if parsed := w.readable(linkTrust, trial.Role); parsed != nil {
			for _, candidate := range possibleTokens(trial.Role, parsed, token) {
				if parsed.IsKubernetesIssuer(candidate.Issuer) || candidate.Issuer == unknownIssuer || candidate.Issuer == token.Issuer {
					w.breadth(trial.Role, parsed, candidate)
				}
			}
		}
		if parsed, err := f.Policy(trial.Role); err == nil && trial.PodIdentity && !w.stopped() {
			// With no name to go by, only a refusal of every ServiceAccount is a fault.
			request := policy.PodIdentity{Cluster: f.Cluster, Now: f.now}.Request()
			if result := parsed.Evaluate(request); result.Allowed == policy.No {
				w.decide(linkTrust, trial.Role, request, result, nil)
			}
		}
		for _, finding := range w.findings {
			b.add(finding)
		}
		for _, unchecked := range w.unchecked {
			b.leaveUnchecked(unchecked.What, unchecked.Why).NotJudged = true
		}
	case trial.PodIdentity:
		w.chain.Effective = PodIdentity
		pod := policy.PodIdentity{Cluster: f.Cluster, ServiceAccount: s.key, TagsDisabled: s.association != nil && s.association.TagsDisabled, Now: f.now}
		w.serviceTrust(linkTrust, trial.Role, pod.Request())
	default:
		w.chain.Effective, w.chain.Audience = IRSA, token.Audience
		w.webTrust(trial.Role, token)
		if token.Issuer == "" {
			w.leavesUnchecked("the cluster", "no issuer was given, so the policy was judged for the clusters that it names; give --issuer to judge it for one")
		}
	}
	if s.key != (facts.Key{}) {
		for i := range w.findings {
			w.findings[i].Related, w.findings[i].Commands = facts.Origin{}, nil
			if w.findings[i].Severity == Error {
				w.findings[i].Commands = []string{w.generateCommand()}
			}
		}
		w.chain.RoleARN, s.association = trial.Role.ARN, nil
		b.addIdentity(s, []*walk{w})
	}
	b.leaveUnchecked("the provider, the binding and the pods", "only the policy is on trial; `irsactl doctor` follows the whole chain")
	report := &TrustReport{Report: b.finish(), RoleARN: trial.Role.ARN}
	if parsed, err := f.Policy(trial.Role); err == nil {
		report.Admits, report.OtherPrincipals = f.describe(parsed)
	}
	return report
}

// describe says whom a policy admits, of any cluster.
func (f *Facts) describe(parsed *policy.Policy) (admits []Admission, others []string) {
	described := map[string]bool{facts.PodIdentityService: true}
	for _, arn := range parsed.Providers() {
		account, issuer, ok := facts.ParseProviderARN(arn)
		if !ok || !parsed.IsKubernetesIssuer(issuer) && issuer != facts.IssuerKey(f.Cluster.Issuer) {
			continue
		}
		described[arn] = true
		for _, grant := range grantsFor(parsed, policy.WebIdentity{Account: account, Issuer: issuer, Now: f.now}, audiencesIn(parsed)) {
			verdict, caveat := judgeGrant(grant)
			admits = append(admits, Admission{IRSA, arn, grant.Namespace, grant.Name, verdict, caveat})
		}
	}
	for _, s := range parsed.Statements {
		for _, principal := range s.Principals {
			if !s.Deny && !described[principal.Text] {
				others = append(others, strings.TrimSpace(principal.Type+" "+principal.Text))
			}
		}
	}
	return append(admits, f.podIdentityAdmissions(parsed)...), sortedSet(others)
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
func (f *Facts) podIdentityAdmissions(parsed *policy.Policy) []Admission {
	var admits []Admission
	for _, grant := range parsed.PodIdentityGrants(policy.PodIdentity{Cluster: f.Cluster, Now: f.now}) {
		verdict, caveat := judgeGrant(grant)
		admits = append(admits, Admission{Mechanism: PodIdentity, Namespace: grant.Namespace, ServiceAccount: grant.Name, Verdict: verdict, Caveat: caveat})
	}
	return admits
}
