package state

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"qabot/heartbeat/project"
	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/testlog"
	"qabot/templates"
)

// The kinds of entry that are about a commit which need not be checked out.
const (
	KindSubmit  records.Kind = "submit"  // a result that somebody reported
	KindRelease records.Kind = "release" // a sign-off, granted or refused
)

// Details is the note of a submission or of a release.
type Details struct {
	Note
	Case        qa.CaseID      `json:"case,omitempty"`
	Environment qa.Environment `json:"environment,omitempty"`
	Subject     string         `json:"subject,omitempty"`
	By          string         `json:"by,omitempty"`
	At          time.Time      `json:"at,omitzero"`

	Granted bool `json:"granted,omitempty"`
}

// DetailsOf is NoteOf with the fields that only these kinds have.
func DetailsOf(entry records.Entry) Details {
	var details Details
	_ = json.Unmarshal(entry.Note, &details)
	return details
}

// OpenToRecord opens a project and its records for an entry that runs nothing, and so works at any commit.
// The session reads the shared chain. Ask CheckMayRecord before adding to it.
func OpenToRecord(ctx context.Context, p *project.Project) (*Session, error) {
	p.DialWorkers = nil
	if err := p.Open(); err != nil {
		return nil, err
	}
	if err := p.Preflight(ctx); err != nil {
		return nil, err
	}
	s, err := open(ctx, p, NewRun(p.Now()))
	if err != nil {
		return nil, asGate(p, err)
	}
	if err := checkOwner(ctx, s); err != nil {
		return nil, err
	}
	switch met, err := s.Draft.store.MetRemote(); {
	case err != nil:
		return nil, err
	case p.Gitea != nil && s.IsPublisher():
		s.mode = Publishing
	case p.Client == nil && !met:
		s.mode = Unpushed
	}
	return s, nil
}

// CheckMayRecord says why a session from OpenToRecord may not add to the records. It is nil if it may.
func (s *Session) CheckMayRecord() error {
	switch {
	case s.mode != Private:
		return nil
	case s.project.Gitea == nil:
		return templates.Finding("record_offline", nil)
	}
	return templates.Finding("record_not_publisher", templates.Values{"Publisher": s.Memory().Publisher.Login})
}

// SharedChain is the session's shared chain, for reading.
func SharedChain(s *Session) *records.Chain { return s.Draft.store.Shared() }

// commitAs is Commit for an entry with a note of its own.
func commitAs(ctx context.Context, s *Session, note Details, build func() (records.Change, error)) error {
	note.Machine = s.machine
	text, err := json.Marshal(note)
	if err != nil {
		return err
	}
	_, err = s.transact(ctx, func() (records.Change, error) {
		change, err := build()
		change.Time, change.Note = s.project.Now().UTC(), text
		return change, err
	})
	return err
}

// CommitSubmitted gives a submitted result an entry and a line of the test log, under its own run id.
// pages is given that log, and returns the entry's Pages and the files for the work tree.
func CommitSubmitted(ctx context.Context, s *Session, ref qa.Ref, result qa.Result, pages func(*testlog.Log) (records.Pages, map[string][]byte)) error {
	by := result.Submitted
	note := Details{
		Note: Note{Commit: by.Commit, Ref: ref, Verdicts: qa.Tally{result.Verdict: 1}, State: qa.RunDone},
		Case: result.Case, Environment: result.Environment, Subject: result.Subject, By: by.By, At: by.At,
	}
	return commitAs(ctx, s, note, func() (records.Change, error) {
		log, err := testlog.Read(s.Draft.chain)
		if err != nil {
			return records.Change{}, err
		}
		files, err := log.Append(testlog.Run{ID: by.Run, Time: by.At, Commit: by.Commit, Ref: ref, By: by.By}, []qa.Result{result})
		if err != nil {
			return records.Change{}, err
		}
		onGitea, onDisk := pages(log)
		maps.Copy(files, onDisk)
		message := s.project.Text.Say("commit.submitted", templates.Values{"Commit": by.Commit.Short(), "Case": result.Instance(), "Verdict": result.Verdict})
		return records.Change{
			Kind: KindSubmit, RunID: by.Run, Message: message,
			Files: files, Pages: onGitea, Evidence: []records.CaseEvidence{{Case: result.Instance(), Verdict: result.Verdict, Files: result.Evidence}},
		}, nil
	})
}

// HasUnfiledSubmission reports whether a result was submitted after the last outcome, so that the issues may not show it yet.
func HasUnfiledSubmission(s *Session) bool {
	entries, _ := s.Draft.store.Shared().Recent(recentEntries) // they were checked when the records were opened
	for _, entry := range slices.Backward(entries) {
		if entry.Kind == KindSubmit || (entry.Kind == records.KindOutcome && !NoteOf(entry).Ref.IsTag()) { // a tag's heartbeat files nothing
			return entry.Kind == KindSubmit && s.Shared()
		}
	}
	return false
}

// Release is a sign-off as the ledger notes it.
type Release struct {
	Tag     qa.Ref
	Commit  qa.Commit
	Granted bool
	// Keeps are runs whose evidence must never expire, and Pack the hash of the report's pack, if it has one.
	Keeps []qa.RunID
	Pack  string
}

// CommitRelease adds a sign-off to the ledger.
func CommitRelease(ctx context.Context, s *Session, release Release) error {
	message := s.project.Text.Say("commit.release", release)
	return commitAs(ctx, s, Details{Note: Note{Commit: release.Commit, Ref: release.Tag}, Granted: release.Granted}, func() (records.Change, error) {
		return records.Change{Kind: KindRelease, RunID: s.ID, Message: message, Keeps: release.Keeps, Pack: release.Pack}, nil
	})
}
