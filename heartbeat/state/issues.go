package state

import (
	"context"
	"maps"
	"slices"

	"qabot/internal/history"
	"qabot/internal/qa"
	issuesync "qabot/sync"
)

// Sync mirrors the issues. It comes before every decision, since a stale snapshot makes duplicates.
func (s *Session) Sync(ctx context.Context) error {
	g := s.project.Gitea
	if g == nil {
		return nil
	}
	if tracker := g.Tracker.ID; s.memory.Tracker != tracker {
		s.Edit(func(m *history.Memory) { m.MoveTo(tracker) })
	}
	update, err := issuesync.Sync(ctx, g.Tracker.Repo, s.snapshot, s.syncOptions())
	if err != nil {
		return err
	}
	s.takeUpdate(update)
	return s.Reread(ctx, s.reread...)
}

// Reread mirrors some issues again, such as those that qabot has just written to.
func (s *Session) Reread(ctx context.Context, numbers ...qa.IssueNumber) error {
	if len(numbers) == 0 {
		return nil
	}
	update, err := issuesync.Refresh(ctx, s.project.Gitea.Tracker.Repo, s.snapshot, s.syncOptions(), numbers...)
	if err == nil {
		s.takeUpdate(update)
	}
	return err
}

func (s *Session) syncOptions() issuesync.Options {
	p, failing := s.project, s.memory.KnownIssues()
	known := slices.Clone(failing)
	for _, row := range p.Workspace.Cases {
		known = append(known, s.memory.Linked(row)...)
	}
	slices.Sort(known)
	return issuesync.Options{
		Me: p.Gitea.Me, Former: s.memory.Former, RepoID: p.Gitea.Tracker.ID, Masker: p.Masker, Now: p.Now(),
		Known: slices.Compact(known), Failing: failing,
	}
}

func (d *Draft) takeUpdate(update issuesync.Update) {
	d.snapshot, d.synced = update.Snapshot, d.synced || update.Changed || update.Full
	maps.Copy(d.files, update.Mirrors)
}

// Mirror is an issue's whole text, or nothing if that cannot be read.
func (d *Draft) Mirror(number qa.IssueNumber) []byte {
	mirror, unsaved := d.files[issuesync.MirrorPath(number)]
	if !unsaved {
		mirror, _ = readFile(d.base, issuesync.MirrorPath(number))
	}
	return mirror
}

// ChangedMirrors lists the mirrors that the next entry writes or deletes.
func (d *Draft) ChangedMirrors() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.files)), func(path string) bool {
		return path == issuesync.SnapshotFile || path == anomaliesFile
	})
}
