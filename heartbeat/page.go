package heartbeat

import (
	"context"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/history"
	"qabot/templates"
	"qabot/wiki"
)

// fetchPage reads the status page from the wiki. It is nil if the run has no wiki to write, or cannot read it.
func fetchPage(ctx context.Context, p *project.Project, s *state.Session) *wiki.Remote {
	if p.Gitea == nil || !s.Shared() || !p.Gitea.Tracker.HasWiki || p.Target.Ref.IsTag() {
		return nil
	}
	page, err := wiki.Fetch(ctx, p.Gitea.Tracker.API, p.Workspace.Config.PageTitle(p.Target.Ref))
	if err != nil {
		if p.Notices.Note("wiki_unreadable", templates.Values{"Err": err}); s.Publishing() {
			p.Notices.MarkUnwritten()
		}
		return nil
	}
	return page
}

// publishPage writes the status page to the wiki, and returns its address.
// If it cannot, the address is empty, the local file is kept and the next heartbeat tries again.
func publishPage(ctx context.Context, p *project.Project, s *state.Session, remote *wiki.Remote, done *outcome) (string, error) {
	title, file := p.Workspace.Config.PageTitle(p.Target.Ref), state.PageFileOf(p.Workspace.Config, p.Target.Ref)
	switch {
	case !s.Publishing(), p.Target.Ref.IsTag():
		return "", nil
	case !p.Gitea.Tracker.HasWiki:
		p.Notices.Note("wiki_off", templates.Values{"Repo": p.Gitea.Tracker.Name(), "File": file})
		return "", nil
	case remote == nil, done.filing.plan.PageHeld:
		return "", nil
	}
	page, err := done.pages.Status(done.filing.plan.Overflow)
	if err != nil {
		return "", err
	}
	if err := remote.Publish(ctx, page, p.Text.Say("commit.status_page", p.RevisionName())); err != nil {
		p.Notices.Note("wiki_unwritable", templates.Values{"File": file, "Err": err})
		p.Notices.MarkUnwritten()
		return "", ctx.Err()
	}
	if !s.Memory().WikiWritten {
		s.Edit(func(m *history.Memory) { m.WikiWritten = true })
	}
	return p.Gitea.Tracker.API.WikiURL(title), nil
}
