package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"qabot/internal/atomicfile"
	"qabot/internal/forge"
	"qabot/internal/history"
	"qabot/internal/qa"
	"qabot/internal/retro"
	"qabot/internal/source"
	"qabot/internal/workspace"
)

// patchFile holds the proposals where there are no pull requests.
const patchFile = workspace.StateDir + "/proposals.patch"

// offer makes the branch and its pull request what the open proposals and the
// default branch call for. Each write looks first, so the next cycle finishes a crashed one.
func (g *grower) offer(ctx context.Context) (err error) {
	// After a person's commit the branch is only ever added to.
	shared, base := g.branch.shared(), g.base
	if shared {
		base = g.branch.tip
	}
	built := g.standing(ctx)
	if built == "" {
		if built, err = g.build(ctx, base); err != nil {
			return err
		}
	}
	offer := retro.Offer{Proposals: g.growth.In(history.Proposed), Shared: shared, Patch: !g.hasPulls()}
	if err := g.writePatch(ctx, offer, built); err != nil || offer.Patch {
		return err
	}
	if built != base && built != g.branch.tip {
		// This fails if a person has pushed since the branch was read.
		if err := g.history.Push(ctx, source.Push{Branch: g.branch.name, From: g.branch.tip, To: built, Base: base}); err != nil {
			return err
		}
	}
	return g.keepPull(ctx, offer)
}

// standing is what was offered before, if that is still just the open proposals on the default branch's tip; else "".
func (g *grower) standing(ctx context.Context) qa.Commit {
	log := g.branch.log
	if g.gitea == nil && g.growth.Patch != "" {
		log, _ = g.history.Log(ctx, g.base, g.growth.Patch) // one that is gone is built again
	}
	same := func(info source.Info, p *history.Proposal) bool {
		_, err := g.codeOf(ctx, p)
		return err == nil && info.Message == retro.CommitMessage(p)
	}
	if len(log) == 0 || g.branch.shared() || firstParent(log[0]) != g.base || !slices.EqualFunc(log, g.growth.In(history.Proposed), same) {
		return ""
	}
	return log[len(log)-1].Commit
}

// build commits the open proposals on top of base, but for those that it has. One that no longer fits is withdrawn.
func (g *grower) build(ctx context.Context, base qa.Commit) (_ qa.Commit, err error) {
	tree, log := g.tip, []source.Info(nil)
	if base != g.base {
		log = g.branch.log
		if tree, err = g.treeAt(ctx, base); err != nil {
			return "", fmt.Errorf("the workspace cannot be read from the branch %s: %w", g.branch.name, err)
		}
	}
	for _, p := range g.growth.In(history.Proposed) {
		if tree.Has(p) || slices.ContainsFunc(log, func(info source.Info) bool { return retro.Commits(info.Message, p) }) {
			continue
		}
		next, edited, err := g.commit(ctx, base, tree, p)
		switch _, unfit := errors.AsType[*qa.InputError](err); {
		case unfit || errors.Is(err, errCodeGone):
			g.notef("A proposal is withdrawn (%s): %v", source.Info{Message: retro.CommitMessage(p)}.Subject(), err)
			g.growth.Withdraw(p)
		case err != nil:
			return "", err
		case next == base:
			g.growth.Withdraw(p) // somebody has made the change
		default:
			base, tree = next, edited
		}
	}
	return base, nil
}

// trialOf lays a proposal over the checkouts of its proof. The test files that were
// written with it come too, so that two which cannot live together are not both proven.
func (g *grower) trialOf(ctx context.Context, p *history.Proposal) (t trial, err error) {
	tree := g.tip
	t.overlay = g.base
	siblings := slices.DeleteFunc(g.growth.In(history.Proposed), func(other *history.Proposal) bool { return !isSibling(p, other) })
	for _, laid := range append(siblings, p) {
		if t.overlay, tree, err = g.commit(ctx, t.overlay, tree, laid); err != nil {
			return t, err
		}
		if laid.Code.Path != "" {
			t.files = append(t.files, laid.Code.Path)
		}
	}
	t.id = p.Case
	if p.Trigger == history.BelowP0 && len(p.From) > 0 && g.onWorker(p.From[0]) {
		t = trial{id: p.From[0], only: p.Test} // a worker knows only the cases that were pushed
	}
	return t, nil
}

// commit makes a proposal's commit, the same each time, and reads the workspace back from it.
func (g *grower) commit(ctx context.Context, base qa.Commit, tree retro.Tree, p *history.Proposal) (qa.Commit, retro.Tree, error) {
	code, err := g.codeOf(ctx, p)
	if err != nil {
		return "", tree, err
	}
	if p.Trigger.Decision() == history.AddCase {
		retro.Number(p, g.growth, tree, g.tip)
	}
	edits, err := retro.Edit(g.text, tree, p, code)
	if err != nil || len(edits) == 0 {
		return base, tree, err
	}
	parent, err := g.history.Info(ctx, base)
	if err != nil {
		return "", tree, err
	}
	change := source.NewCommit{Base: base, Files: map[string][]byte{}, Author: proposer(), Time: p.Time, Message: retro.CommitMessage(p)}
	if parent.Time.After(change.Time) {
		change.Time = parent.Time
	}
	for name, data := range edits {
		change.Files[g.inRepo(name)] = data
	}
	commit, err := g.history.Commit(ctx, change)
	if err == nil {
		tree, err = g.treeAt(ctx, commit)
	}
	return commit, tree, err
}

// keepPull opens, edits or closes the pull request. One that qabot closes is emptied first, so that it declines nothing.
func (g *grower) keepPull(ctx context.Context, offer retro.Offer) error {
	title, body := offer.Describe(g.text)
	repo, pull, marker := g.gitea.code, g.branch.pull, retro.PullMarker(offer.Proposals)
	body = g.masker.String(body)
	if pull.Number == 0 {
		if len(offer.Proposals) == 0 {
			return nil
		}
		opened, err := repo.Fresh().EnsurePull(ctx, forge.NewPull{
			Marker: marker, Head: g.branch.name, Base: g.gitea.codeInfo.DefaultBranch, Title: title, Body: body,
		})
		g.growth.Pull = opened.Number
		return err
	}
	if pull.Body != marker.Sign(body) {
		// A person's title stays, "WIP:" above all.
		if !retro.IsOfferTitle(g.text, pull.Title) {
			title = pull.Title
		}
		if err := repo.EditPull(ctx, pull.Number, marker, title, body); err != nil {
			return err
		}
	}
	if len(offer.Proposals) > 0 || offer.Shared {
		return nil
	}
	err := repo.SetClosed(ctx, pull.Number, true)
	if err == nil {
		g.growth.Pull = 0
	}
	return err
}

// writePatch writes the patch file, or removes one that is no longer wanted. git apply passes over the text at its top.
func (g *grower) writePatch(ctx context.Context, offer retro.Offer, built qa.Commit) error {
	name := filepath.Join(g.Root, patchFile)
	if g.growth.Patch = ""; !offer.Patch || len(offer.Proposals) == 0 {
		if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	patch, err := g.history.Patch(ctx, g.base, built)
	if err != nil {
		return err
	}
	title, body := offer.Describe(g.text)
	g.growth.Patch = built
	return atomicfile.WriteView(name, append([]byte("# "+title+"\n\n"+g.masker.String(body)+"\n\n"), patch...))
}
