package container

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/sdk"
)

func (check *containerCheck) followPodIdentity(v sdk.Variables) {
	check.Step(chain.LinkToken, func() { check.agentToken(v) })
	check.Step(chain.LinkAgent, check.agent)
	if !check.Stopped() {
		check.proxy(v)
	}
	if association := check.users.Association; association != nil {
		if check.Chain.Effective == assume.PodIdentity {
			check.Chain.RoleARN = association.RoleARN
		}
		chain.Follow(check.ix, check.Trace, assume.OfAssociation(association))
	}
}

func (check *containerCheck) agentToken(v sdk.Variables) {
	switch token := check.token(facts.EnvContainerToken, v.AgentToken); {
	case token == nil:
	case token.Audience != facts.PodIdentityService:
		fault := check.unusableToken("the agent's token has another audience")
		fault.Expected, fault.Found = finding.Labelled("agent expects", facts.PodIdentityService), finding.Labelled("token carries", cmp.Or(token.Audience, "(the API server's)"))
		check.Fail(chain.LinkToken, fault)
	default:
		check.Chain.Audience = token.Audience
		if !check.HasLink(chain.LinkToken) {
			check.OK(chain.LinkToken, "projected for "+token.Audience)
		}
	}
}
