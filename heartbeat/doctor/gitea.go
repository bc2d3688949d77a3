package doctor

import (
	"cmp"
	"context"
	"strings"

	"qabot/heartbeat/project"
	"qabot/internal/forge"
	"qabot/internal/process"
	"qabot/templates"
)

// checkGitea looks at the settings that a heartbeat can do without.
func checkGitea(ctx context.Context, p *project.Project, isPublisher bool) {
	g := p.Gitea
	if !g.Tracker.HasWiki {
		p.Notices.Add(templates.Warning("no_wiki", templates.Values{"Repo": g.Tracker.Name(), "URL": g.Tracker.WebURL()}))
	}
	checkRecordsBranch(ctx, p, isPublisher)
	for _, repo := range hookedRepos(g) {
		checkHooks(ctx, p.Notices, repo)
	}
	if len(p.Workspace.Config.Maintainers) == 0 {
		p.Notices.Note("no_maintainers", nil)
	}
	if err := process.CanConfine(); err != nil {
		p.Notices.Note("cannot_confine", templates.Values{"Err": err})
	}
}

func checkRecordsBranch(ctx context.Context, p *project.Project, isPublisher bool) {
	config := p.Workspace.Config.Records
	name, isBranch := strings.CutPrefix(config.Ref, "refs/heads/")
	if !isBranch {
		return
	}
	repo := p.Client.Repo(cmp.Or(config.Repo, p.Gitea.Code.Name()))
	values := templates.Values{"Branch": name, "URL": repo.WebURL(), "Login": p.Gitea.Me.Login}
	switch branch, err := repo.Branch(ctx, name); {
	case forge.IsNotFound(err):
		p.Notices.Note("no_records_branch", values)
	case err != nil:
		p.Notices.Add(err)
	case !branch.Protected:
		p.Notices.Add(templates.Warning("records_unprotected", values))
	case !branch.CanPush && isPublisher:
		p.Notices.Add(templates.Finding("records_unpushable", values))
	}
}
