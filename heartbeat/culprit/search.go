// Package culprit finds the commit that broke a case. Package bisect says which commit to try next.
package culprit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/heartbeat/trial"
	"qabot/internal/bisect"
	"qabot/internal/budget"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/workspace"
	"qabot/templates"
)

const (
	// maxSuspects is the most commits that "one of these" may mean, and maxCulpritFiles the most files that are kept.
	maxSuspects, maxCulpritFiles = 100, 1000
	// lookBack is how many commits /qa bisect goes back for a pass, when none is on record.
	lookBack = 1024
)

// Find bisects the run's new faults, and those that a person asked about. Whatever goes wrong in it is only a note.
func Find(ctx context.Context, p *project.Project, s *state.Session, asked []qa.Signature, spare *budget.Budget) {
	faults := slices.DeleteFunc(slices.Clone(s.Memory().Faults), func(f *history.Fault) bool {
		return p.Dirty() || !isDue(f, p.Workspace.Registry, s.ID, slices.Contains(asked, f.Key))
	})
	if len(faults) == 0 {
		return
	}
	repo, err := p.Source()
	if err != nil {
		p.Notices.Note("bisect_impossible", templates.Values{"Err": err})
		return
	}
	p.SortByPriority(faults)
	for _, fault := range faults {
		id, culprit := fault.Lead().Case, &history.Culprit{Why: history.Unfinished}
		p.Notices.Progress("bisecting", templates.Values{"Case": id})
		err := spare.Spend(ctx, func(ctx context.Context) (err error) {
			culprit, err = search{p, repo}.bisect(ctx, fault)
			return err
		})
		if errors.Is(err, budget.ErrSpent) {
			p.Notices.Note("bisect_out_of_time", templates.Values{"Case": id})
		} else if err != nil {
			p.Notices.Note("bisect_stopped", templates.Values{"Case": id, "Err": err})
		}
		s.EditFault(fault, func(f *history.Fault) { f.Culprit = culprit })
	}
}

// isDue reports whether a fault is to be bisected in a run. A person who asks outweighs a storm and `retries: 0`.
func isDue(fault *history.Fault, registry *workspace.Registry, run qa.RunID, asked bool) bool {
	if !fault.Active() || fault.Flaky() || fault.SubjectChanged() {
		return false
	}
	binding, bound := registry.Bind(fault.Steady().Case)
	return bound && (asked || (fault.Since.Run == run && !fault.LastPass.IsZero() && fault.Doubt != history.Storm && binding.Runner.Retries > 0))
}

type search struct {
	project *project.Project
	source  *source.Repo
}

// bisect searches for one fault. It returns a culprit even with an error.
func (s search) bisect(ctx context.Context, fault *history.Fault) (*history.Culprit, error) {
	if err := ctx.Err(); err != nil {
		return &history.Culprit{Why: history.Unfinished}, err
	}
	symptom := fault.Steady()
	binding, _ := s.project.Workspace.Registry.Bind(symptom.Case)
	span := bisect.Range{Good: fault.LastPass.Commit, Isolable: binding.Runner.Only != "" && symptom.Test.Name != "" && !symptom.Unbuilt}
	probe := s.probe(ctx, fault)
	if span.Good == "" {
		var err error
		if span.Good, err = s.findGood(ctx, fault.Since.Commit, probe, bisect.Way{Alone: span.Isolable}); span.Good == "" {
			return &history.Culprit{Why: history.NoGoodCommit}, err
		}
	}
	log, err := s.source.Between(ctx, span.Good, fault.Since.Commit)
	if err == nil && !s.project.OnWorker(symptom.Case) {
		span.CasesDiffer, err = s.casesDiffer(ctx, span.Good)
	}
	if err != nil || len(log) > bisect.MaxCommits {
		return &history.Culprit{Why: history.NoHistory}, err
	}
	for _, info := range log {
		span.Commits = append(span.Commits, bisect.Commit{ID: info.Commit, Parents: info.Parents})
	}
	found, err := bisect.Find(span, probe)
	// What was found is worth its description, even when time has run out.
	culprit, describeErr := s.describe(context.WithoutCancel(ctx), found, log)
	return culprit, errors.Join(err, describeErr)
}

func (s search) probe(ctx context.Context, fault *history.Fault) bisect.Probe {
	symptom := fault.Steady()
	return func(commit qa.Commit, way bisect.Way) (bisect.Outcome, error) {
		t := trial.Trial{Case: symptom.Case}
		if way.Alone {
			t.Only = symptom.Test
		}
		if !way.AsIs {
			t.Overlay = s.project.Tree.Head
		}
		result, err := t.Once(ctx, s.project, commit)
		if err != nil || result.Subject != fault.Since.Subject {
			return bisect.Skip, err
		}
		return bisect.Judge(result, symptom.Failure), nil
	}
}

// findGood goes back along first parents, twice as far each time, until a commit passes.
func (s search) findGood(ctx context.Context, commit qa.Commit, probe bisect.Probe, way bisect.Way) (qa.Commit, error) {
	info, err := s.source.Info(ctx, commit)
	for back, stop := 1, 1; err == nil && len(info.Parents) > 0 && back <= lookBack; back++ {
		if info, err = s.source.Info(ctx, info.Parents[0]); err != nil || (back < stop && len(info.Parents) > 0) {
			continue
		}
		stop *= 2
		if outcome, err := probe(info.Commit, way); err != nil {
			return "", err
		} else if outcome == bisect.Good {
			return info.Commit, nil
		}
	}
	return "", err
}

func (s search) casesDiffer(ctx context.Context, good qa.Commit) (bool, error) {
	changes, err := s.source.Changes(ctx, good, s.project.Tree.Head)
	return slices.ContainsFunc(changes, func(change source.Change) bool {
		return strings.HasPrefix(change.Path, s.project.InRepo(workspace.CaseDir)+"/")
	}), err
}

func (s search) describe(ctx context.Context, found bisect.Result, log []source.Info) (*history.Culprit, error) {
	culprit := &history.Culprit{Steps: found.Steps, Why: found.Why}
	if len(found.Suspects) > maxSuspects {
		culprit.Why = history.Unfinished
		return culprit, nil
	}
	log = slices.DeleteFunc(log, func(info source.Info) bool { return !slices.Contains(found.Suspects, info.Commit) })
	for _, info := range log {
		culprit.Suspects = append(culprit.Suspects, history.Suspect{Commit: info.Commit, Title: s.project.Masker.String(info.Subject()), Time: info.Time})
	}
	if len(log) != 1 {
		return culprit, nil
	}
	changes, err := s.source.Changes(ctx, log[0].FirstParent(), log[0].Commit)
	for _, change := range changes[:min(len(changes), maxCulpritFiles)] {
		culprit.Files = append(culprit.Files, s.project.Masker.String(change.Path))
	}
	return culprit, err
}
