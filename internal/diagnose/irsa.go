package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/shell"
)

func (w *walk) followIRSA(v variables) {
	var role *facts.Role
	// ownToken is false for a token that may not be the ServiceAccount's.
	ownToken := false
	arn := v.role.Value
	w.follow(step{linkToken, func() { ownToken = w.webToken(v) }})
	if arn == "" && !w.stopped() {
		return
	}
	w.follow(
		step{linkProvider, func() {
			if ownToken {
				w.provider(facts.AccountOf(arn), w.chain.Audience)
			}
		}},
		step{linkRole, func() { role = w.role(linkRole, arn) }},
		step{linkTrust, func() {
			if role != nil && ownToken {
				w.webTrust(role, policy.WebIdentity{Issuer: w.Cluster.Issuer, Audience: w.chain.Audience}.For(w.subject.key))
			}
		}},
	)
}

func (w *walk) webToken(v variables) bool {
	roleDoubt := ""
	switch {
	case v.role.Hidden:
		roleDoubt = facts.EnvRoleARN + " takes its value from somewhere that was not read"
	case v.role.Value == "" && (!w.subject.bound() || w.mayInherit(facts.EnvRoleARN)):
		roleDoubt = "the container has a token file and no " + facts.EnvRoleARN + "; its role may come from envFrom, a config file or code"
	case v.role.Value == "":
		w.breaks(linkToken, w.unusableToken(facts.EnvRoleARN+" is not set", "when a container sets one variable of the pair, the webhook adds neither"))
		return false
	case !facts.IsRoleARN(v.role.Value) && !facts.IsUnresolved(v.role.Value):
		w.breaks(linkToken, w.invalidARN(v.role.Value, facts.EnvRoleARN+" of "+w.place()))
		return false
	}
	token := w.token(facts.EnvWebIdentityToken, v.webToken)
	if token == nil {
		return false
	}
	w.chain.Audience = token.Audience
	if w.audienceIsGuessed() {
		w.chain.Audience = ""
	}
	if !w.hasLink(linkToken) {
		w.holds(linkToken, "projected for "+cmp.Or(token.Audience, "the Kubernetes API"))
	}
	if roleDoubt != "" {
		w.doubts(linkRole, roleDoubt)
	}
	return true
}

// audienceIsGuessed reports whether the token's audience is only the usual
// default of a self-hosted webhook, on a cluster that evidently uses another.
func (w *walk) audienceIsGuessed() bool {
	if w.run.pod != nil || w.chain.ByHand || !w.Cluster.OutsideEKS() || w.webhookAudience != "" || w.subject.annotations()[facts.AudienceAnnotation] != "" {
		return false
	}
	provider := w.Provider(facts.AccountOf(w.chain.RoleARN), w.Cluster.Issuer)
	return provider != nil && provider.Described && !slices.Contains(provider.ClientIDs, facts.STSAudience) &&
		slices.Contains(provider.ClientIDs, kopsAudience)
}

const kopsAudience = "amazonaws.com"

// provider judges the account's provider for the cluster's issuer. An empty
// audience is one that is not known.
func (w *walk) provider(account facts.Account, audience string) {
	issuer := w.Cluster.Issuer
	provider := w.Provider(account, issuer)
	switch {
	case provider == nil:
		w.lacksProvider(account, audience)
	case !provider.Described:
		w.doubts(linkProvider, "the provider exists, and its client ids were not seen: "+cmp.Or(provider.Gap, "add the output of `aws iam get-open-id-connect-provider`"))
	case slices.Contains(provider.ClientIDs, audience):
		w.holds(linkProvider, fmt.Sprintf("registered in account %s, for %s", account.ID(), audience))
	case slices.ContainsFunc(provider.ClientIDs, facts.IsUnresolved) || facts.IsUnresolved(audience):
		w.doubts(linkProvider, "the audience or the provider's client ids are not known until apply")
	// On EKS, the API server's own audience is not STS's.
	case audience == "" && (w.Cluster.OutsideEKS() || slices.ContainsFunc(provider.ClientIDs, func(id string) bool { return !strings.HasPrefix(id, "sts.") })):
		w.doubts(linkProvider, "the token's audience is a default of the cluster's that cannot be seen")
	default:
		w.breaks(linkProvider, w.missingAudience(provider, audience))
	}
}

func (w *walk) missingAudience(provider *facts.Provider, audience string) Finding {
	finding := Finding{
		Check:    ProviderAudienceMissing,
		Message:  fmt.Sprintf("the provider in account %s does not accept the audience %s", provider.Account.ID(), cmp.Or(audience, "of the Kubernetes API token")),
		Expected: Side{"provider accepts", strings.Join(slices.Sorted(slices.Values(provider.ClientIDs)), ", ")},
		Found:    Side{"token carries", audience},
		Origin:   provider.Origin,
		Notes:    assumption(provider.Assumed),
	}
	if audience == "" || audience == facts.PodIdentityService || strings.Contains(audience, "kubernetes.default") {
		// Accepting it would turn a token meant for something else into AWS credentials.
		finding.Origin, finding.Help = w.run.origin(), "give the container a token that is projected with the audience "+facts.STSAudience
		return finding
	}
	if audience == facts.STSAudience && slices.ContainsFunc(provider.ClientIDs, func(id string) bool { return strings.HasPrefix(id, "sts.") }) {
		finding.Notes = append(finding.Notes, "the audience is a label, not an endpoint: it is the same in every region and partition")
	}
	finding.Help = "add the audience to the provider's client ids"
	finding.Commands = []string{w.AddClientID(provider.Account, w.Cluster.Issuer, audience)}
	finding.Cures = []Cure{{Kind: CureClientID, RoleARN: provider.ARN(), Audience: audience}}
	return finding
}

func (w *walk) lacksProvider(account facts.Account, audience string) {
	issuer, key := w.Cluster.Issuer, facts.IssuerKey(w.Cluster.Issuer)
	record, complete := w.Covers(facts.Scope{Kind: facts.KindProviders, Account: account, Name: key})
	others := slices.Sorted(maps.Keys(w.providers[account]))
	switch {
	case issuer == "" && (!complete || len(others) > 0):
		w.doubts(linkProvider, w.issuerGap())
	case !complete:
		w.doubts(linkProvider, record.Gap)
	case slices.ContainsFunc(others, facts.IsUnresolved):
		w.doubts(linkProvider, "the plan has a provider whose URL is not known until apply")
	case slices.ContainsFunc(others, func(url string) bool { return strings.TrimRight(url, "/") == strings.TrimRight(key, "/") }):
		w.doubts(linkProvider, "a provider's URL differs from the issuer only in a final slash, and AWS does not document whether that matches")
	default:
		w.breaks(linkProvider, w.missingProvider(account, cmp.Or(audience, facts.STSAudience), record, others))
	}
}

func (w *walk) missingProvider(account facts.Account, audience string, record facts.Coverage, others []string) Finding {
	issuer := w.Cluster.Issuer
	finding := Finding{
		Check:   ProviderMissing,
		Message: fmt.Sprintf("account %s has no OIDC provider for the cluster's issuer", account.ID()),
		Origin:  record.Origin,
		Notes:   assumption(record.Assumed),
		Help:    "register the issuer in the role's account",
	}
	if issuer == "" {
		return finding
	}
	finding.Found = Side{"issuer is", facts.IssuerKey(issuer)}
	if record.Deleted {
		finding.Message = fmt.Sprintf("the plan destroys the OIDC provider for the cluster's issuer in account %s", account.ID())
		finding.Help = "keep the provider for as long as the cluster's pods use IRSA"
		return finding
	}
	_, id, hosted := facts.ParseEKSIssuer(issuer)
	for _, other := range others {
		if _, otherID, _ := facts.ParseEKSIssuer(other); hosted && strings.EqualFold(id, otherID) || strings.EqualFold(other, finding.Found.Value) {
			finding.Expected = Side{"provider is for", other}
			finding.Notes = append(finding.Notes, "a provider exists for nearly this URL, and IAM compares it exactly")
		}
	}
	if w.Cluster.Account != "" && account != w.Cluster.Account {
		finding.Notes = append(finding.Notes, "the provider belongs in the role's account, not the cluster's")
	}
	finding.Commands = []string{w.CreateProvider(account, issuer, audience)}
	finding.Cures = []Cure{{Kind: CureProvider, RoleARN: account.ProviderARN(issuer), Audience: audience}}
	return finding
}

// eksctlProvider is eksctl's way to create the provider in the cluster's account.
func (f *Facts) eksctlProvider() string {
	words := []string{"eksctl", "utils", "associate-iam-oidc-provider", "--cluster", f.Cluster.Name, "--region", f.Cluster.Region, "--approve"}
	return shell.Command(append(words, f.ProfileFlag(f.Cluster.Account)...)...)
}
