// Package culprit spends a heartbeat's budget on its faults: it finds the commits that broke and fixed them and
// the tests that pollute others, and reruns flakes that may be fixed. Package bisect says what to run next.
package culprit

import (
	"context"
	"errors"
	"slices"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/heartbeat/trial"
	"qabot/internal/bisect"
	"qabot/internal/budget"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/templates"
)

// Find searches for the run's new faults, those whose search is not finished, and those that a person asked about.
// The most useful work comes first, as the budget may not last. Whatever goes wrong is only a note.
func Find(ctx context.Context, p *project.Project, s *state.Session, results []qa.Result, asked []qa.Signature, spare *budget.Budget) {
	if p.Dirty() || len(s.Memory().Faults) == 0 {
		return
	}
	f := finder{project: p, session: s, results: results, asked: asked, spare: spare, ran: s.Memory().LastRun().ID == s.ID}
	steady := func(fault *history.Fault) bool { return !fault.Flaky() }
	isolated, flakes := map[qa.Signature]bool{}, f.faults((*history.Fault).Flaky)
	for _, fault := range f.faults(steady) {
		for _, found := range f.findCulprits(ctx, fault) {
			isolated[found.Search.Tests[0]] = found.Search.Alone
		}
	}
	for _, fault := range f.faults(func(fault *history.Fault) bool { return f.ran && bisect.NeedsEnding(s.Memory(), fault) }) {
		f.findEndings(ctx, fault)
	}
	for _, fault := range f.faults(func(fault *history.Fault) bool { return f.isDue(fault) && !isolated[fault.Steady().Signatures[0]] }) {
		f.findPolluter(ctx, fault)
	}
	for _, fault := range flakes {
		f.rerunFlake(ctx, fault)
	}
	for _, fault := range flakes {
		f.findCulprits(ctx, fault)
	}
}

type finder struct {
	project *project.Project
	session *state.Session
	results []qa.Result
	asked   []qa.Signature
	spare   *budget.Budget
	ran     bool // this heartbeat ran cases, and did not only carry out commands
}

// faults lists those that fit, the most important first.
func (f finder) faults(fits func(*history.Fault) bool) []*history.Fault {
	faults := slices.DeleteFunc(slices.Clone(f.session.Memory().Faults), func(fault *history.Fault) bool {
		return !fits(fault) || project.RowOf(f.project.Workspace, fault).Status.TakesSubmissions() // qabot never runs such a case
	})
	project.SortByPriority(f.project.Workspace, faults)
	return faults
}

// isDue reports whether a fault's cause is to be sought afresh. A person who asks outweighs a storm and `retries: 0`.
func (f finder) isDue(fault *history.Fault) bool {
	return fault.Active() && (slices.Contains(f.asked, fault.Key) ||
		(fault.Since.Run == f.session.ID && fault.Doubt != history.Storm && f.mayRerun(fault.Steady().Case)))
}

func (f finder) mayRerun(id qa.CaseID) bool {
	binding, bound := f.project.Workspace.Registry.Bind(id)
	return bound && binding.Runner.Retries > 0
}

func (f finder) forSearch(ctx context.Context) searchProject {
	return searchProject{ctx: ctx, project: f.project, memory: f.session.Memory(), spare: f.spare}
}

func (f finder) note(fault *history.Fault, err error) {
	if id := fault.Lead().Case; errors.Is(err, budget.ErrSpent) {
		f.project.Notices.Note("bisect_out_of_time", templates.Values{"Case": id})
	} else if err != nil {
		f.project.Notices.Note("bisect_stopped", templates.Values{"Case": id, "Err": err})
	}
}

// searchesOf are the searches to begin or go on with.
func (f finder) searchesOf(fault *history.Fault) []history.Search {
	asked := slices.Contains(f.asked, fault.Key)
	switch {
	case !fault.Active() || fault.SubjectChanged() || f.session.Memory().Fault(fault.Key) != fault: // the last has joined another
		return nil
	case len(fault.Searches) > 0 && (asked || (f.ran && f.mayRerun(fault.Searches[0].Case))):
		return fault.Searches
	case !f.isDue(fault) || (!asked && fault.LastPass.IsZero()):
		return nil
	}
	return bisect.Begin(fault, func(id qa.CaseID) bool {
		return f.mayRerun(id) || (asked && f.project.Workspace.Registry.RunnerOf(id) != "")
	})
}

func (f finder) findCulprits(ctx context.Context, fault *history.Fault) []history.Finding {
	searches, p := f.searchesOf(fault), f.forSearch(ctx)
	if len(searches) == 0 {
		return nil
	}
	f.project.Notices.Progress("bisecting", templates.Values{"Case": fault.Lead().Case})
	findings, err := bisect.Culprits(p, p.memory, fault, searches)
	for i := range findings {
		err = errors.Join(err, p.listFiles(&findings[i].Culprit))
	}
	f.note(fault, err)
	conclusion := history.Conclusion{
		Fault: fault.Key, Since: fault.Since.Run, Findings: findings,
		// Whoever asked gets a reply. A fault that is new on an open issue is told with its evidence, or not at all.
		Untold: !slices.Contains(f.asked, fault.Key) && (fault.Since.Run != f.session.ID || fault.Issue != 0),
	}
	threads := f.session.Snapshot().Threads
	f.session.Edit(func(m *history.Memory) { m.Conclude(conclusion, f.results, threads) })
	return findings
}

func (f finder) findEndings(ctx context.Context, fault *history.Fault) {
	p := f.forSearch(ctx)
	p.forbidden = !f.mayRerun(fault.Lead().Case) // the range needs no run, and is worth telling
	endings, err := bisect.Endings(p, p.memory, fault, f.results)
	if !errors.Is(err, budget.ErrSpent) {
		f.note(fault, err)
	}
	for _, ending := range endings {
		f.session.Edit(func(m *history.Memory) { m.End(ending) })
	}
}

func (f finder) findPolluter(ctx context.Context, fault *history.Fault) {
	polluter, err := bisect.Polluter(f.forSearch(ctx), fault.Last.Commit, fault.Steady())
	if f.note(fault, err); !polluter.IsZero() {
		f.session.Draft.EditFault(fault, func(fault *history.Fault) { fault.Polluter = polluter })
	}
}

// rerunFlake runs a flake's case until it shows or has passed often enough. That is done only on a
// revision where it has not failed, and only if a fresh checkout is not known to hide it.
func (f finder) rerunFlake(ctx context.Context, fault *history.Fault) {
	lead, key := fault.Lead(), fault.Key
	past := f.session.Memory().Cases[lead.Instance()]
	if !f.ran || !lead.Active() || lead.Clean == 0 || !f.mayRerun(lead.Case) || past == nil || past.Ran != f.session.Memory().LastRun().Seq ||
		lead.Revision == (qa.Revision{Commit: f.project.Tree.Head, Subject: past.Subject}) ||
		(fault.Culprit != nil && fault.Culprit.Why == history.Unreproduced) || !f.spare.Fits(past.Duration()) {
		return
	}
	f.project.Notices.Progress("rerunning_flake", templates.Values{"Case": lead.Case})
	err := f.spare.Spend(ctx, func(ctx context.Context) error {
		return trial.Trial{Case: lead.Case, Environment: lead.Environment}.Repeat(ctx, f.project, f.project.Tree.Head, func(result qa.Result) (more bool) {
			result.Evidence = nil // the edit outlives it
			f.session.Edit(func(m *history.Memory) { more = m.CountRerun(key, result) })
			return more
		})
	})
	if !errors.Is(err, budget.ErrSpent) {
		f.note(fault, err)
	}
}
