package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/internal/retro"
	"qabot/internal/source"
	"qabot/internal/workspace"
)

// growthBranch is the pull request's branch. A number is added when an old one holds a person's commits.
const growthBranch = "qabot/cases"

var growthBranches = regexp.MustCompile(`^` + growthBranch + `(-\d+)?$`)

// branch is where the proposals go.
type branch struct {
	name string
	tip  qa.Commit     // empty if there is no such branch yet
	log  []source.Info // what it has and the default branch lacks
	pull forge.Pull    // zero if none is open
}

// shared reports whether a person has committed to the branch.
func (b branch) shared() bool {
	return slices.ContainsFunc(b.log, func(info source.Info) bool { return info.Author != proposer() || info.Committer != proposer() })
}

func proposer() source.Person { return source.Person{Name: "qabot", Email: "qabot@localhost"} }

func (c *cycle) hasPulls() bool { return c.gitea != nil && c.gitea.codeInfo.HasPulls }

// review reads the pull requests, then the default branch, and settles the proposals by them.
// In that order, a merge that it sees is in the tip that it reads.
func (g *grower) review(ctx context.Context) (err error) {
	var open, closed []forge.Pull
	if g.base = g.checkout.Head; g.hasPulls() {
		if open, closed, err = g.readPulls(ctx); err != nil {
			return err
		}
		if g.base, err = g.history.Fetch(ctx, "refs/heads/"+g.gitea.codeInfo.DefaultBranch); err != nil {
			return err
		}
		if g.branch, err = g.findBranch(ctx, open); err != nil {
			return err
		}
	}
	if g.tip, err = g.treeAt(ctx, g.base); err != nil {
		return fmt.Errorf("the workspace cannot be read from the commit %s: %w", g.base.Short(), err)
	}
	var reviews []retro.Review
	for _, pull := range append(closed, g.branch.pull) {
		reviews = append(reviews, retro.Review{Body: pull.Body, Closed: pull.Closed, Merged: pull.Merged})
	}
	retro.Settle(&g.growth, reviews, g.tip)
	g.growth.Pull = g.branch.pull.Number
	return nil
}

func (g *grower) treeAt(ctx context.Context, commit qa.Commit) (retro.Tree, error) {
	files, err := g.filesAt(ctx, commit)
	if err != nil {
		return retro.Tree{}, err
	}
	// The usual state after a first "qabot init", where the advice to run it would only puzzle.
	if _, err := fs.Stat(files, workspace.InventoryFile); errors.Is(err, fs.ErrNotExist) {
		return retro.Tree{}, fmt.Errorf("it has no %s; commit and push the workspace's files", workspace.InventoryFile)
	}
	return retro.ReadTree(files)
}

// readPulls leaves out the closed ones while the pull request of the last cycle is still open.
func (g *grower) readPulls(ctx context.Context) (open, closed []forge.Pull, err error) {
	other := func(pull forge.Pull) bool { return pull.Fork || !growthBranches.MatchString(pull.Head) }
	open, err = g.gitea.code.OpenPulls(ctx)
	known := g.book.memory.Growth.Pull
	if err == nil && !slices.ContainsFunc(open, func(pull forge.Pull) bool { return pull.Number == known }) {
		closed, err = g.gitea.code.ClosedPulls(ctx, g.book.memory.Former...)
	}
	return slices.DeleteFunc(open, other), slices.DeleteFunc(closed, other), err
}

// findBranch returns the branch of qabot's open pull request, or else the first that holds nobody's work.
func (g *grower) findBranch(ctx context.Context, open []forge.Pull) (branch, error) {
	for _, pull := range slices.Backward(open) {
		if pull.Author.ID == g.gitea.me.ID || slices.Contains(g.book.memory.Former, pull.Author.ID) {
			b, err := g.readBranch(ctx, pull.Head)
			b.pull = pull
			return b, err
		}
	}
	for n, name := 2, growthBranch; ; n, name = n+1, fmt.Sprintf("%s-%d", growthBranch, n) {
		b, err := g.readBranch(ctx, name)
		if err != nil || (!b.shared() && !slices.ContainsFunc(open, func(pull forge.Pull) bool { return pull.Head == name })) {
			return b, err
		}
	}
}

func (g *grower) readBranch(ctx context.Context, name string) (b branch, err error) {
	b.name = name
	if b.tip, err = g.history.Fetch(ctx, "refs/heads/"+name); err == nil && b.tip != "" {
		b.log, err = g.history.Log(ctx, g.base, b.tip)
	}
	return b, err
}
