// Package probe asks AWS itself, and sets its answers beside the diagnosis.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/secret"
	"github.com/irsactl/irsactl/internal/shell"
	"github.com/irsactl/irsactl/internal/token"
)

// Lifetime is that of the tokens minted, the shortest that Kubernetes allows.
const Lifetime = 10 * time.Minute

const nodeAction = "eks-auth:AssumeRoleForPodIdentity"

// Question is what is asked beyond whether the role can be assumed.
type Question struct {
	Calls []policy.Call
	// NodeRole is for nodes that are not in a managed node group.
	NodeRole string
}

type prober struct {
	*live.Result
	Question
	finding.ProbeReport
	ctx   context.Context
	facts *index.Index
	asked map[[4]string]bool
}

// Run probes every identity of a diagnosis.
func Run(ctx context.Context, source *live.Result, ix *index.Index, diagnosis *finding.Report, question Question) *finding.ProbeReport {
	p := &prober{Result: source, Question: question, ProbeReport: finding.ProbeReport{Report: diagnosis}, ctx: ctx, facts: ix, asked: map[[4]string]bool{}}
	usesIRSA := false
	for i := range diagnosis.Identities {
		identity := &diagnosis.Identities[i]
		for _, path := range identity.Chains {
			role := cmp.Or(path.RoleARN, identity.RoleARN)
			var association *facts.Association
			switch {
			case !facts.IsRoleARN(role):
				continue
			case path.Effective == assume.IRSA || path.Effective == assume.NoMechanism && identity.Mechanism == assume.IRSA:
				usesIRSA = true
				// STS is asked for the first role only.
				path.Verdict, _ = path.UpTo(0)
				p.exchange(identity, path, role)
			default:
				p.node(identity, path)
				role = cmp.Or(identity.TargetRoleARN, role)
				association = ix.Association(identity.Key())
			}
			p.actions(identity, &path.Use, cmp.Or(path.Use.LastRole(), role), association)
		}
	}
	if usesIRSA {
		p.issuer()
	}
	diagnosis.Unchecked = slices.DeleteFunc(diagnosis.Unchecked, func(u finding.Unchecked) bool { return u.Everywhere })
	diagnosis.Unchecked = append(diagnosis.Unchecked, finding.Unchecked{
		What: "the pod's own network and SDK", Why: "the calls were made from this machine",
	})
	diagnosis.Finish()
	return &p.ProbeReport
}

func (p *prober) isNew(question ...string) bool {
	var key [4]string
	copy(key[:], question)
	seen := p.asked[key]
	p.asked[key] = true
	return !seen
}

func (p *prober) answer(identity *finding.Identity, asked, role string, verdict finding.Verdict, detail string) {
	p.Probes = append(p.Probes, finding.ProbeAnswer{ServiceAccount: identity.Key().String(), Asked: asked, RoleARN: role, Verdict: verdict, Detail: detail})
	if verdict == finding.Unknown {
		p.Undecided++
	}
}

func (p *prober) fault(identity *finding.Identity, fault finding.Finding) {
	fault.Severity, fault.ServiceAccounts = finding.Error, []string{identity.Key().String()}
	p.Findings = append(p.Findings, fault)
}

// refusals are the codes with which STS speaks of the token or the role.
var refusals = []string{"AccessDenied", "InvalidIdentityToken", "IDPRejectedClaim", "IDPCommunicationError", "ExpiredTokenException", "RegionDisabledException", "ValidationError"}

func (p *prober) exchange(identity *finding.Identity, path finding.Chain, role string) {
	audience := path.Audience
	if account := p.facts.ServiceAccount(identity.Key()); account != nil {
		audience = cmp.Or(audience, account.Annotations[facts.AudienceAnnotation])
	}
	if audience = cmp.Or(audience, facts.STSAudience); !p.isNew("sts", identity.Key().String(), role, audience) {
		return
	}
	minted, err := p.Kube.MintToken(p.ctx, identity.Key(), audience, Lifetime)
	if err != nil {
		p.answer(identity, "sts", role, finding.Unknown, "no token could be minted: "+err.Error())
		return
	}
	p.TokensMinted++
	switch failed := p.Session.TryWebIdentity(p.Cluster.Region, role, minted); {
	case failed == nil:
		p.answer(identity, "sts", role, finding.OK, "STS gives the role; "+map[finding.Verdict]string{
			finding.OK:      "this agrees with the diagnosis",
			finding.Unknown: "so what the diagnosis left open holds, at least from this machine",
			finding.Broken:  "the diagnosis says broken, so either the fault is in the pod, or irsactl misjudges the policy",
		}[path.Verdict])
	case !slices.Contains(refusals, failed.Code):
		p.answer(identity, "sts", role, finding.Unknown, failed.Error())
	default:
		said := failed.Code + ": " + secret.Redact(failed.Message)
		if path.Verdict == finding.Broken {
			p.answer(identity, "sts", role, finding.Broken, "STS refuses, which agrees with the diagnosis ("+said+")")
			return
		}
		p.answer(identity, "sts", role, finding.Broken, "STS refuses, and the diagnosis found no fault ("+said+")")
		p.fault(identity, finding.Finding{
			Check: finding.ProbeRefused, RoleARN: role,
			Message:  fmt.Sprintf("STS refuses %s the role %s, although no link is known to be broken", identity.Key(), facts.RoleName(role)),
			Help:     "look for a resource control policy of the organisation, a condition on the network, or an issuer that STS cannot reach",
			Commands: []string{shell.Command("irsactl", "explain", said)},
		})
	}
}

// node asks about the node's role, since only a node can exchange a Pod Identity token.
func (p *prober) node(identity *finding.Identity, path finding.Chain) {
	roles, why := []string{p.NodeRole}, "the pod is on no node of a managed node group; name the node's role with --node-role"
	if p.NodeRole == "" {
		roles = nil
		groups := map[string]bool{"": true}
		for _, node := range index.NodesOf(p.facts, path) {
			if groups[node.NodeGroup] || p.EKS == nil {
				continue
			}
			groups[node.NodeGroup] = true
			if role, failed := p.EKS.NodeRole(p.Cluster.Name, node.NodeGroup); failed != nil {
				why = failed.Error()
			} else if role != "" {
				roles = append(roles, role)
			}
		}
	}
	if len(roles) == 0 && p.isNew("node", identity.Key().String()) {
		p.answer(identity, "node role", "", finding.Unknown, why)
	}
	for _, role := range roles {
		if refusal := p.simulate(identity, "node role", facts.Permission{RoleARN: role, Action: nodeAction, Resource: cmp.Or(p.Cluster.ARN, "*")}, nil); refusal != nil {
			p.fault(identity, finding.Finding{
				Check: finding.ProbeRefused, RoleARN: role,
				Message: fmt.Sprintf("the node role %s may not call %s, so the agent gets no credentials", facts.RoleName(role), nodeAction),
				Help:    remedy(refusal, "attach AmazonEKSWorkerNodePolicy to the node role, or allow that action on the cluster"),
			})
		}
	}
}

func (p *prober) actions(identity *finding.Identity, use *assume.Use, role string, association *facts.Association) {
	for _, call := range p.Calls {
		call.Resource = cmp.Or(call.Resource, "*")
		refusal := p.simulate(identity, call.Action, facts.Permission{RoleARN: role, Action: call.Action, Resource: call.Resource}, association)
		if refusal == nil {
			continue
		}
		fault := finding.Finding{
			Check: finding.ActionDenied, RoleARN: role,
			Message: fmt.Sprintf("role %s may not call %s", facts.RoleName(role), chain.CallText(call)),
			Notes:   []string{"this is about the role's own policies, not about assuming it; a resource's policy was not simulated"},
			Help:    remedy(refusal, chain.AllowInRole),
		}
		if len(use.Roles) > 0 {
			if decision := chain.Decide(p.facts.Session(use, len(use.Roles)-1), call); decision.Allowed == policy.No {
				chain.Explain(&fault, call, decision)
			}
		}
		p.fault(identity, fault)
	}
}

func remedy(refusal *facts.Permission, usual string) string {
	if refusal.DeniedByBoundary {
		return "the role's permissions boundary does not allow it; allow the action there, and in the role's own policies"
	}
	return usual
}

// simulate asks the policy simulator, and returns its answer if that is a certain refusal.
func (p *prober) simulate(identity *finding.Identity, asked string, question facts.Permission, association *facts.Association) *facts.Permission {
	role, resource := question.RoleARN, question.Resource
	if !p.isNew(asked, identity.Key().String(), role) {
		return nil
	}
	keys := aws.SessionKeys(p.Cluster, association)
	if parsed, err := arn.Parse(resource); err == nil && parsed.Region != "" {
		keys["aws:RequestedRegion"] = parsed.Region
	}
	var answers []facts.Permission
	account, failed := p.Account(facts.AccountOf(role))
	if failed == nil {
		answers, failed = account.Simulate(role, []string{question.Action}, resource, keys)
	}
	verdict, detail := finding.Unknown, "the policy simulator gave no answer"
	switch {
	case failed != nil:
		detail = failed.Error()
	case len(answers) == 0:
	case answers[0].Doubt() != "":
		detail = answers[0].Doubt()
	case answers[0].Allowed && association != nil && association.SessionPolicy != "":
		detail = "the role's own policies allow it, and the association's session policy, which narrows them, was not simulated"
	case answers[0].Allowed:
		verdict, detail = finding.OK, fmt.Sprintf("the policy simulator lets role %s call %s on %s", facts.RoleName(role), question.Action, resource)
	default:
		verdict, detail = finding.Broken, fmt.Sprintf("the policy simulator answers %s for role %s on %s", answers[0].Decision, facts.RoleName(role), resource)
	}
	p.answer(identity, asked, role, verdict, detail)
	if verdict == finding.Broken {
		return &answers[0]
	}
	return nil
}

// issuer compares what the issuer publishes with the cluster's own keys. STS
// fetches them from inside AWS, so failing to reach them here decides nothing.
func (p *prober) issuer() {
	answer := finding.ProbeAnswer{Asked: "issuer", Verdict: finding.Unknown}
	missing, err := p.unpublishedKeys()
	switch {
	case err != nil:
		answer.Detail = err.Error() + "; this says nothing of what STS can reach"
	case len(missing) == 0:
		answer.Verdict, answer.Detail = finding.OK, "its discovery document and keys are the cluster's"
	default:
		answer.Verdict, answer.Detail = finding.Broken, "it does not publish the key "+strings.Join(missing, ", ")
		p.Findings = append(p.Findings, finding.Finding{
			Check: finding.IssuerKeysDiffer, Severity: finding.Warning,
			Message: "the issuer does not publish every key that the cluster signs with",
			Help:    "publish the cluster's keys at the issuer's jwks_uri", Commands: []string{p.facts.Commands.Kubectl("", "get", "--raw", "/openid/v1/jwks")},
		})
	}
	p.Probes = append(p.Probes, answer)
}

func (p *prober) unpublishedKeys() ([]string, error) {
	if p.Cluster.Issuer == "" {
		return nil, errors.New("the cluster's issuer is not known")
	}
	text, err := p.Kube.Keys(p.ctx)
	if err != nil {
		return nil, err
	}
	own, err := token.ParseKeys(text)
	if err != nil {
		return nil, err
	}
	published, err := token.FetchKeys(p.ctx, p.Cluster.Issuer)
	return own.Missing(published), err
}
