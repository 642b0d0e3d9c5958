package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assemble"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/parallel"
)

// survey is the examination of the environments of an input.
type survey struct {
	*app
	*selection
	examination
	request live.Request
	// below is the live cluster, which is read once, or is empty.
	below  *live.Result
	shared *merge.Shared
	others *finding.SharedReport
}

// outcome is what became of one environment, or of the other files.
type outcome struct {
	row    finding.ClusterRow
	report *finding.Report
	claim  finding.Claim
	// targets are those that it has.
	targets []facts.Ref
	err     error
}

func (a *app) diagnoseEnvironments(picked *selection, request live.Request, e examination) (*finding.Report, error) {
	s := &survey{app: a, selection: picked, examination: e, request: request, below: &live.Result{}}
	if !a.offline() {
		var err error
		if s.below, err = collectForChange(a.sources, a.collector(a.sources, a.given()), request, s.set); err != nil {
			return nil, err
		}
	}
	rest := s.judgeOthers()
	if rest.report == nil {
		return nil, rest.err
	}
	s.shared, s.others = merge.Share(s.set.Shared(), s.below.Snapshot), finding.Share(rest.report, s.withOthers)
	outcomes := make([]outcome, len(s.environments))
	parallel.Each(s.environments, parallel.Cores(), func(i int, environment *merge.Environment) { outcomes[i] = s.judgeEnvironment(environment) })
	if err := s.checkTargets(append(slices.Clone(outcomes), rest)); err != nil {
		return nil, err
	}
	return s.merged(outcomes, rest)
}

func (s *survey) judgeOthers() outcome {
	snapshot, err := s.set.Over(s.below.Snapshot, s.choice(s.request))
	if err != nil {
		return outcome{err: err}
	}
	o := s.judgeFacts(snapshot, nil)
	if o.report != nil {
		o.report.Summary.Skipped = snapshot.Skipped
	}
	return o
}

func (s *survey) judgeEnvironment(e *merge.Environment) outcome {
	// A damaged file is named once, with the other files if they are reported.
	extras := merge.Extras{IdleRoles: s.request.Needs.Has(facts.KindRoles) || len(s.request.Targets) > 0, DamagedFiles: !s.withOthers}
	snapshot, reach, err := s.shared.Narrowed(e, s.choice(s.request), extras)
	if err != nil {
		return outcome{row: finding.ClusterRow{Context: e.Name}, err: err}
	}
	o := s.judgeFacts(snapshot, e)
	if o.report == nil {
		return o
	}
	o.claim = finding.Claim{Uses: namesOf(reach.Uses), Decides: namesOf(reach.Decides), Touches: namesOf(reach.Touches), Describes: e.Describes}
	s.others.KeepOwn(o.report, o.claim)
	if lenders := e.Lenders(); len(lenders) > 0 && o.report.BearsOnIdentity() {
		o.report.Unchecked = append(o.report.Unchecked, finding.Unchecked{
			What: "which folders are deployed together", Why: "an object that only one folder describes is taken to serve the others", Items: lenders,
		})
	}
	return o
}

func namesOf(keys map[facts.Key]bool) map[string]bool {
	names := make(map[string]bool, len(keys))
	for key := range keys {
		names[key.String()] = true
	}
	return names
}

// judgeFacts gives an empty report where there is nothing to examine, and none after any other error.
func (s *survey) judgeFacts(snapshot *facts.Snapshot, e *merge.Environment) outcome {
	r := s.readingOf(s.sources, s.request, s.selection, e, s.below, snapshot)
	o := outcome{row: finding.ClusterRow{Context: r.environmentName(), Cluster: snapshot.Cluster.Name}, report: &finding.Report{}}
	if len(s.request.Targets) > 0 {
		o.targets = targetsIn(s.index(r), r.scope)
		if r.scope.Targets = o.targets; len(o.targets) == 0 {
			o.report.Summary.Incomplete = e != nil && e.Objects().Incomplete()
			return o
		}
	}
	diagnosis, err := s.diagnoseReading(r, s.examination)
	isIdleRole := err != nil && len(o.targets) > 0 && !slices.ContainsFunc(o.targets, func(t facts.Ref) bool { return t.Kind != facts.RoleKind })
	if o.err = err; !errors.Is(err, assemble.ErrNothingToExamine) && !isIdleRole {
		o.report = diagnosis
	}
	return o
}

// checkTargets refuses a target that is nowhere, unless it may be in what could not be read.
func (s *survey) checkTargets(outcomes []outcome) error {
	for _, target := range s.request.Targets {
		if slices.ContainsFunc(outcomes, func(o outcome) bool {
			isAsked := s.withOthers || o.row.Context != finding.OtherFiles
			return isAsked && (o.report == nil || o.report.Summary.Incomplete || slices.Contains(o.targets, target))
		}) {
			continue
		}
		all := s.set.Shared().Objects()
		if !s.withOthers {
			all = &facts.Snapshot{}
		}
		for _, e := range s.environments {
			all.Add(e.Objects())
		}
		all.Unread = nil
		_, err := index.New(all, s.Now()).Narrow(nil, s.scope([]facts.Ref{target}, s.namespace))
		return cmp.Or(err, errors.New("no environment has "+target.Kubectl()))
	}
	return nil
}

func (s *survey) merged(outcomes []outcome, rest outcome) (*finding.Report, error) {
	var rows []finding.ClusterRow
	var reports []*finding.Report
	var claims []finding.Claim
	var firstErr error
	examined := s.withOthers && rest.err == nil && (len(s.request.Targets) == 0 || len(rest.targets) > 0)
	for _, o := range outcomes {
		if o.report == nil {
			o.row.Error = strings.Join(append([]string{o.err.Error()}, hint.Of(o.err)...), "; ")
		} else if len(s.request.Targets) > 0 && !o.report.BearsOnIdentity() && (len(o.targets) == 0 || o.err != nil) {
			firstErr = cmp.Or(firstErr, o.err)
			continue
		}
		examined, firstErr = examined || o.report == nil || o.err == nil, cmp.Or(firstErr, o.err)
		rows, reports, claims = append(rows, o.row), append(reports, o.report), append(claims, o.claim)
	}
	if !examined {
		return nil, cmp.Or(firstErr, rest.err, assemble.ErrNothingToExamine)
	}
	if !s.withOthers {
		return finding.MergeEnvironments(rows, reports), nil
	}
	others := s.others.Rest(claims, reports)
	merged := finding.MergeEnvironments(append(rows, rest.row), append(reports, others))
	if !others.BearsOnIdentity() {
		merged.Clusters = merged.Clusters[:len(rows)]
	}
	return merged, nil
}
