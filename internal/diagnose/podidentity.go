package diagnose

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/facts"
)

func (w *containerCheck) followPodIdentity(v variables) {
	w.Step(linkToken, func() { w.agentToken(v) })
	w.Step(linkAgent, w.agent)
	if !w.Stopped() {
		w.proxy(v)
	}
	if association := w.users.association; association != nil {
		if w.Chain.Effective == PodIdentity {
			w.Chain.RoleARN = association.RoleARN
		}
		Follow(w.ix, w.Trace, OfAssociation(association))
	}
}

func (w *containerCheck) agentToken(v variables) {
	switch token := w.token(facts.EnvContainerToken, v.agentToken); {
	case token == nil:
	case token.Audience != facts.PodIdentityService:
		fault := w.unusableToken("the agent's token has another audience")
		fault.Expected, fault.Found = Labelled("agent expects", facts.PodIdentityService), Labelled("token carries", cmp.Or(token.Audience, "(the API server's)"))
		w.Fail(linkToken, fault)
	default:
		w.Chain.Audience = token.Audience
		if !w.HasLink(linkToken) {
			w.OK(linkToken, "projected for "+token.Audience)
		}
	}
}
