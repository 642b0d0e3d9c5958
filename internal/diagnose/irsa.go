package diagnose

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

func (w *containerCheck) followIRSA(v variables) {
	isOwnToken := false
	w.Step(linkToken, func() { isOwnToken = w.webToken(v) })
	if v.role.Value == "" && !w.Stopped() {
		return
	}
	Follow(w.ix, w.Trace, Use{
		ServiceAccount: w.ServiceAccount, Mechanism: IRSA, Audience: w.Chain.Audience, TokenOrigin: w.pod.origin(), TokenUnknown: !isOwnToken,
		Roles: []Hop{w.firstHop(v.role.Value)},
	})
}

func (w *containerCheck) webToken(v variables) bool {
	roleDoubt := ""
	switch {
	case v.role.Hidden:
		roleDoubt = facts.EnvRoleARN + " takes its value from somewhere that was not read"
	case v.role.Value == "" && (!w.users.IsBound() || w.mayInherit(facts.EnvRoleARN)):
		roleDoubt = "the container has a token file and no " + facts.EnvRoleARN + "; its role may come from envFrom, a config file or code"
	case v.role.Value == "":
		w.Fail(linkToken, w.unusableToken(facts.EnvRoleARN+" is not set", "when a container sets one variable of the pair, the webhook adds neither"))
		return false
	case !facts.IsRoleARN(v.role.Value) && !facts.IsUnresolved(v.role.Value):
		w.Fail(linkToken, InvalidARN(w.ix, w.ServiceAccount, w.firstHop(v.role.Value), facts.EnvRoleARN+" of "+w.place()))
		return false
	}
	token := w.token(facts.EnvWebIdentityToken, v.webToken)
	if token == nil {
		return false
	}
	w.Chain.Audience = token.Audience
	if w.audienceIsGuessed() {
		w.Chain.Audience = ""
	}
	if !w.HasLink(linkToken) {
		w.OK(linkToken, "projected for "+cmp.Or(token.Audience, "the Kubernetes API"))
	}
	if roleDoubt != "" {
		w.Unknown(linkRole, roleDoubt)
	}
	return true
}

// audienceIsGuessed reports whether the token's audience is only the usual
// default of a self-hosted webhook, on a cluster that evidently uses another.
func (w *containerCheck) audienceIsGuessed() bool {
	if w.pod.pod != nil || w.Chain.ByHand || !w.ix.Cluster.OutsideEKS() || w.ix.webhookAudience != "" || w.users.annotations()[facts.AudienceAnnotation] != "" {
		return false
	}
	provider := w.ix.Provider(facts.AccountOf(w.Chain.RoleARN), w.ix.Cluster.Issuer)
	return provider != nil && provider.Described && !slices.Contains(provider.ClientIDs, facts.STSAudience) &&
		slices.Contains(provider.ClientIDs, kopsAudience)
}

const kopsAudience = "amazonaws.com"
