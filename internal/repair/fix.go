package repair

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/policy"
)

// Mending one link can show that the next is broken. No chain is longer than this.
const maxRounds = 10

// Fixer works out the changes that cure a diagnosis.
type Fixer struct {
	Scope index.Scope
	Gate  finding.Gate
	// Grants are the ServiceAccounts, as NAMESPACE/NAME, that may be newly admitted.
	Grants []string
	Now    time.Time
}

// pass is one attempt to cure everything that it is allowed to.
type pass struct {
	*editor
	grants  []string
	isTrial bool
	// first is the diagnosis before any cure, and report the one after the last.
	first, report *finding.Report
	// held has, for each ServiceAccount, why one of its cures needs review.
	held map[facts.Key]doubt
	// mistyped are the subjects, by role, that a cure has added a corrected form of.
	mistyped map[string][]facts.Key
	// manual are the restarts that are left to the user.
	manual []Uncured
}

// Fix returns the changes. A trial finds out what each ServiceAccount would need,
// so that no pod is re-created into a chain that is not known to work: it may be
// getting by on its node's role, or on an earlier one.
func (f Fixer) Fix(s *facts.Snapshot) (*Plan, error) {
	trial, err := f.run(s, nil, func(doubt) bool { return true })
	if err != nil {
		return nil, err
	}
	outcome := newOutcome(trial)
	safe, err := f.run(s, outcome, func(why doubt) bool { return why.reason == "" })
	if err != nil {
		return nil, err
	}
	rest, err := f.run(&safe.edited, outcome, func(doubt) bool { return true })
	if err != nil {
		return nil, err
	}
	after := verdicts(rest.report)
	for key, verdict := range verdicts(trial.first) {
		if now, judged := after[key]; judged && verdict == finding.OK && now != finding.OK {
			return nil, fmt.Errorf("the changes would break %s, so none is offered", key)
		}
	}
	rest.offerRemovals(trial.mistyped)
	denials, err := f.denials(rest.editor, s.Evidence)
	if err != nil {
		return nil, err
	}
	summary := safe.report.Summary
	summary.Unknown += denials.Summary.Unknown
	plan := &Plan{
		SchemaVersion: finding.SchemaVersion, Changes: safe.list(), Index: safe.Index,
		Uncured:   append(trial.uncured(), rest.offerPermissions(denials.Findings)...),
		Unchecked: append(trial.first.Unchecked, denials.Unchecked...),
		Exit:      f.Gate.Exit(slices.Concat(safe.report.Findings, denials.Findings), summary),
	}
	// The script leaves such a fault as it is.
	if slices.ContainsFunc(plan.Changes, func(c Change) bool { return c.withheld }) {
		plan.Exit = cmp.Or(f.Gate.Exit(trial.first.Findings, trial.first.Summary), plan.Exit)
	}
	for _, change := range rest.list() {
		change.leaveForReview(doubt{reason: followsReview})
		plan.Changes = append(plan.Changes, change)
	}
	plan.takeClues(trial.first.Findings)
	return plan, nil
}

func verdicts(r *finding.Report) map[facts.Key]finding.Verdict {
	all := make(map[facts.Key]finding.Verdict, len(r.Identities))
	for i := range r.Identities {
		all[r.Identities[i].Key()] = r.Identities[i].Verdict
	}
	return all
}

// run makes the cures that allowed lets through. Without an outcome, it is the trial.
func (f Fixer) run(s *facts.Snapshot, outcome *outcome, allowed func(doubt) bool) (*pass, error) {
	p := &pass{editor: newEditor(s, f.Now), grants: f.Grants, isTrial: outcome == nil, held: map[facts.Key]doubt{}, mistyped: map[string][]facts.Key{}}
	type attempt struct {
		kind            finding.FixKind
		who             facts.Key
		workload        facts.Ref
		role, arguments string
	}
	tried := map[attempt]bool{}
	// A call that the role may not make is no reason to hold back the cure of its chain.
	chains := f.Scope
	chains.Calls = nil
	for range maxRounds {
		var err error
		if p.report, err = p.rejudge(chains); err != nil {
			return nil, err
		}
		f.Gate.Apply(p.report)
		p.first = cmp.Or(p.first, p.report)
		progress := false
		for _, fault := range p.report.Findings {
			for _, fix := range fault.Fixes {
				who := fix.ServiceAccount
				key := attempt{fix.Kind, who, fix.Workload, fix.RoleARN, fix.Audience + fmt.Sprint(fix.Allows)}
				if _, counts := slices.BinarySearch(fault.ServiceAccounts, who.String()); !counts || tried[key] {
					continue
				}
				tried[key] = true
				// A resource can lead to its controller, whose namespace was not asked for.
				if touchesPods(fix) && !f.Scope.Includes(who.Namespace, who.Name) {
					p.obstacles[who] = "it is outside -n; run `irsactl fix -n " + who.Namespace + "`"
					continue
				}
				why, err := p.prove(fix, outcome)
				if err == nil && allowed(why) {
					p.review = why
					err = p.cure(fault, fix)
					progress = progress || err == nil
				}
				if err != nil {
					p.obstacles[who] = err.Error()
				}
			}
		}
		if !progress {
			break
		}
	}
	return p, nil
}

func (p *pass) cure(fault finding.Finding, fix finding.Fix) error {
	who := fix.ServiceAccount
	if who.Namespace == "" {
		return errors.New("its namespace is not known; give it with -n")
	}
	switch fix.Kind {
	case finding.FixProvider, finding.FixClientID:
		return p.accept(facts.AccountOf(fix.RoleARN), p.Cluster.Issuer, fix.Audience, who)
	case finding.FixTrust:
		p.noteMistyped(fault, fix)
		return p.addTrust(fix.RoleARN, fix.Request, fix.Allows, who)
	case finding.FixAnnotation:
		p.annotate(who, fix.RoleARN)
	case finding.FixAgent:
		p.installAgent(p.Index, who)
	case finding.FixRestart:
		if !p.restart(who, fix.Workload) {
			// The trial judges it as if the user had done it, to see what lies behind.
			p.restarts[workloadKey{who.Namespace, fix.Workload}] = p.isTrial
			why := "no script can safely replace the pods of " + fix.Workload.Kubectl() + "; once the steps above are done, re-create them yourself, one at a time"
			p.manual = append(p.manual, uncuredOf(&fault, []string{who.String()}, why))
		}
	}
	return nil
}

// noteMistyped remembers a subject that looks like a mistake for the one that is being added.
func (p *pass) noteMistyped(fault finding.Finding, fix finding.Fix) {
	old, isSubject := facts.ParseSubject(fault.Expected.Value)
	if fault.Check != finding.TrustSubjectMismatch || !isSubject || policy.Subjects(old).IsPattern() || p.ServiceAccount(old) != nil {
		return
	}
	if who := fix.ServiceAccount; old.Name == who.Name || index.IsTypo(old, who) {
		p.mistyped[fix.RoleARN] = append(p.mistyped[fix.RoleARN], old)
	}
}

// offerRemovals adds, for review, the removal of each mistyped subject whose corrected form is admitted.
func (p *pass) offerRemovals(mistyped map[string][]facts.Key) {
	p.review = doubt{reason: "the old subject looks like a mistake, and whoever creates that service account gets the role; make sure that nothing needs it"}
	for _, roleARN := range slices.Sorted(maps.Keys(mistyped)) {
		stillRefuses := slices.ContainsFunc(p.report.Findings, func(fault finding.Finding) bool { return fault.RoleARN == roleARN && fault.Severity == finding.Error })
		if !stillRefuses {
			p.removeSubjects(p.Role(roleARN), "remove a mistyped subject from the trust policy of role ", mistyped[roleARN])
		}
	}
}

// uncured lists what is left once every cure has been tried.
func (p *pass) uncured() []Uncured {
	left, broken := []Uncured{}, map[string]bool{}
	for _, fault := range p.report.Findings {
		if fault.Severity == finding.Note {
			continue
		}
		why := ""
		for _, who := range fault.ServiceAccounts {
			broken[who] = broken[who] || fault.Severity == finding.Error
		}
		for _, fix := range fault.Fixes {
			why = cmp.Or(why, p.obstacles[fix.ServiceAccount])
		}
		left = append(left, uncuredOf(&fault, fault.ServiceAccounts, cmp.Or(why, fault.Help)))
	}
	return append(left, slices.DeleteFunc(p.manual, func(u Uncured) bool { return broken[u.ServiceAccounts[0]] })...)
}
