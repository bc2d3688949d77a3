package pages

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/forge"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/records"
	"qabot/internal/testlog"
	"qabot/internal/workspace"
	"qabot/templates"
	"qabot/wiki"
)

// post is an issue, a comment or a wiki page that qabot wrote.
type post struct {
	text  string
	read  func(context.Context) (string, error)
	write func(ctx context.Context, text string) error
}

// relink leaves alone a post that has changed since it was listed, as it may link what is newer than the relinker.
func (p post) relink(ctx context.Context, relinker wiki.Relinker) error {
	updated := relinker.Markdown(p.text)
	if updated == p.text {
		return nil
	}
	now, err := p.read(ctx)
	if err == nil && now == p.text {
		err = p.write(ctx, updated)
	}
	if forge.IsNotFound(err) {
		return nil
	}
	return err
}

// relinkAll goes on after a post whose edit Gitea refuses, and returns the first refusal.
func relinkAll(ctx context.Context, relinker wiki.Relinker, posts []post) (refused error) {
	for _, p := range posts {
		err := p.relink(ctx, relinker)
		if err != nil && !forge.IsRefused(err) {
			return err
		}
		refused = cmp.Or(refused, err)
	}
	return refused
}

// Relink updates the links in what qabot has written on Gitea, after a prune or a reset.
// A link follows its file, or gives way to the reason why that is gone. A second call only finishes what the first left.
func Relink(ctx context.Context, settings project.Settings, config workspace.Config, store *records.Store) error {
	name := settings.RepoName(config)
	if !settings.Online() || name == "" {
		return nil
	}
	draft, err := state.ReadShared(store)
	if err != nil {
		return err
	}
	log, err := draft.TestLog()
	if err != nil {
		return err
	}
	code, tracker := settings.Client.Repo(name), settings.Client.Repo(config.Tracker(name))
	posts, err := listPosts(ctx, code, tracker, config, draft.Memory())
	if err != nil {
		return err
	}
	links, err := records.NewLinks(ctx, store) // after the posts, so that it knows every run that they link
	if err != nil {
		return err
	}
	relinker := wiki.Relinker{Text: templates.In(config.Language), Repo: settings.Client.Repo(cmp.Or(config.Records.Repo, name)).WebURL(), Follow: links.Follow}
	runs := slices.DeleteFunc(slices.Clone(log.Runs()), func(run testlog.Run) bool { return run.By != "" || (links.HasPages(run.ID) && !links.ByCommit()) })
	return cmp.Or(relinkAll(ctx, relinker, posts), relinkStatuses(ctx, relinker, code, runs))
}

func listPosts(ctx context.Context, code, tracker *forge.Repo, config workspace.Config, memory *history.Memory) ([]post, error) {
	authors := append([]int64{memory.Publisher.ID}, memory.Former...)
	issues, err := tracker.Issues(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	posts := issuePosts(tracker, issues.Items, authors)
	for _, repo := range slices.CompactFunc([]*forge.Repo{tracker, code}, func(a, b *forge.Repo) bool { return a.Name() == b.Name() }) {
		comments, err := repo.AllComments(ctx, time.Time{})
		if err != nil && !forge.IsNotFound(err) { // the code's repository may have no issues or pull requests
			return nil, err
		}
		posts = append(posts, commentPosts(repo, comments.Items, authors)...)
	}
	titles := map[string]bool{}
	for _, ref := range memory.Refs() {
		titles[config.PageTitle(ref)] = true
	}
	for tag := range memory.Reports {
		titles[workspace.ReleaseTitle(tag.Name())] = true
	}
	for title := range titles {
		page := wikiPost(tracker, title, templates.In(config.Language).Say("commit.links", nil))
		if page.text, err = page.read(ctx); err != nil {
			return nil, err
		}
		if qa.FindMarker(page.text).Kind != "" {
			posts = append(posts, page)
		}
	}
	return posts, nil
}

func issuePosts(repo *forge.Repo, issues []qa.Issue, authors []int64) (posts []post) {
	for _, issue := range issues {
		if qa.FindMarker(issue.Body).Kind == "" || !slices.Contains(authors, issue.Author.ID) {
			continue
		}
		posts = append(posts, post{
			text: issue.Body,
			read: func(ctx context.Context) (string, error) {
				now, err := repo.Issue(ctx, issue.Number)
				return now.Body, err
			},
			write: func(ctx context.Context, text string) error {
				return forge.EditIssue(ctx, repo, issue.Number, text)
			},
		})
	}
	return posts
}

func commentPosts(repo *forge.Repo, comments []qa.Comment, authors []int64) (posts []post) {
	for _, comment := range comments {
		// A second marker is the receipt for a proposed script, which counts only in a comment that was never edited.
		if qa.FindMarker(comment.Body).Kind == "" || strings.Count(comment.Body, "\n<!-- qabot:") > 1 || !slices.Contains(authors, comment.Author.ID) {
			continue
		}
		posts = append(posts, post{
			text: comment.Body,
			read: func(ctx context.Context) (string, error) {
				now, err := repo.Comment(ctx, comment.ID)
				return now.Body, err
			},
			write: func(ctx context.Context, text string) error {
				comment.Body = text
				return forge.EditComment(ctx, repo, comment)
			},
		})
	}
	return posts
}

func wikiPost(repo *forge.Repo, title, message string) post {
	return post{
		read: func(ctx context.Context) (string, error) {
			text, _, err := repo.WikiPage(ctx, title)
			return text, err
		},
		write: func(ctx context.Context, text string) error {
			return repo.PutWikiPage(ctx, title, text, message)
		},
	}
}

// relinkStatuses posts each of the runs' commit statuses again with its new link, or with none. Gitea cannot edit one.
func relinkStatuses(ctx context.Context, relinker wiki.Relinker, code *forge.Repo, runs []testlog.Run) error {
	runsAt := map[qa.Commit][]qa.RunID{}
	for _, run := range runs {
		runsAt[run.Commit] = append(runsAt[run.Commit], run.ID)
	}
	for commit, ids := range runsAt {
		statuses, err := code.Statuses(ctx, commit)
		if err != nil && !forge.IsNotFound(err) { // a force-push may have taken the commit away
			return err
		}
		for _, status := range statuses {
			address, fate := relinker.Address(status.URL)
			if fate != "" {
				address = ""
			}
			if address == status.URL || !slices.ContainsFunc(ids, func(id qa.RunID) bool { return strings.Contains(status.URL, records.PageDir(id)) }) {
				continue
			}
			status.URL = address
			if err := code.EnsureStatus(ctx, commit, status); err != nil {
				return err
			}
		}
	}
	return nil
}

// ExpireChecks deletes the evidence of pull requests' old checks, and says so in the comments that link it.
func ExpireChecks(ctx context.Context, p *project.Project, checks records.Checks, site wiki.Site) error {
	deleted, err := checks.DeleteOlder(ctx, p.Now().Add(-records.KeepChecks))
	if err != nil {
		return err
	}
	for pull, commits := range deleted {
		comments, failed := p.Gitea.Code.API.Comments(ctx, pull)
		if forge.IsNotFound(failed) {
			continue
		}
		relinker := wiki.Relinker{Text: p.Text, Repo: site.Repo, Follow: func(link records.Link) (records.Link, records.Fate) {
			if slices.Contains(commits, link.Commit()) {
				return link, records.Expired
			}
			return link, ""
		}}
		err = cmp.Or(err, failed, relinkAll(ctx, relinker, commentPosts(p.Gitea.Code.API, comments, []int64{p.Gitea.Me.ID})))
	}
	return err
}
