package state

import (
	"context"
	"maps"
	"slices"

	"qabot/heartbeat/project"
	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/templates"
	"qabot/wiki"
)

// checkTracker refuses a repository that is new to a tracker where another one publishes.
// The two would take each other's issues and commands for their own. The wiki's status pages tell.
func checkTracker(ctx context.Context, s *Session) error {
	p, memory := s.project, s.Memory().On(qa.DefaultBranch)
	tracker := p.Gitea.Tracker
	if !p.Gitea.SeparateTracker() || !tracker.HasWiki || (memory.Tracker == tracker.ID && memory.WikiWritten) {
		return nil
	}
	titles, err := tracker.API.WikiTitles(ctx)
	if err != nil {
		return err
	}
	for _, title := range titles {
		page, err := wiki.Fetch(ctx, tracker.API, title)
		if err != nil {
			return err
		}
		if page.Tested() == "" {
			continue
		}
		// By id, since the page may have an old name of this repository.
		other, err := p.Client.Repo(page.Tested()).Info(ctx)
		if err != nil && !forge.IsNotFound(err) {
			return err
		}
		if other.ID != p.Gitea.Code.ID {
			p.Notices.Add(templates.Finding("tracker_taken", templates.Values{"Tracker": tracker.Name(), "Repo": page.Tested(), "Page": title}))
			return project.ErrBlocked
		}
	}
	return nil
}

// SyncToFile is Sync for a run that may go on to file. It refuses a tracker where qabot has an open issue for
// another repository, which filing would close. That shows a shared tracker even if its wiki is off.
func (s *Session) SyncToFile(ctx context.Context) error {
	if err := s.Sync(ctx); err != nil || !s.Publishing() {
		return err
	}
	p, threads, known := s.project, s.Snapshot().Threads, s.Draft.memory.KnownIssues()
	for _, number := range slices.Sorted(maps.Keys(threads)) {
		thread := threads[number]
		migrated := thread.CreatedAt.Before(p.Gitea.Tracker.Created) // it links to the repository that this is a copy of
		if thread.Closed || thread.Marker == (qa.Marker{}) || migrated || slices.Contains(known, number) {
			continue
		}
		name := templates.CommitRepo(string(s.Draft.Mirror(number)))
		if name == "" || name == p.Gitea.Code.Name() {
			continue
		}
		// By id, since the issue may have an old name of this repository. One that is gone or archived files no more.
		switch other, err := p.Client.Repo(name).Info(ctx); {
		case forge.IsNotFound(err):
		case err != nil:
			return err
		case other.ID != p.Gitea.Code.ID && !other.Archived:
			p.Notices.Add(templates.Finding("tracker_shared", templates.Values{"Tracker": p.Gitea.Tracker.Name(), "Repo": name, "Issue": number}))
			return project.ErrBlocked
		}
	}
	return nil
}
