package repair

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
)

// This file decides which of fix's steps are proven safe. Any other is left for review.

const (
	followsReview = "it follows a step that needs review"
	newAccess     = "it admits a service account, a cluster or an audience that the role's policy does not name, and anyone who can annotate a service account can name any role"
)

// outcome is how each ServiceAccount and workload fares once every cure is made.
type outcome struct {
	held      map[facts.Key]doubt
	accounts  map[facts.Key][]*diagnose.Chain
	workloads map[workloadKey][]*diagnose.Chain
}

func newOutcome(trial *pass) *outcome {
	o := &outcome{held: trial.held, accounts: map[facts.Key][]*diagnose.Chain{}, workloads: map[workloadKey][]*diagnose.Chain{}}
	for i := range trial.report.Identities {
		identity := &trial.report.Identities[i]
		for j := range identity.Chains {
			chain := &identity.Chains[j]
			workload := workloadKey{identity.Namespace, chain.Workload}
			o.accounts[identity.Key()], o.workloads[workload] = append(o.accounts[identity.Key()], chain), append(o.workloads[workload], chain)
		}
	}
	return o
}

var errStillBroken = errors.New("its chain would still be broken")

// prove returns why a cure needs review, or an error if it must not be offered at all.
func (p *pass) prove(cure diagnose.Cure, outcome *outcome) (doubt, error) {
	why, err := p.proveAlone(cure)
	who := cure.ServiceAccount
	if why.reason != "" && cure.Kind != diagnose.CureRestart {
		p.held[who] = why
	}
	if outcome == nil || err != nil {
		return why, err
	}
	chains := outcome.accounts[who]
	if cure.Kind == diagnose.CureRestart {
		chains = outcome.workloads[workloadKey{who.Namespace, cure.Workload}]
	}
	touchesPods := cure.Kind == diagnose.CureAnnotation || cure.Kind == diagnose.CureRestart
	flaw := worstLink(chains)
	switch {
	case flaw.Verdict == diagnose.Broken && (touchesPods || why.reason != ""):
		return why, errStillBroken
	case !touchesPods || why.reason != "":
	case len(chains) == 0:
		why.reason = "what its new pods would get was not judged"
	case flaw.Verdict == diagnose.Unknown:
		why.reason = "it is not known that its new pods would get the role: " + flaw.Detail
	case outcome.held[who].reason != "":
		why = doubt{followsReview, outcome.held[who].needsGrant}
	}
	return why, nil
}

func worstLink(chains []*diagnose.Chain) diagnose.Link {
	var worst diagnose.Link
	for _, chain := range chains {
		for _, link := range chain.Links {
			if link.Verdict == diagnose.Broken || link.Verdict == diagnose.Unknown && worst.Verdict == "" {
				worst = link
			}
		}
	}
	return worst
}

// proveAlone judges a cure without regard to those after it.
func (p *pass) proveAlone(cure diagnose.Cure) (doubt, error) {
	switch cure.Kind {
	case diagnose.CureAnnotation:
		return p.proveAnnotation(cure)
	case diagnose.CureRestart:
		return doubt{reason: p.restartDoubt(cure)}, nil
	case diagnose.CureAgent:
		if p.Cluster.ARN == "" {
			return doubt{reason: "the EKS cluster was not seen"}, nil
		}
		return doubt{reason: p.accountDoubt(p.Cluster.Account)}, nil
	default:
	}
	if why := p.accountDoubt(facts.AccountOf(cure.RoleARN)); why != "" {
		return doubt{reason: why}, nil
	}
	if why := p.accessDoubt(cure); why != "" && !slices.Contains(p.grants, cure.ServiceAccount.String()) {
		return doubt{reason: why, needsGrant: true}, nil
	}
	// --grant speaks for one ServiceAccount, and a provider lets in others.
	if cure.Kind != diagnose.CureTrust {
		return doubt{reason: p.reachDoubt(facts.AccountOf(cure.RoleARN))}, nil
	}
	return doubt{}, nil
}

// accessDoubt says why a change to IAM may let in someone whom a role's owner has not named.
func (p *pass) accessDoubt(cure diagnose.Cure) string {
	if cure.Kind == diagnose.CureTrust {
		base, err := p.basePolicy(cure.RoleARN)
		if err != nil {
			return newAccess
		}
		if refusal := base.Evaluate(cure.Request).Refusal; refusal == nil || !base.Intends(refusal, cure.Request) {
			return newAccess
		}
		return ""
	}
	if cure.Audience != facts.STSAudience && !p.aRoleNames(cure.RoleARN, cure.Audience) {
		return newAccess
	}
	return ""
}

func (p *pass) aRoleNames(providerARN, audience string) bool {
	for i := range p.Roles {
		if parsed, err := p.Policy(&p.Roles[i]); err == nil && slices.Contains(parsed.Providers(), providerARN) && parsed.NamesAudience(audience) {
			return true
		}
	}
	return false
}

// proveAnnotation makes sure that no workload gets a role that it did not ask for.
func (p *pass) proveAnnotation(cure diagnose.Cure) (doubt, error) {
	who := cure.ServiceAccount
	account := p.ServiceAccount(who)
	switch {
	case account == nil:
		return doubt{reason: "the service account was not seen"}, nil
	// What the ServiceAccount itself names, however wrongly, all of its workloads ask for.
	case account.Annotations[facts.RoleAnnotation] != "" || len(account.Strays) > 0:
		return doubt{}, nil
	}
	for _, request := range p.Requests(who) {
		if request.RoleARN != cure.RoleARN {
			return doubt{}, fmt.Errorf("%s also runs as %s, and does not ask for role %s; give each workload a service account of its own",
				request.Workload.Kubectl(), who, facts.RoleName(cure.RoleARN))
		}
	}
	if why := p.UnlistedWorkloads(who.Namespace); why != "" {
		return doubt{reason: "other workloads may run as " + who.String() + ": " + why}, nil
	}
	if who.Name == "default" {
		return doubt{reason: "every later pod that names no service account would get the role too"}, nil
	}
	return doubt{}, nil
}

// restartDoubt says what, outside the chain that was judged, could leave the new pods worse off.
func (p *pass) restartDoubt(cure diagnose.Cure) string {
	who := cure.ServiceAccount
	associations, associationsKnown := p.AssociationsKnown(who)
	webhooks, webhooksListed := p.Covers(facts.Scope{Kind: facts.KindWebhooks})
	why := ""
	switch {
	case p.Before != nil:
		why = "the manifests or the plan must be applied first"
	case p.Association(who) == nil && !associationsKnown:
		why = "an association would decide what the new pods get, and the associations were not seen: " + associations.Gap
	case cure.HasRole && !webhooksListed && len(p.Webhooks) == 0:
		why = "its pods have a role now, and the webhook that would give them the new one was not seen: " + webhooks.Gap
	}
	return cmp.Or(p.rolloutDoubt(who.Namespace, cure.Workload), why)
}
