package repair

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// ToCluster plans what another cluster lacks in order to give each ServiceAccount
// the role that it has here. Only what works here is carried over.
func ToCluster(s, next *facts.Snapshot, scope diagnose.Scope, now time.Time) (*Plan, error) {
	m, err := newMigration(diagnose.Index(s, now), scope)
	if err != nil {
		return nil, err
	}
	for _, identity := range m.identities {
		m.states[identity.Key()] = cmp.Or(firstAWSFlaw(identity), verdict{state: Ready})
	}
	green := diagnose.Index(next, now)
	e, err := m.attempt(s, now, func(e *editor, identity *diagnose.Identity) verdict {
		steps := e.steps
		v := verdict{}
		if identity.Mechanism == diagnose.PodIdentity {
			v = e.carryAssociation(green, identity.Key())
		} else {
			v = e.carryIRSA(green.Cluster.Issuer, identity)
		}
		switch {
		case v.state != "":
			return v
		case e.steps == steps:
			return verdict{Done, "the new cluster has all that it needs"}
		}
		return verdict{Ready, "the steps fit the quotas"}
	}, func(*editor) error { return nil })
	if err != nil {
		return nil, err
	}
	return m.plan(e, diagnose.Unchecked{What: "the new cluster's own objects", Why: "run `irsactl doctor` there once the workloads are deployed"}), nil
}

// firstAWSFlaw is firstFlaw, unless some chain holds: a stale pod is no reason
// to leave a ServiceAccount behind.
func firstAWSFlaw(identity *diagnose.Identity) verdict {
	if slices.ContainsFunc(identity.Chains, func(c diagnose.Chain) bool { return c.Verdict == diagnose.OK }) {
		return verdict{}
	}
	flaw := firstFlaw(identity)
	flaw.reason = "in this cluster: " + flaw.reason
	return flaw
}

func (e *editor) carryIRSA(issuer string, identity *diagnose.Identity) verdict {
	if issuer == "" {
		return verdict{Unknown, "the new cluster's issuer is not known"}
	}
	key := identity.Key()
	for _, chain := range identity.Chains {
		if chain.Verdict != diagnose.OK {
			continue
		}
		account := facts.AccountOf(chain.RoleARN)
		provider := e.Provider(account, issuer)
		record, listed := e.Covers(facts.Scope{Kind: facts.KindProviders, Account: account, Name: facts.IssuerKey(issuer)})
		switch {
		case provider == nil && !listed:
			return verdict{Unknown, "whether the new issuer has a provider: " + record.Gap}
		case provider != nil && !provider.Described:
			return verdict{Unknown, "the client ids of the new issuer's provider were not seen"}
		case provider == nil || !slices.Contains(provider.ClientIDs, chain.Audience) || e.isPlanned(provider, chain.Audience):
			if err := e.accept(account, issuer, chain.Audience, key); err != nil {
				return verdict{Blocked, err.Error()}
			}
		}
		token := policy.WebIdentity{Account: account, Issuer: issuer, Audience: chain.Audience, Now: e.now}.For(key)
		if err := e.admit(chain.RoleARN, token.Request(), []policy.Allow{token.Narrowest()}, key); err != nil {
			return verdict{Blocked, err.Error()}
		}
		if parsed, err := policy.Parse(e.Role(chain.RoleARN).Trust); err == nil {
			if result := parsed.Evaluate(token.Request()); result.Allowed == policy.Maybe {
				return verdict{Unknown, result.Doubt}
			}
		}
	}
	return verdict{}
}

// isPlanned reports whether the provider has the audience only through this plan.
func (e *editor) isPlanned(provider *facts.Provider, audience string) bool {
	return e.changes[changeKey(AddClientID, provider.ARN()+" "+audience)] != nil
}

func (e *editor) carryAssociation(green *diagnose.Facts, key facts.Key) verdict {
	association, there := *e.Association(key), green.Association(key)
	record, listed := green.Covers(facts.Scope{Kind: facts.KindAssociations, Namespace: key.Namespace, Name: key.Name})
	switch {
	case green.Cluster.OutsideEKS():
		return verdict{Blocked, "it uses Pod Identity, and the new cluster is not an EKS cluster"}
	case green.Cluster.ARN == "":
		return verdict{Unknown, "it uses Pod Identity, and the new cluster was not found in EKS; give --to its context"}
	case there == nil && !listed:
		return verdict{Unknown, "the new cluster's associations were not seen: " + record.Gap}
	case there != nil && there.RoleARN == "":
		return verdict{Unknown, "its association in the new cluster was not described"}
	case there != nil && (there.RoleARN != association.RoleARN || there.TargetRoleARN != association.TargetRoleARN):
		return verdict{Blocked, "the new cluster associates it with another role, " + cmp.Or(there.TargetRoleARN, there.RoleARN)}
	case green.Cluster.Account != facts.AccountOf(association.RoleARN):
		return verdict{Blocked, "the new cluster is in another account, and an association's role must be in its own"}
	case there != nil:
		association = *there
	}
	if err := e.trustAssociation(green.Cluster, &association); err != nil {
		return verdict{Blocked, err.Error()}
	}
	if there == nil {
		// An add-on's ARN ends in addon/CLUSTER/NAME/ID.
		addon := ""
		if parts := strings.Split(association.OwnerARN, "/"); len(parts) == 4 {
			addon = parts[2]
		}
		e.associate(green, association, addon)
	}
	return verdict{}
}
