package repair

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

const newPermission = "it gives the role a new permission, which only its owner can judge; anyone who can write a log line can make a call look denied"

// denials judges the calls that were asked about or seen to be denied, once every chain is cured.
// It returns a report with only what is about those calls.
func (f Fixer) denials(cured *editor, evidence []facts.Evidence) (*finding.Report, error) {
	judged := cured.edited
	judged.Evidence = slices.DeleteFunc(slices.Clone(evidence), func(e facts.Evidence) bool { return e.Error != facts.AccessDenied })
	about := &finding.Report{}
	if len(judged.Evidence)+len(f.Scope.Calls) == 0 {
		return about, nil
	}
	report, err := diagnose.Doctor(index.New(&judged, f.Now), f.Scope)
	if err != nil {
		return nil, err
	}
	f.Gate.Apply(report)
	about.Findings = slices.DeleteFunc(report.Findings, func(fault finding.Finding) bool { return fault.Check != finding.ActionDenied })
	about.Unchecked = slices.DeleteFunc(report.Unchecked, func(u finding.Unchecked) bool { return u.What != chain.LinkAction })
	about.Summary.Unknown = len(about.Unchecked)
	return about, nil
}

// offerPermissions adds, always for review, a statement for each denial that one would lift. It returns the others.
func (e *editor) offerPermissions(denials []finding.Finding) (left []Uncured) {
	e.review = doubt{reason: newPermission}
	for _, fault := range denials {
		offered := false
		for _, fix := range fault.Fixes {
			if facts.IsRoleARN(fix.RoleARN) && slices.Contains(fault.ServiceAccounts, fix.ServiceAccount.String()) {
				e.allow(fix)
				offered = true
			}
		}
		if !offered {
			left = append(left, uncuredOf(&fault, fault.ServiceAccounts, strings.Join(append(slices.Clip(fault.Notes), fault.Help), "; ")))
		}
	}
	return left
}

func (e *editor) allow(fix finding.Fix) {
	call := policy.Call{Action: fix.Call.Action, Resource: cmp.Or(fix.Call.Resource, "*")}
	document := policy.Allowing(call.Resource, call.Action)
	name := e.freePolicyName(fix.RoleARN, call.Action, document)
	change := Change{
		Kind: AllowAction, Account: facts.AccountOf(fix.RoleARN), RoleARN: fix.RoleARN,
		Summary:  fmt.Sprintf("let role %s call %s", facts.RoleName(fix.RoleARN), chain.CallText(call)),
		Commands: []string{e.Commands.PutRolePolicy(fix.RoleARN, name, document)},
		Rollback: []string{e.Commands.DeleteRolePolicy(fix.RoleARN, name)},
	}
	if strings.ContainsAny(call.Resource, "*?") {
		change.Reason = newPermission + ". The resource has a wildcard, so narrow it if you can"
	}
	if role := e.Role(fix.RoleARN); role != nil {
		change.Source, change.origin = sourceOf(role.Origin, role.ManagedBy), role.Origin
		// The edit is to the role, and not to its trust policy.
		change.origin.Attribute = ""
	}
	e.record(fix.RoleARN+" "+name, fix.ServiceAccount, change)
}

// freePolicyName is taken from the document, so that put-role-policy replaces no other policy, seen or not.
func (e *editor) freePolicyName(roleARN, action, document string) string {
	sum := sha256.Sum256([]byte(document))
	name := fmt.Sprintf("irsactl-%.80s-%x", strings.ReplaceAll(action, ":", "-"), sum[:6])
	for slices.ContainsFunc(e.PermissionsOf(roleARN).Identity, func(d *policy.Document) bool { return strings.EqualFold(d.Name, name) }) {
		name += "+"
	}
	return name
}
