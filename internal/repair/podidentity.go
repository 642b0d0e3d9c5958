package repair

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/explain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/shell"
)

// ToPodIdentity plans the move from IRSA, from wherever it has got to.
func ToPodIdentity(s *facts.Snapshot, scope diagnose.Scope, now time.Time) (*Plan, error) {
	f := diagnose.Index(s, now)
	m, err := newMigration(f, scope)
	if err != nil {
		return nil, err
	}
	for _, identity := range m.identities {
		m.states[identity.Key()] = readiness(f, identity)
	}
	e, err := m.attempt(s, now, (*editor).moveToPodIdentity, func(e *editor) error {
		after, err := e.rejudge(scope)
		for i := 0; err == nil && i < len(after.Identities); i++ {
			identity := &after.Identities[i]
			if flaw := firstFlaw(identity); m.states[identity.Key()].state == Ready && flaw.state != "" {
				m.states[identity.Key()] = verdict{flaw.state, "after the move: " + flaw.reason}
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, identity := range m.identities {
		if key := identity.Key(); m.states[key].state == Done {
			m.states[key] = verdict{Done, m.states[key].reason + e.retireIRSA(identity)}
		}
	}
	var minimums []string
	for _, row := range explain.SDKVersions.Rows[1:] {
		minimums = append(minimums, row[0]+" "+row[2])
	}
	return m.plan(e,
		diagnose.Unchecked{What: "SDK versions", Why: "no API shows them, and Pod Identity needs at least " + strings.Join(minimums, ", ")},
		diagnose.Unchecked{What: "the nodes' own access", Why: "they need eks-auth:AssumeRoleForPodIdentity and a route to EKS Auth; `irsactl probe` checks the first"},
		diagnose.Unchecked{What: "controllers that borrow a token", Why: "external-secrets, cert-manager and CSI drivers can use a service account's IRSA token without a pod of its own"},
	), nil
}

func readiness(f *diagnose.Facts, identity *diagnose.Identity) verdict {
	key := identity.Key()
	association := f.Association(key)
	if f.Cluster.OutsideEKS() {
		return verdict{Blocked, "the cluster is not an EKS cluster"}
	}
	placement := verdict{}
	for _, chain := range identity.Chains {
		if chain.ByHand {
			return verdict{Blocked, chain.Workload.Kubectl() + " sets its role and token by hand, and SDKs would go on preferring those"}
		}
		for _, compute := range f.Computes(key.Namespace, chain) {
			switch compute {
			case facts.ComputeFargate:
				return verdict{Blocked, chain.Workload.Kubectl() + " runs on Fargate"}
			case facts.ComputeWindows:
				return verdict{Blocked, chain.Workload.Kubectl() + " runs on Windows"}
			case "":
				placement = verdict{Unknown, "where " + chain.Workload.Kubectl() + " runs was not seen"}
			default:
			}
		}
	}
	record, associationsKnown := f.Covers(facts.Scope{Kind: facts.KindAssociations, Namespace: key.Namespace, Name: key.Name})
	flaw := firstFlaw(identity)
	switch {
	// Moving a binding that IRSA refuses would hand the role to whoever wrote the annotation.
	case association == nil && flaw.state == Blocked:
		return verdict{Blocked, flaw.reason + "; run `irsactl fix` first"}
	case !slices.ContainsFunc(identity.Chains, func(c diagnose.Chain) bool { return c.Workload.Name != "" }):
		return verdict{Unknown, "no workload runs as it; a controller such as external-secrets may be borrowing its IRSA token"}
	case flaw.state == Unknown:
		return flaw
	case association == nil && !associationsKnown:
		return verdict{Unknown, "the associations were not seen: " + record.Gap}
	case association != nil && flaw.state == "" && !slices.ContainsFunc(identity.Chains, func(c diagnose.Chain) bool { return c.Effective != diagnose.PodIdentity }):
		if !f.SawPods() {
			return verdict{Unknown, "it has an association, and its pods were not seen"}
		}
		return verdict{Done, "every pod uses Pod Identity"}
	case f.Cluster.ARN == "":
		return verdict{Unknown, "the EKS cluster was not seen"}
	case placement.state != "":
		return placement
	}
	return verdict{state: Ready}
}

func (e *editor) moveToPodIdentity(identity *diagnose.Identity) verdict {
	key := identity.Key()
	association, reason := facts.Association{Key: key, RoleARN: identity.RoleARN}, "the role can be associated as it is"
	existing, addon := e.Association(key), e.addonOf(key, identity.RoleARN)
	switch foreign := facts.AccountOf(identity.RoleARN) != e.Cluster.Account; {
	case existing != nil:
		association, reason = *existing, "it has its association, and steps remain"
	case foreign && addon != "":
		return verdict{Blocked, "the role of the add-on " + addon + " is in another account, and the add-on API takes no target role"}
	case foreign:
		association.RoleARN, association.TargetRoleARN = e.firstRole(key, identity.RoleARN), identity.RoleARN
		reason = "the role is in another account, so it becomes the target role of a new one"
	case addon != "":
		reason = "it belongs to the add-on " + addon + ", so it moves through the add-on API"
	}
	if err := e.trustAssociation(e.Cluster, &association); err != nil {
		return verdict{Blocked, err.Error()}
	}
	if existing == nil {
		e.associate(e.Facts, association, addon)
		e.edited.Associations = append(e.edited.Associations, association)
	}
	for _, chain := range identity.Chains {
		if e.needsAgent(key.Namespace, chain) {
			e.installAgent(key)
		}
		for _, pod := range chain.Pods {
			switch {
			case chain.Effective == diagnose.PodIdentity:
			case addon != "" && existing == nil:
				// EKS restarts an add-on's pods itself.
				e.restarts[restart{key.Namespace, chain.Workload}] = true
			case e.restart(key, chain.Workload, pod) != nil && !strings.Contains(reason, "yourself"):
				reason += "; re-create the pods of " + chain.Workload.Kubectl() + " yourself"
			}
		}
	}
	change, _ := e.record("", key, Change{Kind: Verify, Summary: "check the chains and the workloads' own logs, then run `irsactl migrate --to pod-identity` again to remove the IRSA trust"})
	change.Commands = append(change.Commands, shell.Command("irsactl", "doctor", "sa/"+key.Name, "-n", key.Namespace))
	return verdict{Ready, reason}
}

func (e *editor) needsAgent(namespace string, chain diagnose.Chain) bool {
	return e.AgentAbsent() && slices.ContainsFunc(e.Computes(namespace, chain), func(c facts.Compute) bool { return c != facts.ComputeAuto })
}

func (e *editor) addonOf(key facts.Key, roleARN string) string {
	for _, addon := range e.Addons {
		account, wellKnown := facts.AddonAccounts[addon.Name]
		if addon.RoleARN == roleARN && (!wellKnown || account.Name == key.Name) && cmp.Or(addon.Namespace, account.Namespace, key.Namespace) == key.Namespace {
			return addon.Name
		}
	}
	return ""
}

// trustAssociation makes an association's roles admit it, in a cluster.
func (e *editor) trustAssociation(cluster facts.Cluster, association *facts.Association) error {
	pod, first := podOf(cluster, association.Key, association.TagsDisabled, e.now), e.Role(association.RoleARN)
	if first != nil {
		if err := e.admit(first.ARN, pod.Request(), []policy.Allow{pod.Narrowest()}, association.Key); err != nil {
			return err
		}
	}
	target := e.Role(association.TargetRoleARN)
	if association.TargetRoleARN == "" || target == nil {
		return nil
	}
	externalID := diagnose.ExternalID(cluster, association.Key)
	return e.admit(target.ARN, pod.TargetRequest(association.RoleARN, "", externalID), pod.NarrowestForTarget(association.RoleARN, externalID), association.Key)
}

// firstRole plans the role in the cluster's account through which a pod reaches
// one in another. Its name is the same on every run, and no other role's.
func (e *editor) firstRole(key facts.Key, target string) string {
	sum := sha256.Sum256([]byte(e.Cluster.ARN + " " + key.String()))
	name := fmt.Sprintf("pod-identity-%.40s-%x", key.Namespace+"-"+key.Name, sum[:4])
	account := e.Cluster.Account
	arn := account.IAMARN("role/" + name)
	// The statement is the program's own, so it parses.
	trust, _ := policy.New(podOf(e.Cluster, key, false, e.now).Narrowest())
	change := Change{
		Kind: CreateRole, Account: account, Summary: fmt.Sprintf("create role %s, which can do nothing but assume %s", name, target),
		Commands: []string{e.AllowChaining(arn, target)},
		Rollback: []string{
			e.AWS(account, "iam", "delete-role-policy", "--role-name", name, "--policy-name", diagnose.ChainingPolicy(target)),
			e.AWS(account, "iam", "delete-role", "--role-name", name),
		},
	}
	if e.Role(arn) == nil {
		change.Commands = slices.Insert(change.Commands, 0, e.AWS(account, "iam", "create-role", "--role-name", name, "--assume-role-policy-document", trust.JSON()))
		e.created = append(e.created, facts.Role{ARN: arn, Trust: trust.JSON()})
	}
	e.record(arn, key, change)
	for _, action := range []string{policy.AssumeRole, policy.TagSession} {
		e.edited.Permissions = append(e.edited.Permissions, facts.Permission{RoleARN: arn, Action: action, Resource: target, Allowed: true})
	}
	return arn
}

// associate plans an association in the cluster that in describes.
func (e *editor) associate(in *diagnose.Facts, a facts.Association, addon string) {
	change := Change{Kind: Associate, Account: in.Cluster.Account, Summary: fmt.Sprintf("associate %s with %s", a.Key, a.RoleARN)}
	if addon != "" {
		change.Summary += ", through the add-on " + addon + ", which restarts its pods"
		change.Commands = []string{in.EKS("update-addon", "--addon-name", addon, "--resolve-conflicts", "PRESERVE",
			"--pod-identity-associations", fmt.Sprintf(`[{"serviceAccount":%q,"roleArn":%q}]`, a.Name, a.RoleARN))}
		change.Rollback = []string{in.EKS("update-addon", "--addon-name", addon, "--resolve-conflicts", "PRESERVE",
			"--pod-identity-associations", "[]", "--service-account-role-arn", a.RoleARN)}
		e.record(a.String(), a.Key, change)
		return
	}
	who := []string{"--namespace", a.Namespace, "--service-account", a.Name}
	args := append(slices.Clone(who), "--role-arn", a.RoleARN)
	if a.TargetRoleARN != "" {
		args = append(args, "--target-role-arn", a.TargetRoleARN)
	}
	if a.TagsDisabled {
		args = append(args, "--disable-session-tags")
	}
	if a.SessionPolicy != "" {
		args = append(args, "--policy", a.SessionPolicy)
	}
	change.Commands = []string{in.EKS("create-pod-identity-association", args...)}
	id := in.EKS("list-pod-identity-associations", append(who, "--query", "associations[0].associationId", "--output", "text")...)
	change.Rollback = []string{in.EKS("delete-pod-identity-association") + ` --association-id "$(` + id + `)"`}
	e.record(a.String(), a.Key, change)
}

// retireIRSA takes a finished ServiceAccount's subject, for this cluster alone,
// out of its IRSA role. It returns what is to be added to the reason.
func (e *editor) retireIRSA(identity *diagnose.Identity) string {
	key, annotated := identity.Key(), ""
	if account := e.ServiceAccount(key); account != nil {
		annotated = account.Annotations[facts.RoleAnnotation]
	}
	if annotated != "" {
		e.record(key.String(), key, Change{
			Kind: RemoveAnnotation, Summary: "take the role annotation off " + key.String(), Source: sourceOf(e.ServiceAccount(key).Origin, ""),
			Commands: []string{e.Kubectl(key.Namespace, "annotate", "serviceaccount", key.Name, facts.RoleAnnotation+"-")},
			Rollback: []string{e.Annotate(key, annotated)},
		})
	}
	role := e.Role(cmp.Or(annotated, identity.TargetRoleARN, identity.RoleARN))
	if role == nil || e.Cluster.Issuer == "" {
		return ""
	}
	current, err := policy.Parse(role.Trust)
	if err != nil {
		return ""
	}
	token := policy.WebIdentity{Account: facts.AccountOf(role.ARN), Issuer: e.Cluster.Issuer, Now: e.now}.For(key)
	after, err := current.WithoutSubject(token)
	switch {
	case err != nil:
		return ""
	case len(after.Statements) == 0:
		return "; nothing else trusts role " + facts.RoleName(role.ARN) + ", which can be deleted"
	case after.JSON() != current.JSON():
		before := current
		if earlier := e.changes[changeKey(RemoveTrust, role.ARN)]; earlier != nil {
			// It was written by this program.
			before, _ = policy.Parse(string(earlier.Previous))
		}
		e.setTrust(RemoveTrust, "remove IRSA subjects from the trust policy of role ", role, before, after, key)
	}
	if after.Evaluate(token.Request()).Allowed != policy.No {
		return "; a pattern, or a statement shared with others, still admits its IRSA token, and is left as it is"
	}
	return ""
}
