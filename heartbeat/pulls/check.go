// Package pulls checks pull requests. A check writes one commit status and one comment, and files and records nothing.
package pulls

import (
	"context"
	"fmt"
	"slices"

	"qabot/heartbeat/pages"
	"qabot/heartbeat/project"
	"qabot/heartbeat/state"
	"qabot/internal/budget"
	"qabot/internal/forge"
	"qabot/internal/history"
	"qabot/internal/markdown"
	"qabot/internal/process"
	"qabot/internal/pullcheck"
	"qabot/internal/qa"
	"qabot/internal/scope"
	"qabot/internal/testlog"
	"qabot/templates"
)

// statusContext names a pull request's commit status, which branch protection may require.
const statusContext = "qabot/pr"

// Repo is what a check needs of the code's repository.
type Repo interface {
	WebURL() string
	Tip(ctx context.Context, branch string) (qa.Commit, error)
	Pull(ctx context.Context, number qa.IssueNumber) (forge.Pull, error)
	Pushes(ctx context.Context, number qa.IssueNumber) ([]forge.Push, error)
	Assignees(ctx context.Context) ([]qa.User, error)
	Statuses(ctx context.Context, commit qa.Commit) ([]forge.Status, error)
	EnsureStatus(ctx context.Context, commit qa.Commit, status forge.Status) error
	UpsertComment(ctx context.Context, number qa.IssueNumber, marker qa.Marker, body string) (qa.Comment, error)
}

// Checker checks pull requests against what the records say of the branch that they target.
type Checker struct {
	Project  *project.Project
	Repo     Repo
	Me       qa.User
	Memory   *history.Memory
	Threads  map[qa.IssueNumber]qa.Thread
	Tests    *testlog.Log
	Evidence Evidence
	// Budget is for all runs but the head's own.
	Budget *budget.Budget
	// Cases are those of a whole check.
	Cases []qa.Case
	Jobs  int
}

// NewChecker is the checker of a project that talks to Gitea.
func NewChecker(p *project.Project, s *state.Session, jobs int, spare *budget.Budget) (Checker, error) {
	tests, err := s.Draft.TestLog()
	return Checker{
		Project: p, Repo: p.Gitea.Code.API, Me: p.Gitea.Me, Memory: s.Memory(), Threads: s.Snapshot().Threads, Tests: tests, Budget: spare, Jobs: jobs,
		Cases:    scope.Due(p.Workspace.Cases, s.Memory(), s.Snapshot().Threads, p.Workspace.Config.Window),
		Evidence: Evidence{Checks: new(state.Checks(s)), Site: pages.Site(p, s)},
	}, err
}

// Request asks for the check that a pull request gets with no command.
type Request struct {
	Number qa.IssueNumber
	// Writers are the ids of users of whom a signed delivery said that they may push.
	Writers []int64
	Jobs    int // 0 is the number of cores
}

// Check opens a project, and does Checker.Check.
func Check(ctx context.Context, settings project.Settings, request Request) error {
	p := project.New(settings)
	defer p.Close()
	err := p.Open()
	if err == nil {
		err = p.Preflight(ctx)
	}
	if err != nil {
		return p.Notices.Explain(err)
	}
	s, err := state.Open(ctx, p, state.Options{Run: state.NewRun(p.Now()), MustPublish: true})
	if err != nil {
		return p.Notices.Explain(err)
	}
	checker, err := NewChecker(p, s, request.Jobs, budget.New(p.Workspace.Config.Budget))
	if err != nil {
		return err
	}
	return checker.Check(ctx, request)
}

// Check runs a pull request if its author and its latest pusher may push, and
// otherwise marks it as waiting. A head that has a result is left alone.
func (c Checker) Check(ctx context.Context, request Request) error {
	pull, err := c.Repo.Pull(ctx, request.Number)
	if forge.IsNotFound(err) || (err == nil && (pull.Closed || pull.HeadCommit == "")) {
		return nil
	}
	if err != nil {
		return err
	}
	if done, err := HasResult(ctx, c.Repo, pull); done || err != nil {
		return err
	}
	text := c.Project.Text
	switch trusted, err := c.trusts(ctx, pull, request.Writers); {
	case err != nil:
		return err
	case !trusted:
		return c.mark(ctx, pull, forge.Pending, text.Say("pull.waiting", nil), "")
	case process.CanConfine() != nil:
		return c.mark(ctx, pull, forge.Errored, text.Say("pull.unconfined", nil), "")
	}
	_, err = c.checkWhole(ctx, pull)
	return err
}

// HasResult reports whether a pull request's head has been checked to the end.
func HasResult(ctx context.Context, repo Repo, pull forge.Pull) (bool, error) {
	statuses, err := repo.Statuses(ctx, pull.HeadCommit)
	return slices.ContainsFunc(statuses, func(s forge.Status) bool { return s.Context == statusContext && s.State != forge.Pending }), err
}

// MarkQueued makes a head pending, unless it has a status already.
func MarkQueued(ctx context.Context, repo Repo, head qa.Commit, text *templates.Text) error {
	statuses, err := repo.Statuses(ctx, head)
	if err != nil || slices.ContainsFunc(statuses, func(s forge.Status) bool { return s.Context == statusContext }) {
		return err
	}
	return repo.EnsureStatus(ctx, head, forge.Status{Context: statusContext, State: forge.Pending, Description: text.Say("pull.queued", nil)})
}

// Rerun carries out "/qa rerun", and returns the reply. It runs the head that the comment's author saw, and no other.
func (c Checker) Rerun(ctx context.Context, comment qa.Comment, named []qa.Case) (string, error) {
	pull, refusal, err := c.seenBy(ctx, comment)
	if err != nil || refusal != "" {
		return refusal, err
	}
	text := c.Project.Text
	if len(named) > 0 { // too few cases for a commit status
		report, err := c.run(ctx, pull, named)
		return text.Say("pull.report", report), err
	}
	report, err := c.checkWhole(ctx, pull)
	return text.Say("pull.reply", report), err
}

// checkWhole runs a pull request's head, and writes its comment and its status.
func (c Checker) checkWhole(ctx context.Context, pull forge.Pull) (report pullcheck.Report, err error) {
	text := c.Project.Text
	if err := c.mark(ctx, pull, forge.Pending, text.Say("pull.running", nil), ""); err != nil {
		return report, err
	}
	if report, err = c.run(ctx, pull, nil); err != nil {
		// Still pending, so that it is tried again. After an interruption this fails too.
		_ = c.mark(ctx, pull, forge.Pending, text.Say("status.stopped", text.Error(err)), "")
		return report, err
	}
	body := c.Project.Masker.String(text.Say("pull.report", report))
	comment, err := c.Repo.UpsertComment(ctx, pull.Number, commentMarker(pull), body)
	if err != nil && !forge.IsRefused(err) {
		return report, err
	}
	report.URL = fmt.Sprintf("%s/pulls/%d#issuecomment-%d", c.Repo.WebURL(), pull.Number, comment.ID)
	if err := c.mark(ctx, pull, commitState(report), text.Say("pull.tally", report), report.URL); err != nil {
		return report, err
	}
	return report, c.addGaps(ctx, pull, report, body)
}

// commentMarker is that of a pull request's one comment.
func commentMarker(pull forge.Pull) qa.Marker {
	return qa.Marker{Kind: "pr", Key: fmt.Sprint(pull.Number)}
}

// commitState is green only if something ran, every case in scope gave a verdict, and no failure is new.
func commitState(report pullcheck.Report) forge.State {
	switch {
	case report.Failed():
		return forge.Failure
	case report.Incomplete():
		return forge.Errored
	}
	return forge.Success
}

func (c Checker) mark(ctx context.Context, pull forge.Pull, state forge.State, description, url string) error {
	return c.Repo.EnsureStatus(ctx, pull.HeadCommit, forge.Status{
		Context: statusContext, State: state, Description: markdown.StatusLine(c.Project.Masker.String(description)), URL: url,
	})
}
