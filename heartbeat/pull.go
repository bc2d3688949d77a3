package heartbeat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"qabot/internal/forge"
	"qabot/internal/process"
	"qabot/internal/pullcheck"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/tempdir"
	"qabot/internal/workspace"
	"qabot/runners"
)

// pullContext names a pull request's commit status, which branch protection may require.
const pullContext = "qabot/pr"

func (c *cycle) canConfine() bool {
	return (c.Sandbox == nil || !c.Sandbox.Unconfined) && process.CanConfine() == nil
}

// checkPull runs a pull request's head, and writes its one comment and its status. It files and records nothing.
func (c *cycle) checkPull(ctx context.Context, pull forge.Pull) (report pullcheck.Report, err error) {
	if err := c.markPull(ctx, pull, forge.Pending, c.text.Say("pull.running", nil), ""); err != nil {
		return report, err
	}
	report, err = c.runPull(ctx, pull, due(c.space.Cases, c.book.memory, c.book.snapshot.Threads, c.space.Config.Window))
	if err != nil {
		// Still pending, so that it is tried again. After an interruption this fails too.
		_ = c.markPull(ctx, pull, forge.Pending, c.text.Say("pull.stopped", err.Error()), "")
		return report, err
	}
	body := c.masker.String(c.text.Say("pull.report", report))
	comment, err := c.gitea.code.UpsertComment(ctx, pull.Number, qa.Marker{Kind: "pr", Key: fmt.Sprint(pull.Number)}, body)
	if err != nil && !refused(err) {
		return report, err
	}
	report.URL = fmt.Sprintf("%s/pulls/%d#issuecomment-%d", c.gitea.code.WebURL(), pull.Number, comment.ID)
	return report, c.markPull(ctx, pull, pullState(report), c.text.Say("pull.tally", report), report.URL)
}

// pullState is green only if something ran, every case in scope gave a verdict, and no failure is new.
func pullState(report pullcheck.Report) forge.State {
	switch {
	case report.Count(pullcheck.New) > 0:
		return forge.Failure
	case report.Incomplete():
		return forge.Errored
	}
	return forge.Success
}

func (c *cycle) markPull(ctx context.Context, pull forge.Pull, state forge.State, description, url string) error {
	return c.gitea.code.EnsureStatus(ctx, pull.HeadCommit, forge.Status{
		Context: pullContext, State: state, Description: statusLine(c.masker.String(description)), URL: url,
	})
}

// runPull runs cases of the default branch's inventory, by its registry, in a fresh checkout of the head.
func (c *cycle) runPull(ctx context.Context, pull forge.Pull, cases []qa.Case) (report pullcheck.Report, err error) {
	clone, err := c.ownClone()
	if err != nil {
		return report, err
	}
	defer clone.Close()
	temp, err := tempdir.Make()
	if err != nil {
		return report, err
	}
	dir := temp.Path
	defer func() { _, _ = clone.RemoveWorktree(dir), temp.Remove() }()
	if err := clone.CheckOut(ctx, pull.HeadCommit, dir); err != nil {
		return report, err
	}
	scope, leftOut, err := c.pullScope(ctx, clone, pull, cases)
	if err != nil {
		return report, err
	}
	sandbox := c.pullSandbox(clone.Dir(), dir)
	local, err := runners.NewLocal(runners.Options{Root: c.workspaceIn(dir), Registry: c.space.Registry, Masker: c.Masker, Sandbox: sandbox})
	if err != nil {
		return report, err
	}
	defer func() { _ = local.Close() }()
	results, err := runners.Run(ctx, local, runners.Batch{
		Cases: scope, Registry: c.space.Registry, Commit: pull.HeadCommit, Jobs: c.request.Jobs, Remote: c.workers,
	})
	return pullcheck.Compare(pull.HeadCommit, results, leftOut, c.book.memory), err
}

func (c *cycle) workspaceIn(checkout string) string {
	return filepath.Join(checkout, filepath.FromSlash(c.checkout.Prefix))
}

// pullSandbox shares no cache with other runs, and hides the workspace with its records.
func (c *cycle) pullSandbox(clone, checkout string) *runners.Sandbox {
	sandbox := &runners.Sandbox{Untrusted: true, Read: []string{clone}, Write: []string{checkout}, Hide: []string{c.checkout.Root}}
	if c.Sandbox != nil {
		sandbox.PassEnv, sandbox.Hide = c.Sandbox.PassEnv, append(sandbox.Hide, c.Sandbox.Hide...)
		return sandbox
	}
	for _, runner := range c.space.Registry.Runners { // with no server, the registry's word is enough
		sandbox.PassEnv = slices.Concat(sandbox.PassEnv, runner.Env, runner.Secrets)
	}
	return sandbox
}

// pullScope leaves out the cases that the branch cannot have yet, and those that its code may not run.
func (c *cycle) pullScope(ctx context.Context, clone *source.Repo, pull forge.Pull, cases []qa.Case) ([]qa.Case, pullcheck.LeftOut, error) {
	var (
		scope   []qa.Case
		leftOut pullcheck.LeftOut
	)
	// The merge base counts too, so that deleting a case's row does not get a pull request past it.
	listed := map[qa.CaseID]bool{}
	for _, commit := range []qa.Commit{cmp.Or(pull.MergeBase, c.checkout.Head), pull.HeadCommit} {
		rows, err := c.inventoryAt(ctx, clone, commit)
		if err != nil {
			return nil, leftOut, err
		}
		for _, row := range rows {
			listed[row.ID] = true
		}
	}
	for _, row := range cases {
		switch binding, bound := c.space.Registry.Bind(row.ID); {
		case !listed[row.ID]:
			leftOut.Newer = append(leftOut.Newer, row.ID)
		case bound && runners.NeedsTrust(binding.Runner):
			leftOut.Guarded = append(leftOut.Guarded, row.ID)
		default:
			scope = append(scope, row)
		}
	}
	return scope, leftOut, nil
}

// inventoryAt reads a commit's inventory. One that cannot be read is taken to have every case.
func (c *cycle) inventoryAt(ctx context.Context, clone *source.Repo, commit qa.Commit) ([]qa.Case, error) {
	files, err := clone.FS(ctx, commit)
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(files, path.Join(c.checkout.Prefix, workspace.InventoryFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if rows, unreadable := workspace.ParseInventory(data); err == nil && unreadable == nil {
		return rows, nil
	}
	return c.space.Cases, ctx.Err()
}
