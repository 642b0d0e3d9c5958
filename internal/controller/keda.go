package controller

import (
	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/kinds"
)

// keda judges each AWS trigger of a scaled object. The token is always the operator's own.
func (j *judge) keda(resource *facts.Resource) {
	for i := range resource.Requests {
		switch asked := &resource.Requests[i]; {
		case asked.Source == facts.FromAuthentication:
			j.trigger(resource, asked)
		// An authentication that nothing was seen to use is judged as far as it stands alone.
		case asked.Source == facts.FromController && len(j.referrers[resource]) == 0:
			j.forEach(j.installationsOf(facts.KEDA), []*facts.Resource{resource}, func(r *request) { r.kedaOwnRole(asked) })
		}
	}
}

func (j *judge) trigger(scaled *facts.Resource, trigger *facts.CredentialRequest) {
	resources, asked := []*facts.Resource{scaled}, &facts.CredentialRequest{Source: facts.FromKeys, Setting: trigger.Setting}
	if trigger.Authentication.Name != "" {
		authentication := j.ix.Resource(scaled.Namespace, trigger.Authentication)
		if authentication == nil {
			j.lacksAuthentication(j.start(scaled), trigger)
			return
		}
		if len(authentication.Requests) == 0 {
			return
		}
		resources, asked = []*facts.Resource{authentication, scaled}, &authentication.Requests[0]
	}
	each := func(follow func(*request)) { j.forEach(j.installationsOf(facts.KEDA), resources, follow) }
	switch {
	case asked.Source == facts.FromController:
		each(func(r *request) { r.kedaOwnRole(asked) })
	case asked.Source == facts.FromWorkloadRole && asked.Role.RoleARN != "":
		j.start(resources...).misconfigured(asked.Setting, "sets both roleArn and identityOwner: workload, which KEDA refuses", "keep one of the two")
	case asked.Source == facts.FromWorkloadRole, asked.Source == facts.FromLegacyKEDA && trigger.IdentityOwner != "operator":
		each(func(r *request) { r.kedaWorkloadRole(asked, scaled) })
	case trigger.IdentityOwner == "operator":
		each(func(r *request) { r.ambient(asked) })
	case trigger.Authentication.Name == "":
		j.start(scaled).misconfigured(trigger.Setting, "has an AWS trigger with no authentication, and KEDA does not fall back to its own role",
			"add an authenticationRef to a TriggerAuthentication with podIdentity.provider: aws")
	}
}

func (j *judge) lacksAuthentication(r *request, trigger *facts.CredentialRequest) {
	kind, _ := kinds.Of(trigger.Authentication)
	scope := facts.Scope{Kind: facts.KindResources, Namespace: r.resource.Namespace, Name: kind.Resource()}
	if record, listed := j.ix.Recorded(scope); listed && record.Name != "" {
		r.misconfigured(trigger.Setting, "names "+trigger.Authentication.Kubectl()+", which does not exist", "correct the name or the kind, or create it")
		return
	}
	r.Unknown(chain.LinkResource, trigger.Authentication.Kubectl()+" was not seen")
}

func (r *request) kedaOwnRole(asked *facts.CredentialRequest) {
	if asked.Role.RoleARN == "" {
		r.ambient(asked)
		return
	}
	r.OK(chain.LinkResource, "names a role for the operator to assume")
	if own, has := r.ownCredentials(asked.Setting); has {
		r.eitherWay(own, r.hops(asked.Role)[0])
	}
}

func (r *request) kedaWorkloadRole(asked *facts.CredentialRequest, scaled *facts.Resource) {
	target := scaled.References[0].Ref
	workload := r.ix.Workload(scaled.Namespace, target)
	if workload == nil || workload.Flaw != "" {
		r.Unknown(chain.LinkResource, "it takes the role of "+target.Kubectl()+", which was not seen")
		return
	}
	r.OK(chain.LinkResource, "takes the role of "+target.Kubectl()+", for the operator to assume")
	users := r.ix.UsersOf(facts.Key{Namespace: scaled.Namespace, Name: workload.Template.ServiceAccount})
	role, annotated := r.annotatedRole(users, asked.Setting, "name the role in podIdentity.roleArn with provider: aws, in place of "+asked.Setting.Path)
	if !annotated {
		return
	}
	own, has := r.ownCredentials(asked.Setting)
	own.ReadsAnnotationOf = users.Key
	role.Place = "the role annotation of " + users.Key.String()
	switch {
	case !has:
	case asked.Source == facts.FromLegacyKEDA:
		r.followOn(own, role)
	default:
		r.eitherWay(own, role)
	}
}

// eitherWay tries the operator's IRSA token on a role and then, as KEDA does, the operator's own role.
// Where neither works, the fault is that of the first.
func (r *request) eitherWay(own assume.Use, role assume.Hop) {
	if own.Mechanism != assume.IRSA {
		r.followOn(own, role)
		return
	}
	before := r.Clone()
	direct := own
	direct.Roles = []assume.Hop{role}
	r.follow(direct)
	if r.Chain.Verdict == finding.OK {
		return
	}
	byToken := r.Trace
	r.Trace = before
	r.followOn(own, role)
	if finding.Worse(byToken.Chain.Verdict, r.Chain.Verdict) != r.Chain.Verdict {
		return
	}
	r.Trace = byToken
	for i := range r.Findings {
		if fault := &r.Findings[i]; fault.Severity == finding.Error {
			fault.Notes = append(fault.Notes, "KEDA sends the operator's own token, never the workload's; it would also do to trust the operator's role")
		}
	}
}
