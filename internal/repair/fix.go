package repair

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Mending one link can show that the next is broken. No chain is longer than this.
const mostRounds = 10

// Fixer works out the changes that cure a diagnosis.
type Fixer struct {
	Scope diagnose.Scope
	Gate  diagnose.Gate
	// Grants are the ServiceAccounts, as NAMESPACE/NAME, that may be newly admitted.
	Grants []string
	Now    time.Time
}

// pass is one attempt to cure everything that it is allowed to.
type pass struct {
	*editor
	report *diagnose.Report
	// reviewed are the ServiceAccounts with a cure that needs --grant.
	reviewed map[facts.Key]bool
	// obstacles say why a ServiceAccount's cure could not be made.
	obstacles map[string]string
}

// Fix returns the changes. A first pass finds out what each ServiceAccount would
// need, so that no pod is re-created into a chain that is still broken: it may
// be getting by on its node's role, or on an earlier one.
func (f Fixer) Fix(s *facts.Snapshot) (*Plan, error) {
	before, err := diagnose.Index(s, f.Now).Diagnose(f.Scope)
	if err != nil {
		return nil, err
	}
	trial, err := f.run(s, func(diagnose.Cure, bool) bool { return true })
	if err != nil {
		return nil, err
	}
	final := verdicts(trial.report)
	touchesPods := func(cure diagnose.Cure) bool {
		return cure.Kind == diagnose.CureAnnotation || cure.Kind == diagnose.CureRestart
	}
	curable := func(cure diagnose.Cure, _ bool) bool { return final[cure.ServiceAccount] != diagnose.Broken }
	safe, err := f.run(s, func(cure diagnose.Cure, review bool) bool {
		return !review && (!touchesPods(cure) || curable(cure, review) && !trial.reviewed[cure.ServiceAccount])
	})
	if err != nil {
		return nil, err
	}
	rest, err := f.run(&safe.edited, curable)
	if err != nil {
		return nil, err
	}
	after := verdicts(rest.report)
	for key, verdict := range verdicts(before) {
		if now, judged := after[key]; judged && verdict == diagnose.OK && now != diagnose.OK {
			return nil, fmt.Errorf("the changes would break %s, so none is offered", key)
		}
	}
	plan := &Plan{
		SchemaVersion: diagnose.SchemaVersion, Changes: safe.list(), Uncured: trial.uncured(), Unchecked: before.Unchecked,
		Exit: f.Gate.Exit(safe.report.Findings, safe.report.Summary), Facts: safe.Facts,
	}
	for _, change := range rest.list() {
		change.Review = true
		plan.Changes = append(plan.Changes, change)
	}
	return plan, nil
}

func verdicts(r *diagnose.Report) map[facts.Key]diagnose.Verdict {
	all := make(map[facts.Key]diagnose.Verdict, len(r.Identities))
	for i := range r.Identities {
		all[r.Identities[i].Key()] = r.Identities[i].Verdict
	}
	return all
}

func (f Fixer) run(s *facts.Snapshot, allowed func(cure diagnose.Cure, review bool) bool) (*pass, error) {
	p := &pass{editor: newEditor(s, f.Now), reviewed: map[facts.Key]bool{}, obstacles: map[string]string{}}
	type attempt struct {
		kind                diagnose.CureKind
		who                 facts.Key
		role, audience, pod string
	}
	tried := map[attempt]bool{}
	for range mostRounds {
		var err error
		if p.report, err = p.rejudge(f.Scope); err != nil {
			return nil, err
		}
		f.Gate.Apply(p.report)
		progress := false
		for _, finding := range p.report.Findings {
			for _, cure := range finding.Cures {
				who := cure.ServiceAccount
				key := attempt{cure.Kind, who, cure.RoleARN, cure.Audience + fmt.Sprint(cure.Allows), cure.Pod}
				if _, counts := slices.BinarySearch(finding.ServiceAccounts, who.String()); !counts || tried[key] {
					continue
				}
				tried[key] = true
				review := !slices.Contains(f.Grants, who.String()) && p.needsReview(cure)
				p.reviewed[who] = p.reviewed[who] || review
				if !allowed(cure, review) {
					continue
				}
				if err := p.cure(cure); err != nil {
					p.obstacles[who.String()] = err.Error()
				} else {
					progress = true
				}
			}
		}
		if !progress {
			break
		}
	}
	return p, nil
}

// needsReview reports whether a cure would let in someone whom the role's owner
// has not named. Anyone who can annotate a ServiceAccount can name any role, and
// any audience.
func (p *pass) needsReview(cure diagnose.Cure) bool {
	switch cure.Kind {
	case diagnose.CureTrust:
		base, err := p.Policy(p.Role(cure.RoleARN))
		if edit := p.trust[cure.RoleARN]; edit != nil {
			base = edit.base
		}
		if err != nil {
			return true
		}
		refusal := base.Evaluate(cure.Request).Refusal
		return refusal == nil || !base.Intends(refusal, cure.Request)
	case diagnose.CureProvider, diagnose.CureClientID:
		return cure.Audience != facts.STSAudience && !slices.ContainsFunc(p.Roles, func(r facts.Role) bool {
			return strings.Contains(r.Trust, cure.RoleARN) && strings.Contains(r.Trust, `"`+cure.Audience+`"`)
		})
	default:
		return false
	}
}

func (p *pass) cure(cure diagnose.Cure) error {
	who := cure.ServiceAccount
	if who.Namespace == "" {
		return errors.New("its namespace is not known; give it with -n")
	}
	switch cure.Kind {
	case diagnose.CureProvider, diagnose.CureClientID:
		return p.accept(facts.AccountOf(cure.RoleARN), p.Cluster.Issuer, cure.Audience, who)
	case diagnose.CureTrust:
		return p.admit(cure.RoleARN, cure.Request, cure.Allows, who)
	case diagnose.CureAnnotation:
		p.annotate(who, cure.RoleARN)
	case diagnose.CureAgent:
		p.installAgent(who)
	case diagnose.CureRestart:
		return p.restart(who, cure.Workload, cure.Pod)
	}
	return nil
}

// uncured lists what is left once every cure has been tried.
func (p *pass) uncured() []Uncured {
	left := []Uncured{}
	for _, finding := range p.report.Findings {
		if finding.Severity == diagnose.Note {
			continue
		}
		why := ""
		for _, who := range finding.ServiceAccounts {
			if len(finding.Cures) > 0 {
				why = cmp.Or(why, p.obstacles[who])
			}
		}
		left = append(left, Uncured{finding.Check, finding.Message, finding.ServiceAccounts, cmp.Or(why, finding.Help)})
	}
	return left
}

func podOf(cluster facts.Cluster, key facts.Key, tagsDisabled bool, now time.Time) policy.PodIdentity {
	return policy.PodIdentity{Cluster: cluster, ServiceAccount: key, TagsDisabled: tagsDisabled, Now: now}
}
