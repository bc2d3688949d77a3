package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"qabot/internal/forge"
	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/templates"
)

const (
	pullMarker qa.MarkerKind = "workflow"
	// maxPullBody is as much of a report as a page shows well. The records have all of it.
	maxPullBody = 60_000
)

// Gitea is the repository that holds the code, and how to push to it.
type Gitea struct {
	Repo   *forge.Repo
	Source source.Options
	// Tracker returns the repository with the issues, if the code may be shown there.
	Tracker func(context.Context) (*forge.Repo, error)
}

// target returns the branch that a run's work may be proposed to, or why there
// is none. From anywhere but its clean tip, a push would publish a person's
// unfinished work along with ours.
func (g *Gitea) target(ctx context.Context, j *journal, text *templates.Text) (branch, withheld string, err error) {
	if g == nil {
		return "", "", nil
	}
	info, err := g.Repo.CodeInfo(ctx)
	if err == nil {
		err = g.Repo.LearnAccount(ctx) // for the commit's address
	}
	if err != nil {
		return "", "", forge.Explain(err)
	}
	tip, err := g.Repo.Tip(ctx, info.DefaultBranch)
	switch {
	case j.Commit == "" || info.Empty:
		return "", text.Say("reason.workflow.nothing_pushed", nil), nil
	case err != nil:
		return "", "", forge.Explain(err)
	case j.Dirty:
		return "", text.Say("reason.workflow.uncommitted", nil), nil
	case tip != j.Commit:
		return "", text.Say("reason.workflow.not_tip", templates.Values{"Branch": info.DefaultBranch}), nil
	case !info.CanPush || !info.HasPulls || info.Archived || info.Mirror:
		return "", text.Say("reason.workflow.no_access", templates.Values{"Repo": g.Repo.Name()}), nil
	}
	return info.DefaultBranch, "", nil
}

// patch is the changes as `git apply` takes them at the top of the repository.
func (d delivery) patch(changes Files) []byte {
	var patch []byte
	for _, name := range changes.Paths() {
		before, after := d.run.base[name], changes[name]
		patch = append(patch, source.FilePatch(path.Join(d.run.checkout.Prefix, name),
			source.Version{Data: before.data, Mode: before.mode}, source.Version{Data: after.data, Mode: after.mode})...)
	}
	return patch
}

// propose opens a pull request for a completed run. Doing it twice changes nothing.
func (d delivery) propose(ctx context.Context, result *Result, outcome Outcome) error {
	gitea, j := d.run.options.Gitea, d.run.journal
	switch {
	case gitea == nil || result.Terminal != Completed || len(result.Changes) == 0:
		return nil
	case j.Branch == "":
		result.Warnings = append(result.Warnings, d.run.Text().Say("reason.workflow.no_pull", templates.Values{"Why": j.Withheld}))
		return nil
	}
	title := markdown.Title(d.run.Mask(cmp.Or(outcome.Title, outcome.Summary)))
	subject := title
	move, changes := source.Push{Branch: "qabot/" + string(j.ID), Base: j.Commit}, result.Changes
	if revision := j.Revision; revision != nil {
		var err error
		if changes, err = d.onBranch(changes); err != nil {
			return err
		} else if len(changes) == 0 {
			result.Warnings = append(result.Warnings, d.run.Text().Say("reason.workflow.unchanged", nil))
			return nil
		}
		subject = markdown.Title(d.run.Text().Say("reason.workflow.revision_subject", d.run.Mask(firstLine(revision.Text))))
		move = source.Push{Branch: revision.Branch, From: revision.Head, Base: revision.Head}
	}
	if held, err := d.push(ctx, move, subject+"\n\n"+result.Reason, changes); err != nil {
		return err
	} else if held != "" {
		result.Warnings = append(result.Warnings, d.run.Text().Error(templates.Warning("proposal_starts_ci", templates.Values{"File": held})))
		return nil
	}
	result.IssueURL = d.issueURL(ctx, cmp.Or(outcome.Issue, j.Issue))
	body, err := d.run.report(*result, outcome.Details)
	if err != nil {
		return err
	}
	if revision := j.Revision; revision != nil {
		result.PullRequest = revision.URL
		return gitea.Repo.EditPull(ctx, revision.Pull, qa.Marker{Kind: pullMarker, Key: string(revision.Of)}, title, Excerpt(body, maxPullBody))
	}
	pull, err := gitea.Repo.EnsurePull(ctx, forge.NewPull{
		Marker: qa.Marker{Kind: pullMarker, Key: string(j.ID)}, Head: move.Branch, Base: j.Branch, Title: title, Body: Excerpt(body, maxPullBody),
	})
	result.PullRequest = pull.URL
	return err
}

// issueURL is an address, since the issues may be in another repository. A pull request can do without it.
func (d delivery) issueURL(ctx context.Context, number qa.IssueNumber) string {
	gitea, revision := d.run.options.Gitea, d.run.journal.Revision
	if revision != nil {
		return revision.Earlier.IssueURL
	}
	if number == 0 || gitea.Tracker == nil {
		return ""
	}
	tracker, err := gitea.Tracker(ctx)
	if err != nil {
		return ""
	}
	return tracker.IssueURL(number)
}

// push sends the changes to a branch, unless a CI workflow would run them unreviewed. Then it returns that workflow's file.
func (d delivery) push(ctx context.Context, move source.Push, message string, changes Files) (heldBy string, err error) {
	info, err := d.run.options.Gitea.Repo.Info(ctx)
	if err != nil {
		return "", forge.Explain(err)
	}
	repo, err := d.run.checkout.Repo(d.run.options.Gitea.Source)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	files, runBits := map[string][]byte{}, map[string]bool{}
	for name, file := range changes {
		var data []byte
		if !file.Deleted() {
			data = append([]byte{}, file.data...) // nil would delete an empty file
		}
		name = path.Join(d.run.checkout.Prefix, name)
		files[name], runBits[name] = data, file.mode == executableMode
	}
	commit, err := repo.Commit(ctx, source.NewCommit{
		Base: move.Base, Files: files, RunBits: runBits,
		Author: source.Qabot(), Time: d.run.journal.Started,
		Message: markdown.CommitText(fmt.Sprintf("%s\n\n%s\n\n%s\n", message, d.run.Text().Say("commit.by_agent", d.run.journal.Workflow), qa.SkipCI)),
	})
	if err == nil && info.HasActions {
		heldBy, err = repo.UnskippableWorkflow(ctx, commit)
	}
	if err != nil || heldBy != "" {
		return heldBy, err
	}
	move.To = commit
	if err = repo.Push(ctx, move); !errors.Is(err, source.ErrLostRace) {
		return "", err
	}
	// A new branch is this run's alone: it was pushed before, and a person may have added to it.
	if tip, err := repo.Tip(ctx, "refs/heads/"+move.Branch); move.From == "" || err == nil && tip == commit {
		return "", nil
	}
	return "", templates.Finding("revise_raced", nil)
}

// Excerpt cuts a report to about so many bytes. It cuts at a blank line outside
// any code fence, so that what was inert stays so.
func Excerpt(report string, limit int) string {
	if len(report) <= limit {
		return report
	}
	cut, at, fence := 0, 0, ""
	for line := range strings.Lines(report[:limit]) {
		ticks := line[:len(line)-len(strings.TrimLeft(line, "`"))]
		switch {
		case fence == "" && len(ticks) >= 3:
			fence = ticks
		case fence != "" && len(ticks) >= len(fence):
			fence = ""
		case fence == "" && line == "\n":
			cut = at
		}
		at += len(line)
	}
	return report[:cut] + "\n…\n"
}
