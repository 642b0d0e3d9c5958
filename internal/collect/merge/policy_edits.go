package merge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// PolicyEdit is what a source says of a part of a role's permission policies.
// RoleARN has no account if the source names none, and is empty if even the role's name is not known.
type PolicyEdit struct {
	Step EditStep
	facts.RolePolicies
}

// EditStep says what an edit does with its policies.
type EditStep int

// The steps, in the order in which those of one layer are taken.
const (
	Create       EditStep = iota // the role is new, and has these alone
	Recall                       // the role has these, unless another source shows all that it has
	Describe                     // the role has this boundary, these tags and this activity
	Confirm                      // the role has these, among others
	Remove                       // the role loses these
	Add                          // the role gains these
	KeepInline                   // the role loses every other inline policy
	KeepAttached                 // the role loses every other managed policy
	Doubt                        // the role's policies change in a way that is not known, for the reason in Gap
)

const partOfPolicies = "the input has only a part of its policies; add the output of `aws iam get-account-authorization-details`"

// policyEditor applies the edits of one layer.
type policyEditor struct {
	s        *facts.Snapshot
	coverage facts.CoverageIndex
	at       map[facts.RoleKey]int
	// namesakes are the ARNs of the known roles, by name.
	namesakes map[string][]string
	// created, described and set are what the layer has said so far, to find where it contradicts itself.
	created   map[facts.RoleKey]bool
	described map[facts.RoleKey]*PolicyEdit
	set       map[policyOfRole]*facts.PermissionPolicy
}

// policyOfRole names an inline policy, or has the ARN of a managed one.
type policyOfRole struct {
	role facts.RoleKey
	name string
}

// editPolicies replaces the lists that it changes, since other views share them.
func editPolicies(s *facts.Snapshot, edits []PolicyEdit) {
	if len(edits) == 0 {
		return
	}
	e := newPolicyEditor(s)
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b PolicyEdit) int { return cmp.Compare(a.Step, b.Step) })
	// doubts are by the name of the roles that they concern, or by "" for all.
	doubts := map[string]string{}
	for i := range edits {
		edit := &edits[i]
		key := facts.KeyOfRole(edit.RoleARN)
		namesakes := e.namesakes[key.Name]
		switch {
		case edit.RoleARN == "":
			doubts[""] = cmp.Or(doubts[""], edit.Gap)
		case hasAccount(edit.RoleARN):
			e.apply(edit, edit.RoleARN)
		case !facts.IsUnresolved(edit.RoleARN) && len(namesakes) == 1:
			e.apply(edit, namesakes[0])
		default:
			doubts[key.Name] = fmt.Sprintf("%s is about a role of this name, and does not say in which account", edit.Origin)
			if facts.IsUnresolved(edit.RoleARN) {
				e.apply(edit, edit.RoleARN)
			}
		}
	}
	// A role whose policies are not read yet gets its gap too, so that reading them later does not hide it.
	for i := range s.Roles {
		arn := s.Roles[i].ARN
		why := doubts[""]
		if hasAccount(arn) {
			why = cmp.Or(why, doubts[facts.KeyOfRole(arn).Name])
		}
		if arn != "" && why != "" {
			e.policiesOf(arn, facts.Origin{}).Gap = why
		}
	}
}

// doubtLeftOutTags makes a role's tags unknown where a file tests one that the snapshot below it may have left out.
func doubtLeftOutTags(s, saved *facts.Snapshot) {
	if !slices.ContainsFunc(s.RolePolicies, func(p facts.RolePolicies) bool { return p.MoreTags }) {
		return
	}
	tested, kept := policy.TestedTags(s), policy.TestedTags(saved)
	maps.DeleteFunc(tested, func(key string, _ bool) bool { return kept[key] })
	for i := range s.RolePolicies {
		if role := &s.RolePolicies[i]; role.MoreTags && len(tested) > 0 {
			role.Described = false
		}
	}
}

func hasAccount(arn string) bool { return facts.AccountOf(arn) != "" }

func newPolicyEditor(s *facts.Snapshot) *policyEditor {
	e := &policyEditor{
		s: s, coverage: facts.IndexCoverage(s.Coverage), at: map[facts.RoleKey]int{}, namesakes: map[string][]string{},
		created: map[facts.RoleKey]bool{}, described: map[facts.RoleKey]*PolicyEdit{}, set: map[policyOfRole]*facts.PermissionPolicy{},
	}
	for i := range s.RolePolicies {
		e.at[facts.KeyOfRole(s.RolePolicies[i].RoleARN)] = i
	}
	for i := range s.Roles {
		name := facts.KeyOfRole(s.Roles[i].ARN).Name
		e.namesakes[name] = append(e.namesakes[name], s.Roles[i].ARN)
	}
	return e
}

// policiesOf returns a role's entry. A new one has a gap, for all that no edit tells of.
func (e *policyEditor) policiesOf(arn string, origin facts.Origin) *facts.RolePolicies {
	key := facts.KeyOfRole(arn)
	if _, exists := e.at[key]; !exists {
		record, _ := e.coverage.Covers(facts.Scope{Kind: facts.KindPolicies, Account: key.Account, Name: key.Name})
		e.at[key] = len(e.s.RolePolicies)
		e.s.RolePolicies = append(e.s.RolePolicies, facts.RolePolicies{RoleARN: arn, Gap: cmp.Or(record.Gap, partOfPolicies), Origin: origin})
	}
	return &e.s.RolePolicies[e.at[key]]
}

func (e *policyEditor) apply(edit *PolicyEdit, arn string) {
	key, policies := facts.KeyOfRole(arn), e.policiesOf(arn, edit.Origin)
	switch edit.Step {
	case Create:
		*policies = edit.RolePolicies
		e.created[key] = true
	case Recall:
		if policies.Gap != "" && !e.created[key] {
			policies.Gap = edit.Gap
			policies.Inline, policies.Attached = edit.Inline, edit.Attached
		}
	case Describe:
		e.describe(policies, edit)
	case Confirm, Add:
		e.add(policies, edit)
		if edit.Step == Confirm && e.created[key] {
			policies.Gap = fmt.Sprintf("the role is made anew, and %s is not applied to it again", edit.Origin)
		}
	case Remove:
		policies.Inline = without(policies.Inline, func(p facts.PermissionPolicy) bool { return edit.hasInline(p.Name) })
		policies.Attached = without(policies.Attached, func(arn string) bool { return slices.Contains(edit.Attached, arn) })
	case KeepInline:
		policies.Inline = without(policies.Inline, func(p facts.PermissionPolicy) bool {
			return !edit.hasInline(p.Name) && e.excludes(policies, edit, p.Name)
		})
	case KeepAttached:
		policies.Attached = without(policies.Attached, func(arn string) bool {
			return !slices.Contains(edit.Attached, arn) && e.excludes(policies, edit, arn)
		})
	case Doubt:
		policies.Gap = edit.Gap
	}
}

func (e *policyEditor) describe(policies *facts.RolePolicies, edit *PolicyEdit) {
	key := facts.KeyOfRole(policies.RoleARN)
	if earlier := e.described[key]; earlier != nil {
		if earlier.Boundary != edit.Boundary || !maps.Equal(earlier.Tags, edit.Tags) {
			policies.Boundary, policies.Tags, policies.Described = "", nil, false
		}
	} else {
		policies.Boundary, policies.Tags, policies.Described = edit.Boundary, edit.Tags, edit.Described
		policies.MoreTags = false
		e.described[key] = edit
	}
	policies.Activity = laterActivity(policies.Activity, edit.Activity)
}

func (e *policyEditor) add(policies *facts.RolePolicies, edit *PolicyEdit) {
	key := facts.KeyOfRole(policies.RoleARN)
	for _, inline := range edit.Inline {
		earlier := e.set[policyOfRole{key, inline.Name}]
		if earlier != nil && !sameDocument(earlier, &inline) {
			inline.Document, inline.Gap = "", fmt.Sprintf("%s and %s describe it differently", earlier.Origin, inline.Origin)
		}
		e.set[policyOfRole{key, inline.Name}] = &inline
		policies.Inline = append(without(policies.Inline, func(p facts.PermissionPolicy) bool { return p.Name == inline.Name }), inline)
	}
	for _, arn := range edit.Attached {
		e.set[policyOfRole{key, arn}] = &facts.PermissionPolicy{ARN: arn, Origin: edit.Origin}
		if !slices.Contains(policies.Attached, arn) {
			policies.Attached = append(slices.Clip(policies.Attached), arn)
		}
	}
}

// excludes notes that an exclusive list takes a policy away. If the layer also gives it, it comes and goes with each apply.
func (e *policyEditor) excludes(policies *facts.RolePolicies, edit *PolicyEdit, name string) bool {
	if given := e.set[policyOfRole{facts.KeyOfRole(policies.RoleARN), name}]; given != nil {
		policies.Gap = fmt.Sprintf("%s gives it a policy that %s takes away", given.Origin, edit.Origin)
	}
	return true
}

func (edit *PolicyEdit) hasInline(name string) bool {
	return slices.ContainsFunc(edit.Inline, func(p facts.PermissionPolicy) bool { return p.Name == name })
}

func without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

func laterActivity(a, b *facts.RoleActivity) *facts.RoleActivity {
	if a == nil || b != nil && b.LastUsed.After(a.LastUsed) {
		return b
	}
	return a
}
