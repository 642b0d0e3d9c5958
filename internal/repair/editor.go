package repair

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// editor makes changes to a copy of the facts, and keeps the list of them.
type editor struct {
	// Facts are as of the last call of rejudge.
	*diagnose.Facts
	edited facts.Snapshot
	now    time.Time

	changes map[string]*Change
	// steps counts the calls of record.
	steps int
	trust map[string]*trustEdit
	// created are new roles. They join the facts at rejudge, since Facts points into the list.
	created []facts.Role
	// Edits to Kubernetes objects wait for rejudge, which makes them in one pass.
	annotations map[facts.Key]string
	restarts    map[restart]bool
}

type restart struct {
	namespace string
	owner     facts.Ref
}

type trustEdit struct {
	base   *policy.Policy
	allows []policy.Allow
}

func newEditor(s *facts.Snapshot, now time.Time) *editor {
	e := &editor{
		edited: facts.Snapshot{Cluster: s.Cluster, Profiles: s.Profiles}, now: now,
		changes: map[string]*Change{}, trust: map[string]*trustEdit{}, annotations: map[facts.Key]string{}, restarts: map[restart]bool{},
	}
	e.edited.Add(s)
	e.Facts = diagnose.Index(&e.edited, now)
	return e
}

func changeKey(kind Kind, about string) string { return string(kind) + " " + about }

// record files a change, or joins it to the one about the same thing.
func (e *editor) record(about string, who facts.Key, change Change) (filed *Change, isNew bool) {
	e.steps++
	key := changeKey(change.Kind, about)
	if isNew = e.changes[key] == nil; isNew {
		e.changes[key] = &change
	}
	if filed = e.changes[key]; !slices.Contains(filed.ServiceAccounts, who.String()) {
		filed.ServiceAccounts = append(filed.ServiceAccounts, who.String())
	}
	return filed, isNew
}

func (e *editor) list() []Change {
	var changes []Change
	for _, key := range slices.Sorted(maps.Keys(e.changes)) {
		slices.Sort(e.changes[key].ServiceAccounts)
		changes = append(changes, *e.changes[key])
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(slices.Index(Order, a.Kind), slices.Index(Order, b.Kind)) })
	return changes
}

func sourceOf(origin facts.Origin, managedBy string) string {
	switch {
	case origin.Address != "":
		return "the Terraform resource " + origin.Address
	case managedBy != "":
		return managedBy
	case origin.File != "":
		return "the source of " + origin.String()
	}
	return ""
}

// accept makes an account take the cluster's tokens for an audience.
func (e *editor) accept(account facts.Account, issuer, audience string, who facts.Key) error {
	// The AWS CLI would read such a value as an option, or as a file to send.
	if strings.HasPrefix(audience, "-") || strings.HasPrefix(audience, "file") && strings.Contains(audience, "://") {
		return errors.New("the audience cannot be passed to the AWS CLI safely")
	}
	arn := account.ProviderARN(issuer)
	at := slices.IndexFunc(e.edited.Providers, func(p facts.Provider) bool { return p.ARN() == arn })
	created := e.changes[changeKey(CreateProvider, arn)] != nil
	if at < 0 {
		if usage := e.ProviderUsage(account); !usage.HasRoom() {
			return fmt.Errorf("account %s already has %d of its %d OIDC providers", account.ID(), usage.Used, usage.Quota.Quota)
		}
		at, created = len(e.edited.Providers), true
		e.edited.Providers = append(e.edited.Providers, facts.Provider{Account: account, URL: facts.IssuerKey(issuer), Described: true})
	}
	provider := &e.edited.Providers[at]
	if !slices.Contains(provider.ClientIDs, audience) {
		provider.ClientIDs = append(slices.Clip(provider.ClientIDs), audience)
	}
	if created {
		change, _ := e.record(arn, who, Change{
			Kind: CreateProvider, Account: account,
			Summary:  fmt.Sprintf("register the issuer in account %s, so that each role there that names it admits whom its policy says", account.ID()),
			Rollback: []string{e.AWS(account, "iam", "delete-open-id-connect-provider", "--open-id-connect-provider-arn", arn)},
		})
		change.Commands = []string{e.CreateProvider(account, issuer, provider.ClientIDs...)}
		return nil
	}
	e.record(arn+" "+audience, who, Change{
		Kind: AddClientID, Summary: fmt.Sprintf("let the provider in account %s accept the audience %s", account.ID(), audience),
		Source: sourceOf(provider.Origin, ""), Commands: []string{e.AddClientID(account, issuer, audience)},
		Rollback: []string{e.AWS(account, "iam", "remove-client-id-from-open-id-connect-provider", "--open-id-connect-provider-arn", arn, "--client-id", audience)},
	})
	return nil
}

// admit adds to a role's trust policy what a request lacks, if anything.
func (e *editor) admit(roleARN string, request policy.Request, allows []policy.Allow, who facts.Key) error {
	role := e.Role(roleARN)
	edit := e.trust[roleARN]
	if edit == nil {
		base, err := e.Policy(role)
		if err != nil {
			return err
		}
		edit = &trustEdit{base: base}
	}
	refusal := edit.base.Evaluate(request).Refusal
	if refusal == nil {
		return nil
	}
	all := slices.Clone(edit.allows)
	for _, allow := range allows {
		allow = edit.base.Keeping(allow, refusal.Statement, request)
		if !slices.ContainsFunc(all, allow.Equal) {
			all = append(all, allow)
		}
	}
	quota := e.TrustQuota(facts.AccountOf(roleARN))
	result, err := fit(edit.base, all, quota)
	switch {
	case err != nil:
		return err
	case result.Evaluate(request).Allowed == policy.No:
		return errors.New("a Deny refuses it, and irsactl never removes one")
	}
	edit.allows, e.trust[roleARN] = all, edit
	e.setTrust(EditTrust, "add to the trust policy of role ", role, edit.base, result, who)
	return nil
}

// fit adds statements of their own if they fit, and otherwise merges subjects.
func fit(base *policy.Policy, allows []policy.Allow, quota diagnose.Quota) (*policy.Policy, error) {
	size := func(p *policy.Policy) int { return facts.TrustSize(p.JSON()) }
	if result, err := base.With(allows...); err == nil && quota.Fits(size(result)) {
		return result, nil
	}
	result, err := base.WithMerged(allows...)
	if err == nil && !quota.Fits(size(result)) {
		result, err = result.Merged()
	}
	if err == nil && !quota.Fits(size(result)) {
		err = fmt.Errorf("the trust policy would have %d characters even with its subjects merged, and the quota is %d", size(result), quota.Quota)
	}
	return result, err
}

func (e *editor) setTrust(kind Kind, verb string, role *facts.Role, before, after *policy.Policy, who facts.Key) {
	role.Trust = after.JSON()
	name := facts.RoleName(role.ARN)
	change, _ := e.record(role.ARN, who, Change{
		Kind: kind, Summary: verb + name, RoleARN: role.ARN, Previous: []byte(before.JSON()), Source: sourceOf(role.Origin, role.ManagedBy),
		Rollback: []string{e.UpdateTrust(role.ARN, before.JSON())}, unapplied: role.Planned,
	})
	change.TrustPolicy = []byte(role.Trust)
	change.Diff = udiff.Unified(name+" (now)", name+" (after)", before.Indented()+"\n", after.Indented()+"\n")
	if !role.Planned {
		change.Commands = []string{e.UpdateTrust(role.ARN, role.Trust)}
	}
}

func (e *editor) annotate(key facts.Key, roleARN string) {
	e.annotations[key] = roleARN
	change := Change{Kind: Annotate, Summary: fmt.Sprintf("bind %s to %s", key, roleARN), Commands: []string{e.Annotate(key, roleARN)}}
	if account := e.ServiceAccount(key); account != nil {
		change.Source = sourceOf(account.Origin, "")
	}
	filed, _ := e.record(key.String(), key, change)
	// An ARN may be corrected twice: first its form, and then its path.
	filed.Summary, filed.Commands = change.Summary, change.Commands
}

func (e *editor) installAgent(who facts.Key) {
	if _, isNew := e.record("", who, Change{
		Kind: InstallAgent, Summary: "install the Pod Identity agent", Account: e.Cluster.Account,
		Commands: []string{e.InstallAgent(), e.EKS("wait addon-active", "--addon-name", facts.AgentName)},
		Rollback: []string{e.EKS("delete-addon", "--addon-name", facts.AgentName)},
	}); isNew {
		e.edited.Addons = append(e.edited.Addons, facts.Addon{Name: facts.AgentName, Planned: true})
	}
}

func (e *editor) restart(who facts.Key, owner facts.Ref, pod string) error {
	command, ok := e.Recreate(who.Namespace, owner, pod)
	if !ok {
		return fmt.Errorf("nothing would safely bring %s back, so re-create its pods yourself", owner.Kubectl())
	}
	e.restarts[restart{who.Namespace, owner}] = true
	e.record(command, who, Change{Kind: Restart, Summary: fmt.Sprintf("re-create the pods of %s in %s", owner.Kubectl(), who.Namespace), Commands: []string{command}})
	return nil
}

// rejudge makes the waiting edits, and judges the facts as they then are.
func (e *editor) rejudge(scope diagnose.Scope) (*diagnose.Report, error) {
	for i := range e.edited.ServiceAccounts {
		account := &e.edited.ServiceAccounts[i]
		if arn, edited := e.annotations[account.Key]; edited {
			annotations := map[string]string{}
			maps.Copy(annotations, account.Annotations)
			annotations[facts.RoleAnnotation], account.Annotations = arn, annotations
		}
	}
	e.edited.Roles, e.created = append(e.edited.Roles, e.created...), nil
	e.Facts = diagnose.Index(&e.edited, e.now)
	for i := range e.edited.Pods {
		if pod := &e.edited.Pods[i]; e.restarts[restart{pod.Namespace, e.OwnerOf(pod)}] {
			pod.Spec = e.Successor(pod)
		}
	}
	clear(e.annotations)
	clear(e.restarts)
	return e.Diagnose(scope)
}
