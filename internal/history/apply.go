package history

import (
	"slices"

	"qabot/internal/qa"
)

// News is what a run learned.
type News struct {
	Inventory []qa.Case
	Results   []qa.Result
	Threads   map[qa.IssueNumber]qa.Thread
	RunnerOf  func(qa.CaseID) string
	// HasPassed, if set, reports whether an earlier run saw a test pass under its name.
	HasPassed func(qa.CaseID, qa.TestID) bool
	// Untold is set when the run before was interrupted, so that a failure which was new then still is.
	Untold bool
}

// Apply folds a run into the memory. The run's Seq, Scope and Executed are filled in here.
func (m *Memory) Apply(run Run, news News) {
	run.Seq, run.Scope, run.Executed = m.LastRun().Seq+1, len(news.Results), 0
	if !run.Named {
		m.Scheduled = run.Time
	}
	m.beginRetests(run, news.Threads)
	m.NoteClosings(news.Threads)
	changes := m.trackFaults(run, news)
	m.acceptDrops(news.Threads, run.Commit)
	m.retest(run, news)

	rows := make(map[qa.CaseID]qa.Case, len(news.Inventory))
	for _, c := range news.Inventory {
		rows[c.ID] = c
	}
	for _, result := range news.Results {
		if result.Verdict.Executed() {
			run.Executed++
		}
		change := changes[result.Case]
		if past := m.Cases[result.Case]; news.Untold && past != nil && past.New && result.Verdict == qa.Fail {
			change.broke = true
		}
		m.remember(run, result, change)
		m.Cases[result.Case].ClosedIssues = m.closedIssues(rows[result.Case], news.Threads)
	}
	for id, past := range m.Cases {
		row, listed := rows[id]
		if !listed {
			delete(m.Cases, id)
			continue
		}
		ran := past.Ran == run.Seq
		past.Retested = row.Status == qa.Retest && (past.Retested || (ran && past.Verdict() == qa.Pass))
		if !ran && !run.Named && row.Status.Runnable() {
			past.Waited++
		}
	}
	m.trackOutages(run, news)
	m.keepRuns(run)
}

func (m *Memory) remember(run Run, result qa.Result, change caseChange) {
	past := m.Cases[result.Case]
	if past == nil {
		past = &Case{}
		m.Cases[result.Case] = past
	}
	verdict := result.Verdict
	past.Class = result.Class
	if verdict == qa.Pass && len(change.flaked) > 0 {
		verdict, past.Class = qa.Flaky, change.class
	}
	past.Strip = past.Strip.with(verdict)
	past.Summary, past.Counts, past.Subject = result.Summary, result.Counts, result.Subject
	past.Retries, past.New = max(0, result.Attempts-1), change.broke
	past.Ran, past.Waited = run.Seq, 0
	if verdict.Executed() {
		past.Millis = result.Duration.Milliseconds()
	}
	if verdict == qa.Pass && !run.Dirty {
		past.Passed, past.PassSubject = run.Seq, result.Subject
	}
	past.rememberTests(result, change.flaked)
}

func (m *Memory) closedIssues(c qa.Case, threads map[qa.IssueNumber]qa.Thread) []qa.IssueNumber {
	var closed []qa.IssueNumber
	for _, number := range m.Linked(c) {
		if threads[number].Closed {
			closed = append(closed, number)
		}
	}
	return closed
}

// IssueChanged reports whether a linked issue was closed or reopened since the case last ran.
func (m *Memory) IssueChanged(c qa.Case, threads map[qa.IssueNumber]qa.Thread) bool {
	past := m.Cases[c.ID]
	return past != nil && !slices.Equal(past.ClosedIssues, m.closedIssues(c, threads))
}

// keepRuns adds the run, and drops those that no case points at.
func (m *Memory) keepRuns(run Run) {
	wanted := map[int]bool{}
	for _, past := range m.Cases {
		wanted[past.Ran], wanted[past.Passed] = true, true
	}
	m.Runs = append(slices.DeleteFunc(m.Runs, func(old Run) bool { return !wanted[old.Seq] }), run)
}
