package state

import (
	"encoding/json"

	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/templates"
)

// PartialRun keeps what a run has found until the records have it, so that a kill or an abort loses no failure.
// Such a run's entry is private and leaves the memory alone, since half a run must not count.
type PartialRun struct{ session *Session }

// Partial is the session's PartialRun. In a dry run it keeps nothing.
func (s *Session) Partial() PartialRun { return PartialRun{s} }

func (r PartialRun) dry() bool { return r.session.mode == DryRun }

// SaveKilled gives an entry to the run that was killed here before it had one.
func (r PartialRun) SaveKilled() error {
	if r.dry() {
		return nil
	}
	store := r.session.Draft.store
	run, kept, err := store.Pending().Abandoned()
	if err != nil {
		return err
	}
	if run.RunID != "" {
		note := NoteOf(records.Entry{Note: run.Note})
		note.Verdicts = qa.Tally{}
		for _, finished := range kept {
			note.Verdicts[finished.Verdict]++
		}
		message := r.session.project.Text.Say("commit.interrupted", nil)
		change := records.Change{Kind: KindAbort, RunID: run.RunID, Time: run.Time, Message: message, Evidence: kept}
		if change.Note, err = json.Marshal(note); err == nil {
			_, err = store.Private().Append(change)
		}
		if err != nil {
			return err
		}
		r.session.project.Notices.Note("run_interrupted", templates.Values{"Run": run.RunID, "Kept": len(kept)})
	}
	return store.Pending().End()
}

// Begin leaves a trace of the run before any case starts.
func (r PartialRun) Begin() error {
	if r.dry() {
		return nil
	}
	s := r.session
	note, err := s.note(nil, qa.RunInterrupted)
	if err != nil {
		return err
	}
	return s.Draft.store.Pending().Begin(records.Pending{RunID: s.ID, Time: s.Began, Note: note})
}

// Keep copies a failure's evidence to where a kill cannot take it. Other verdicts cost nothing.
func (r PartialRun) Keep(result qa.Result) {
	if r.dry() || (result.Verdict != qa.Fail && result.Verdict != qa.Flaky) {
		return
	}
	// If the disk is full, recording the run says so.
	_ = r.session.Draft.store.Pending().Keep(records.CaseEvidence{Case: result.Instance(), Verdict: result.Verdict, Files: result.Evidence})
}

// End drops the trace once the records have the run. If that fails, the next run drops it.
func (r PartialRun) End() { _ = r.session.Draft.store.Pending().End() }

// SaveAborted records the cases that had finished when the run was stopped, and drops the session's other changes.
func (r PartialRun) SaveAborted(evidence []records.CaseEvidence, verdicts qa.Tally) error {
	s := r.session
	s.mode, s.Draft.edits, s.Draft.anomalies = Private, nil, nil
	if err := s.Draft.readPrivate(); err != nil {
		return err
	}
	message := s.project.Text.Say("commit.aborted", s.project.RevisionName())
	change, err := s.change(Entry{Kind: KindAbort, Message: message, Evidence: evidence, Verdicts: verdicts, State: qa.RunAborted})
	if err == nil {
		_, err = s.Draft.append(change)
	}
	if err == nil {
		r.End()
	}
	return err
}
