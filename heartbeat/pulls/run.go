package pulls

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"qabot/internal/forge"
	"qabot/internal/pullcheck"
	"qabot/internal/qa"
	"qabot/internal/workspace"
	"qabot/runners"
	"qabot/runners/checkout"
)

// run runs cases of the default branch's inventory, by its registry, in a fresh checkout of the head.
func (c Checker) run(ctx context.Context, pull forge.Pull, cases []qa.Case) (report pullcheck.Report, err error) {
	p := c.Project
	cases, leftOut, err := c.scope(ctx, pull, cases)
	if err != nil {
		return report, err
	}
	env, err := c.checkOut(ctx, pull.HeadCommit)
	if err != nil {
		return report, err
	}
	defer func() { _ = env.Close() }()
	results, err := runners.Run(ctx, env, runners.Batch{
		Cases: cases, Registry: p.Workspace.Registry, Commit: pull.HeadCommit, Jobs: c.Jobs, Remote: p.Workers,
	})
	return pullcheck.Compare(pull.HeadCommit, results, leftOut, c.Memory), err
}

func (c Checker) checkOut(ctx context.Context, commit qa.Commit) (*checkout.Env, error) {
	registry := c.Project.Workspace.Registry
	options, err := c.Project.CheckoutOptions()
	if err != nil {
		return nil, err
	}
	if !c.Project.Served() { // whoever runs a plain heartbeat has trusted the registry already
		for _, runner := range registry.Runners {
			options.PassEnv = slices.Concat(options.PassEnv, runner.Env, runner.Secrets)
		}
	}
	return checkout.New(options).Prepare(ctx, checkout.Spec{Commit: commit, Trust: checkout.Unreviewed, Registry: registry})
}

// scope leaves out the cases that the branch cannot have yet, and those that its code may not run.
func (c Checker) scope(ctx context.Context, pull forge.Pull, cases []qa.Case) (scope []qa.Case, leftOut pullcheck.LeftOut, err error) {
	// The merge base counts too, so that deleting a case's row does not get a pull request past it.
	listed := map[qa.CaseID]bool{}
	for _, commit := range []qa.Commit{cmp.Or(pull.MergeBase, c.Project.Tree.Head), pull.HeadCommit} {
		rows, err := c.inventoryAt(ctx, commit)
		if err != nil {
			return nil, leftOut, err
		}
		for _, row := range rows {
			listed[row.ID] = true
		}
	}
	for _, row := range cases {
		switch binding, bound := c.Project.Workspace.Registry.Bind(row.ID); {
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
func (c Checker) inventoryAt(ctx context.Context, commit qa.Commit) ([]qa.Case, error) {
	files, err := c.Project.FilesAt(ctx, commit)
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(files, workspace.InventoryFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if rows, unreadable := workspace.ParseInventory(data); err == nil && unreadable == nil {
		return rows, nil
	}
	return c.Project.Workspace.Cases, ctx.Err()
}
